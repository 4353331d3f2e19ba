"""An expression as a log holds it: a list of terms, each of which may use those before it."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from fuzzcore.expressions import types
from fuzzcore.expressions.tree import Application, Expression, Leaf, subtrees
from fuzzcore.expressions.types import BOOL, UINT, Bits
from fuzzcore.facts.uniforms import KnownUniform
from fuzzcore.interpreter.values import scalars
from fuzzcore.spirv.types import Type

#: A zero that is computed from a run-time integer.
ZERO = Leaf(UINT, 0, "varying")
_TYPE = re.compile(r"(?:bool|(uint|sint)(8|16|32|64)|(float)(16|32|64))(?:x([234]))?(?:x([234]))?")


class Term(NamedTuple):
    #: That of an instruction without "Op", or "constant", "uniform" or "zero".
    name: str
    #: Such as "bool", "sint16x3", the matrix "float32x3x2" of two columns, or the struct "uint32,uint32".
    type: str
    #: The numbers of earlier terms.
    operands: tuple[int, ...] = ()
    #: An instruction's literals, the bits of a constant's scalars, or a uniform's variable and indices.
    literals: tuple[int, ...] = ()


@functools.lru_cache(256)
def type_name(type_: Type) -> str:
    if type_.is_struct:
        return ",".join(map(type_name, type_.parts))
    if type_.parts:
        return f"{type_name(type_.element)}x{type_.count}"
    kind = "bool" if type_.is_bool else "float" if type_.is_float else "sint" if type_.signed else "uint"
    return f"{kind}{type_.width or ''}"


@functools.lru_cache(256)
def type_named(name: str) -> Type | None:
    if "," in name:
        parts = tuple(filter(None, map(type_named, name.split(","))))
        return types.struct(parts) if len(parts) == name.count(",") + 1 else None
    found = _TYPE.fullmatch(name)
    if found is None or (found[6] and not found[3]):
        return None
    scalar = types.integer(int(found[2]), found[1] == "sint") if found[1] else BOOL
    vector = types.vector(types.floating(int(found[4])) if found[3] else scalar, int(found[5] or 1))
    return types.matrix(vector, int(found[6])) if found[6] else vector


def flat(bits: Bits) -> tuple[int, ...]:
    return tuple(scalars(bits))


def uniform_leaf(uniforms: Sequence[KnownUniform], number: int) -> Leaf:
    type_ = types.unbound(uniforms[number].type)
    bits = sum(word << 32 * n for n, word in enumerate(uniforms[number].words)) & (1 << type_.width) - 1
    return Leaf(type_, bits, "uniform", number)


def terms_of(expression: Expression, uniforms: Sequence[KnownUniform]) -> tuple[Term, ...]:
    numbers = {node: n for n, node in enumerate(subtrees(expression))}

    def term(node: Expression) -> Term:
        type_ = type_name(node.type)
        if isinstance(node, Application):
            return Term(node.name, type_, tuple(numbers[operand] for operand in node.operands), node.literals)
        if node.source == "uniform":
            known = uniforms[node.number]
            return Term("uniform", type_, (), (known.variable, *known.indices))
        return Term("zero", type_) if node == ZERO else Term("constant", type_, (), flat(node.bits))

    return tuple(map(term, numbers))


def expression_of(terms: Sequence[Term], uniforms: Sequence[KnownUniform]) -> Expression | None:
    """That of the last term. None if one is malformed, or names a uniform whose value is not known."""
    nodes: list[Expression] = []
    for term in terms:
        type_ = type_named(term.type)
        node = _node(term, type_, nodes, uniforms) if type_ else None
        if node is None or node.type != type_:
            return None
        nodes.append(node)
    return nodes[-1] if nodes else None


def _node(
    term: Term, type_: Type, earlier: list[Expression], uniforms: Sequence[KnownUniform]
) -> Expression | None:
    if term.name == "zero":
        return ZERO
    if term.name == "uniform":
        numbers = (n for n, u in enumerate(uniforms) if (u.variable, *u.indices) == term.literals)
        return next((uniform_leaf(uniforms, n) for n in numbers), None)
    if term.name == "constant":
        fits = [
            bits < 1 << (scalar.width or 1)
            for scalar, bits in zip(type_.scalars, term.literals, strict=False)
        ]
        is_whole = all(fits) and len(term.literals) == len(type_.scalars)
        return Leaf(type_, types.nested(type_, iter(term.literals)), "constant") if is_whole else None
    if not term.operands or max(term.operands) >= len(earlier):
        return None
    return Application(term.name, type_, tuple(earlier[n] for n in term.operands), term.literals)
