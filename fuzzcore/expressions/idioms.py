"""Shapes that programmers write and compilers look for, which random trees would seldom hit.

`a`, `b` and `c` stand for any expressions, `k` and `l` for constants, `s` and `t` for shift counts, `r` for
the width less `s`, `m` for a mask of `s` bits, and `top` for the width less one. A name with bars is any one
of them. A near miss is as good a test as a match, so now and then an operation gives way to a relative,
or its two operands change places.
"""

import re
from typing import NamedTuple

_ALIASES = {
    "+": "IAdd",
    "-": "ISub",
    "*": "IMul",
    "neg": "SNegate",
    "&": "BitwiseAnd",
    "or": "BitwiseOr",
    "^": "BitwiseXor",
    "~": "Not",
    "bit": "BitwiseAnd|BitwiseOr|BitwiseXor",
    "<<": "ShiftLeftLogical",
    ">>": "ShiftRightLogical|ShiftRightArithmetic",
    "/": "UDiv|SDiv",
    "%": "UMod|SMod|SRem",
    "min": "UMin|SMin",
    "max": "UMax|SMax",
    "?": "Select",
    "==": "IEqual|INotEqual",
    "<": "|".join(f"{s}{way}Than{e}" for s in "US" for way in ("Less", "Greater") for e in ("", "Equal")),
    "&&": "LogicalAnd|LogicalOr",
    "!": "LogicalNot",
    "f+": "FAdd|FSub",
    "f*": "FMul",
    "f/": "FDiv",
    "fneg": "FNegate",
    "fmin": "FMin|NMin",
    "fmax": "FMax|NMax",
    "f<": "|".join(
        f"F{o}{way}Than{e}" for o in ("Ord", "Unord") for way in ("Less", "Greater") for e in ("", "Equal")
    ),
    "f==": "FOrdEqual|FUnordNotEqual|FOrdNotEqual|FUnordEqual",
    "whole": "Floor|Ceil|Trunc|RoundEven",
}
_INTEGER = """
    (+|- (+|- a k) l)  (+|- k (+|- l a))  (+|- (+|- a k) (+|- l b))  (+|- (+|- a b) a)  (+|- (neg a) b)
    (+|- (* a b) (* a c))  (+|- (* a k) (* l a))  (* (* a k) (* l b))  (* (+|- a k) l)  (* (<< a s) k)
    (neg (*|/|+|- a k))  (neg (*|/|- k a))  (*|/ (neg a) (neg b))  (*|/ (neg a) k)  (/ k (neg a))
    (/|% (neg a) a)  (/|% a (neg a))  (neg (/|% k a))  (/ (+|- a k) (neg b))  (neg (min|max a k))
    (/ (/ a k) l)  (/ (* a k) l)  (* (/ a k) k)  (- a (* (/ a b) b))  (% (% a k) l)  (% (* a k) k)
    (/|%|* a (<< 1 b))  (/|%|* a (<< 1 s))  (/|% (& a m) k)  (+ (~ a) 1)  (~ (+|- a k))  (~ (neg a))
    (bit (bit a k) l)  (bit (bit a k) (bit l b))  (bit (bit a b) a)  (bit (bit a b) (bit a c))
    (bit (~ a) (~ b))  (bit (bit a b) (~ a))  (or (& a k) (& b (~ k)))  (^ a (& (^ a b) c))  (& (+|-|* a k) m)
    (& (+|- k a) l)  (& a (- a 1))  (& a (neg a))  (& (+ a m) (~ m))  (+|or (& a m) (<< b s))
    (& (<<|>> a s) k)  (& (>> a s) 255)  (& (>> a s) 65535)  (& (>> a t) m)  (<<|>> (bit a k) s)
    (>> (<< a s) t)  (>> (<< a s) s)  (<< (>> a s) t)  (<< (>> a s) s)  (<< (<< a s) t)  (>> (>> a s) t)
    (or|+|^ (<< a s) (>> a r))  (or (<< a s) (>> b r))  (<<|>> (+|* a k) s)  (<<|>> a (& b top))
    (<<|>> k (& (+|- a l) top))  (- (<< 1 (& a top)) 1)  (& a (- (<< 1 (& b top)) 1))  (& (>> a (& b top)) 1)
    (bit|+ (<< a s) (<< b s))  (bit (>> a s) (>> b s))  (neg (>> a top))  (- (^ a (>> a top)) (>> a top))
    (+ (& a b) (>> (^ a b) 1))  (* (& a 65535) (& b 65535))  (* (& a m) k)  (or (& a 255) (<< (& b 255) 8))
    (min (max a k) l)  (max (min a k) l)  (min|max (min|max a b) a)  (min|max a (neg a))  (min|max (SAbs a) k)
    (min|max (neg a) (neg b))  (min|max (+ a k) (+ a l))  (- (max a b) (min a b))  (- (max a b) b)
    (+ (min a (~ b)) b)  (SAbs (neg|SAbs|SSign a))  (* (SSign a) (SAbs a))  (min|max (& a m) k)
    (SAbs (- a b))  (? (< a b) a b)  (? (< a k) a l)  (? (< a 0) (neg a) a)  (? (< a b) (- b a) (- a b))
    (? (< a b) 0 (- a b))  (? (< (+ a b) a) -1 (+ a b))  (? (== a k) k a)
    (? (== a 0) -1 (FindUMsb|FindILsb|FindSMsb a))  (- 31 (FindUMsb|FindSMsb a))
    (FindILsb (BitReverse|neg a))  (FindUMsb (& a (neg a)))  (BitCount (bit a k))
    (+|-|*|bit|/|<<|>> (? (< a b) k l) s)  (+|-|*|/|% k (? (< a b) l s))  (neg (? (< a b) 1 0))
    (bit|+|* (? (< a b) 1 0) (? (== a c) 1 0))  (& (? (< a b) -1 0) c)  (? (< a b) (? (< a b) c k) l)
    (? (== a b) (+|bit c k) c)  (BitFieldUExtract|BitFieldSExtract (<<|>>|& a s) t 8)
    (BitFieldUExtract|BitFieldSExtract (BitFieldUExtract|BitFieldSExtract a s r) t 4)
    (BitFieldInsert a (>> b s) s r)  (==|< (+|-|^|* a k) l)  (==|< (+|- a b) a)  (==|< (+|- a b) 0)
    (==|< (+ a b) (+ a c))  (==|< (neg|~ a) (neg|~ b))  (==|< (neg|~|SAbs|SSign a) k)  (==|< (bit a k) l)
    (==|< (& a k) k)  (==|< (bit a b) 0)  (==|< (<<|>> a s) k)  (==|< (min|max a b) a)  (==|< (min|max a k) l)
    (==|< (/|% a k) l)  (==|< (? (< a b) k l) k)  (==|< (BitCount a) 1)  (&& (< a k) (< a l))
    (&& (< a b) (== a b))  (&& (< a b) (< a c))  (&& (< a b) (< b a))  (&& (== a 0) (== b 0))
    (&& (== (& a k) 0) (== (& a l) 0))  (&& (== a k) (== a l))  (! (< a b))  (! (&& (< a b) (! (== a c))))
"""
_FLOAT = """
    (f+ (f+ a k) l)  (f+ k (f+ l a))  (f+ (f+ a k) (f+ l b))  (f+ (f+ a b) a)  (f+ (f* a b) (f* a c))
    (f+ (f* a b) c)  (f*|f/ (f*|f/ a k) l)  (f*|f/ k (f*|f/ l a))  (f*|f/ (f*|f/ a k) (f*|f/ l b))
    (f*|f/ (f*|f/ a b) b)  (fneg (f+|f*|f/ a k))  (fneg (f+|f/ k a))  (f*|f/|f+ (fneg a) (fneg b))
    (f+|f*|f/ k (fneg a))  (f* (f+ a k) l)  (f+ (f* a (f+ 1 c)) (f* b c))  (f+ a (f* c (f+ b a)))
    (FMix a b 0)  (FMix a b 1)  (FMix a a b)  (FMix 0 a b)  (FMix a b (? (f< a c) 1 0))  (Fma a b (fneg c))
    (Fma a k (f* a l))  (f+ a (whole a))  (whole (f+ a k))  (whole|Fract (whole|Fract a))
    (fneg (whole (fneg a)))  (f* (FSign a) (whole (FAbs a)))  (FMod|FRem a 1)  (f+ a (f* b (whole (f/ a b))))
    (fmin (fmax a 0) 1)  (fmax (fmin a k) l)  (fmin (fmax a k) l)  (fmin|fmax a (fneg a))
    (fmin|fmax (FAbs a) (fneg a))  (fmin|fmax (fmin|fmax a b) a)  (fmin|fmax (f+ a b) (f+ a c))
    (FClamp (f+|f* a k) 0 1)  (FClamp (fneg|FAbs|FSign a) 0 1)  (f+ 1 (FClamp a 0 1))
    (fmin|fmax (FClamp a 0 1) k)  (FClamp (FClamp a -1 1) 0 1)  (f* (FClamp a 0 1) (FClamp b 0 1))
    (f* (FSign a) a)  (FAbs (f* a a))  (FAbs|FSign (f* (fneg a) k))  (Sqrt (f* a a))  (? (f< a b) a b)
    (? (f< a 0) (fneg a) a)  (? (f== a 0) k a)  (f* a (? (f< b c) 1 0))  (f+ 1 (? (f< a b) 1 0))
    (f+|f*|fmin|fmax (? (f< a b) 1 0) (? (f< a c) 1 0))  (f+|f*|f/ (? (f< a b) k l) k)
    (f+ (Step a b) (Step b a))  (Exp2|Exp (Log2|Log (FAbs a)))  (Log2|Log (Exp2|Exp a))
    (Exp2 (f* (Log2 (FAbs a)) k))  (Pow (FAbs a) 2)  (Pow 2 a)  (Pow (FAbs a) k)
    (f/ 1 (Sqrt|InverseSqrt (FAbs a)))  (f* (Exp2 a) (Exp2 b))  (Log2 (Sqrt|InverseSqrt (FAbs a)))
    (f<|f== (f+|f* a k) l)  (f<|f== (f+ a b) 0)  (f<|f== (f+ a b) a)  (f<|f== (fneg a) (fneg b))
    (f<|f== (fneg (FAbs a)) 0)  (f<|f== (FAbs|FSign|fneg|whole|Fract a) k)  (f<|f== (fmin|fmax a b) a)
    (f<|f== (fmin|fmax a k) l)  (f<|f== (f* a a) 0)  (f<|f== (FClamp a 0 1) k)  (f<|f== (whole a) a)
    (&& (f< a b) (f< a c))  (&& (f< a k) (f<|f== a l))  (! (f<|f== a b))  (f<|f== (? (f< a b) 1 0) k)
    (f<|f== (f+ (? (f< a b) 1 0) (? (f< b c) 1 0)) 0)  (f< (FClamp a -1 2) k)  (f< (FClamp a k l) k|l)
"""


class Idiom(NamedTuple):
    """A leaf has one name and no operands."""

    names: tuple[str, ...]
    operands: tuple["Idiom", ...] = ()


def _parse(text: str) -> tuple[Idiom, ...]:
    stack: list[list[Idiom]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", text):
        if token == "(":
            stack.append([])
        elif token == ")":
            head, *operands = stack.pop()
            stack[-1].append(Idiom(head.names, tuple(operands)))
        else:
            names = [name for word in token.split("|") for name in _ALIASES.get(word, word).split("|")]
            stack[-1].append(Idiom(tuple(names)))
    return tuple(stack[0])


INTEGER_IDIOMS, FLOAT_IDIOMS = _parse(_INTEGER), _parse(_FLOAT)
