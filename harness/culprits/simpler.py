"""The expressions that are a step simpler than one. The simplest that is wrong alike stands for its bug.

So what does not matter to a bug is left out of its key by trying: a vector becomes a scalar, another width
becomes 32 bits, a constant becomes a load, and an edge value becomes an ordinary one.
"""

import re
from collections.abc import Callable, Iterator
from itertools import permutations, repeat

from fuzzcore.expressions.evaluation import evaluate
from fuzzcore.expressions.tree import (
    BOOL,
    Bits,
    DataType,
    Expression,
    Kind,
    Leaf,
    Operation,
    Source,
    is_global,
    is_loaded,
    leaves,
    operations,
    subtrees,
)
from fuzzcore.interpreter.values import signed

#: Each from the simplest.
_SOURCES: tuple[Source, ...] = ("uniform", "varying", "constant", "null", "spec", "undef")
_WIDTHS = (0, 32, 16, 64, 8)
_COMMUTING = ("IAdd", "IMul", "FAdd", "FMul", "Dot", "Bitwise", "Logical", "IEqual", "INotEqual")
_COMMUTING_ENDS = ("Min", "Max", "ordEqual", "OrdEqual", "NotEqual")
#: By the kind of number: comparisons that can show a value to be misjudged. The first stands for them all.
_COMPARISONS = {
    "bool": ("LogicalEqual", "LogicalNotEqual", "LogicalOr"),
    "float": ("FOrdEqual", "FOrdNotEqual", "FOrdLessThanEqual"),
    "int": ("IEqual", "INotEqual", "SLessThanEqual", "UGreaterThanEqual"),
}
_EQUALITIES = tuple(names[0] for names in _COMPARISONS.values())
#: The part of an opcode's name that says how it reads its integers.
SIGN_MARK = re.compile(r"(?<![A-Z])[SU](?=[A-Z])|Arithmetic|RightLogical")
#: Numbers that no compiler treats specially, and that are easy to check in one's head.
_ORDINARY_INTEGERS, _ORDINARY_FLOATS = (7, -7, 3, 100, -100), (3.0, -3.0, 0.75, 7.0, -0.75)
#: These take a vector as more than its components one by one.
_ACROSS_COMPONENTS = ("Vector", "Composite", "Cross", "Normalize", "Reflect", "Refract", "FaceForward")
_CONVERSIONS = ("UConvert", "SConvert", "FConvert")
#: These take only some widths, or only some signs.
_FIXED_WIDTHS = (
    *("Pack", "Unpack", "Find", "BitField", "BitCount", "BitReverse", "Quantize", "Frexp", "Ldexp"),
    *("SDot", "UDot", "SUDot"),
)
_FIXED_SIGNS = (
    *("UDiv", "UMod", "UConvert", "ConvertFToU", "IAddCarry", "ISubBorrow", "UMulExt", "Bitcast"),
    *_FIXED_WIDTHS,
)


def complexity(expression: Expression) -> tuple[int, ...]:
    """What "simpler" means. All but the last are part of a key."""
    nodes, inner = list(subtrees(expression)), operations(expression)
    return (
        len(inner),
        len(inner) > 1 and inner[-1].name not in _EQUALITIES,
        sum(node.name not in ("CompositeConstruct", "CopyObject") for node in inner),
        sum(len(node.operands) for node in inner),
        sum(len(node.type.scalars) - 1 for node in nodes),
        sum(is_global(node) != _is_constant_vector(node) for node in inner),
        sum(len(node.decorations) for node in inner),
        sum(map(is_loaded, _uses(expression))) - sum(map(is_loaded, leaves(expression))),
        sum(_SOURCES.index(leaf.source) for leaf in _uses(expression)),
        sum(_WIDTHS.index(node.type.scalar.width) for node in nodes),
        ("", "the other sign", "mixed signs").index(signs_of(expression)),
        sum(_is_out_of_order(node) for node in inner),
        sum(bool(edge_value(leaf)) + (leaf.default is not None) for leaf in leaves(expression)),
        sum(leaf.bits not in _ordinary(leaf) for leaf in leaves(expression)),
    )


def signs_of(expression: Expression) -> str:
    """How its integers differ from those that its opcodes suggest, where they could be of either sign."""
    names = [node.name for node in operations(expression)]
    kinds = {scalar.kind for scalar in _scalars(expression) if scalar.is_int}
    if not kinds or any(name.startswith(_FIXED_SIGNS) for name in names):
        return ""
    if len(kinds) > 1:
        return "mixed signs"
    is_unsigned = any(mark in ("U", "RightLogical") for name in names for mark in SIGN_MARK.findall(name))
    return "" if ("uint" in kinds) == is_unsigned else "the other sign"


def edge_value(leaf: Leaf) -> str:
    """The name of its value, if a compiler may have a rule for just that. Otherwise ""."""
    scalar = leaf.type.scalar
    if not _ordinary(leaf) or len(numbers := set(leaf.bits) if leaf.type.parts else {leaf.bits}) > 1:
        return ""
    bits, top = numbers.pop(), 1 << scalar.width - 1
    if scalar.kind == "float":
        return {0: "0", 1: "1", -1: "-1"}.get(scalar.value_of(bits), "")
    named = {0: "0", 1: "1", 2 * top - 1: "-1", top: "min", top - 1: "max"}
    return named.get(bits, "2^n" if bits.bit_count() == 1 else "")


def _ordinary(leaf: Leaf) -> list[Bits]:
    """The values that it may be given."""
    type_, scalar = leaf.type, leaf.type.scalar
    if leaf.source in ("null", "undef") or scalar.kind == "bool" or not type_.is_scalar_or_vector:
        return []
    if scalar.kind == "float":
        return [type_.nested(repeat(scalar.bits_of(number))) for number in _ORDINARY_FLOATS]
    return [type_.nested(repeat(number % (1 << scalar.width))) for number in _ORDINARY_INTEGERS]


def _is_constant_vector(node: Operation) -> bool:
    return node.name == "CompositeConstruct" and all(map(is_global, node.operands))


def _is_out_of_order(node: Operation) -> bool:
    ranks = [_SOURCES.index(o.source) if isinstance(o, Leaf) else -1 for o in node.operands]
    is_free = node.name.startswith(_COMMUTING) or node.name.endswith(_COMMUTING_ENDS)
    return (is_free or _is_constant_vector(node)) and ranks != sorted(ranks)


def _uses(expression: Expression) -> Iterator[Leaf]:
    return (leaf for node in operations(expression) for leaf in node.operands if isinstance(leaf, Leaf))


def rebuilt(expression: Expression, change: Callable[[Expression, Expression], Expression]) -> Expression:
    """`change` is given each node as it was, and with its operands changed."""
    made: dict[Expression, Expression] = {}
    for node in subtrees(expression):
        if isinstance(node, Operation):
            made[node] = change(node, node._replace(operands=tuple(made[part] for part in node.operands)))
        else:
            made[node] = change(node, node)
    return made[expression]


def replaced(expression: Expression, old: Expression, new: Expression) -> Expression:
    return rebuilt(expression, lambda before, after: new if before == old else after)


def simpler(expression: Operation, widths: tuple[int, ...]) -> list[Operation]:
    """The simplest first. `widths` are those that the target is known to have."""
    found: list[Expression | None] = [*operations(expression), _loaded(expression)]
    found += (Operation("CopyObject", leaf.type, (leaf,)) for leaf in filter(is_global, leaves(expression)))
    number = 1 + max(leaf.number for leaf in leaves(expression))
    for node in subtrees(expression):
        found += (replaced(expression, node, other) for other in _stand_ins(node, number))
    count = len(expression.type.parts)
    found += (_components(expression, picks) for n in (1, 2) for picks in permutations(range(count), n))
    for old in dict.fromkeys(s._replace(kind="uint") if s.is_int else s for s in _scalars(expression)):
        for width in widths:
            if _WIDTHS.index(width) < _WIDTHS.index(old.width):
                found += (_at_width(expression, old, width, resize) for resize in _RESIZINGS)
    found += (compared[0] for compared in comparisons(expression))
    if signs_of(expression):
        found += (_with_sign(expression, kind) for kind in ("uint", "sint"))
    limit = complexity(expression)
    ranked = {c: complexity(c) for c in dict.fromkeys(found) if isinstance(c, Operation)}
    return sorted((c for c in ranked if ranked[c] < limit), key=ranked.__getitem__)


def comparisons(expression: Operation) -> Iterator[list[Operation]]:
    """For each value inside it: that value, compared with what it should be in several ways.

    A compiler that misjudges one value gets many kinds of use of it wrong.
    """
    for node in operations(expression)[:-1] if expression.name not in _EQUALITIES else ():
        if (type_ := node.type).is_scalar_or_vector and (value := evaluate(node)) is not None:
            operands = (node, Leaf(type_, type_.bits_of(value), "constant"))
            names = _COMPARISONS["int" if type_.scalar.is_int else type_.scalar.kind]
            yield [Operation(name, BOOL.times(len(type_.parts)), operands) for name in names]


def _scalars(expression: Expression) -> list[DataType]:
    return [scalar for node in subtrees(expression) for scalar in node.type.scalars]


def _loaded(expression: Expression) -> Expression:
    numbers = {leaf: n for n, leaf in enumerate(leaves(expression))}
    return rebuilt(
        expression,
        lambda old, new: Leaf(old.type, old.bits, "uniform", numbers[old]) if isinstance(old, Leaf) else new,
    )


def _stand_ins(node: Expression, number: int) -> Iterator[Expression]:
    bits = node.type.bits_of(evaluate(node))
    yield Leaf(
        node.type, bits, "uniform", node.number if isinstance(node, Leaf) and is_loaded(node) else number
    )
    if not is_loaded(node):
        yield Leaf(node.type, bits, "constant")
    if isinstance(node, Leaf):
        yield node._replace(default=None)
        yield from (node._replace(bits=other) for other in _ordinary(node) if node.default is None)
        return
    if any(leaf.source == "varying" for leaf in leaves(node)):
        yield Leaf(node.type, bits, "varying", number)
    if not node.type.parts and any(leaf.source == "spec" for leaf in leaves(node)):
        yield Leaf(node.type, bits, "spec", number)
    yield from (operand for operand in node.operands if operand.type == node.type)
    for n, operand in enumerate(node.operands):
        if is_loaded(operand) or node.operands.count(operand) > 1:
            apart = Leaf(operand.type, operand.type.bits_of(evaluate(operand)), "uniform", number)
            yield node._replace(operands=(*node.operands[:n], apart, *node.operands[n + 1 :]))
    if node.type.kind == "vector" and {leaf.source for leaf in leaves(node)} == {"null", "constant"}:
        parts = tuple(Leaf(node.type.scalar, part, "constant" if part else "null") for part in bits)
        yield Operation("CompositeConstruct", node.type, parts, is_global=True)
    yield node._replace(decorations=())
    yield node._replace(is_global=_is_constant_vector(node))
    if _is_out_of_order(node) and not _is_constant_vector(node):
        yield node._replace(operands=node.operands[::-1])


def retyped(type_: DataType, change: Callable[[DataType], DataType]) -> DataType:
    if type_.parts:
        return type_._replace(parts=tuple(retyped(part, change) for part in type_.parts))
    return change(type_)


def _with_sign(operation: Operation, kind: Kind) -> Expression:
    """With all its integers signed, or all unsigned."""

    def change(scalar: DataType) -> DataType:
        return scalar._replace(kind=kind) if scalar.is_int else scalar

    return rebuilt(operation, lambda _, node: node._replace(type=retyped(node.type, change)))


def _components(expression: Expression, picks: tuple[int, ...]) -> Expression | None:
    """The same on just these components of each vector. None if it does not work that way."""
    type_ = expression.type
    if type_.kind != "vector":
        return None if type_.parts else expression
    fewer = type_.scalar.times(len(picks))
    if isinstance(expression, Leaf):
        bits = tuple(expression.bits[n] for n in picks)
        return expression._replace(type=fewer, bits=bits if fewer.parts else bits[0])
    operands = expression.operands
    if expression.name == "CompositeConstruct" and len(operands) == len(type_.parts):
        picked = tuple(operands[n] for n in picks)
        return expression._replace(type=fewer, operands=picked) if fewer.parts else picked[0]
    counts = {len(operand.type.parts) for operand in operands}
    if expression.name.startswith(_ACROSS_COMPONENTS) or counts - {0} != {len(type_.parts)}:
        return None
    parts = tuple(part for operand in operands if (part := _components(operand, picks)))
    return expression._replace(type=fewer, operands=parts) if len(parts) == len(operands) else None


def _by_value(bits: int, old: int, new: int) -> int:
    return signed(bits, old) & (1 << new) - 1


def _by_ends(bits: int, old: int, new: int) -> int:
    """Keeps the highest bits and the lowest, so that the least and the greatest numbers stay so."""
    if old // 2 <= bits <= old:
        return bits - old + new if bits - old + new > 0 else bits
    half = min(old, new) // 2
    high, low = bits >> old - half, bits & (1 << half) - 1
    middle = (1 << new - half) - (1 << half) if high & 1 else 0
    return high << new - half | middle | low


def _by_bits(bits: int, old: int, new: int) -> int:
    return bits & (1 << new) - 1


_RESIZINGS = (_by_value, _by_ends, _by_bits)


def _at_width(
    expression: Operation, old: DataType, width: int, resize: Callable[[int, int, int], int]
) -> Expression | None:
    """With another width for all the integers, or all the floats, that are as wide as `old`."""

    def change(scalar: DataType) -> DataType:
        is_chosen = (scalar.is_int, scalar.width) == (old.is_int, old.width)
        return scalar._replace(width=width) if is_chosen else scalar

    def resized(type_: DataType, bits: Bits) -> Bits:
        if type_.parts:
            return tuple(map(resized, type_.parts, bits))
        if change(type_) == type_ or bits is None:
            return bits
        return resize(bits, old.width, width) if old.is_int else change(type_).bits_of(type_.value_of(bits))

    for node in operations(expression):
        before = [part.type for part in (node, *node.operands)]
        after = [retyped(type_, change) for type_ in before]
        sizes = {sum(scalar.width for scalar in type_.scalars) for type_ in after}
        if before != after and (
            node.name.startswith(_FIXED_WIDTHS)
            or (node.name in _CONVERSIONS and len(sizes) == 1)
            or (node.name == "Bitcast" and len(sizes) > 1)
        ):
            return None

    def changed(_: Expression, node: Expression) -> Expression:
        if isinstance(node, Leaf):
            default = None if node.default is None else resized(node.type, node.default)
            node = node._replace(bits=resized(node.type, node.bits), default=default)
        return node._replace(type=retyped(node.type, change))

    return rebuilt(expression, changed)
