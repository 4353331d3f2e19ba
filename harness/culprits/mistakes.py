"""In which way an expression is wrong. Two that are wrong in different ways are two bugs."""

from collections.abc import Iterator
from typing import NamedTuple

from fuzzcore.expressions.evaluation import evaluate
from fuzzcore.expressions.tree import Application, Expression
from fuzzcore.expressions.types import (
    bits_of,
)
from fuzzcore.interpreter.values import scalars

#: What else a compiler may have computed, by whether it is on floats and by the number of operands.
_STAND_INS = {
    (False, 1): ("SNegate", "Not", "SAbs"),
    (False, 2): ("IAdd", "ISub", "IMul", "BitwiseAnd", "BitwiseOr", "BitwiseXor"),
    (True, 1): ("FNegate", "FAbs", "Floor", "Ceil", "Trunc"),
    (True, 2): ("FAdd", "FSub", "FMul", "FDiv"),
}
NEGATED = "the right value, negated"


class Fault(NamedTuple):
    """An expression that a target gets wrong."""

    expression: Application
    #: The bits of each scalar that it gave.
    actual: list[int]

    @property
    def right(self) -> list[int]:
        return scalar_bits(self.expression)

    @property
    def wrong_at(self) -> int:
        """The first scalar that differs."""
        return next((n for n, right in enumerate(self.right) if right != self.actual[n]), 0)


def scalar_bits(expression: Expression) -> list[int]:
    """Of each scalar. Empty if it has no value."""
    value = evaluate(expression)
    return [] if value is None else list(map(bits_of, expression.type.scalars, scalars(value)))


def mistakes_in(fault: Fault) -> frozenset[str]:
    """Each simple mistake that gives the wrong value, such as an operand or a related opcode's result."""
    n = fault.wrong_at
    return frozenset(name for name, bits in _mistakes(fault, n) if bits == fault.actual[n])


def _mistakes(fault: Fault, n: int) -> Iterator[tuple[str, int]]:
    root, right = fault.expression, fault.right[n]
    type_ = root.type.scalars[n]
    mask = (1 << (type_.width or 1)) - 1
    yield from (("zero", 0), ("the right value, inverted", right ^ mask))
    if type_.is_int:
        yield from ((NEGATED, -right & mask), ("one more", right + 1 & mask), ("one less", right - 1 & mask))
    elif type_.is_float:
        yield NEGATED, right ^ 1 << type_.width - 1
    widths = [scalar.width for scalar in root.type.scalars]
    alike = [o for o in root.operands if [scalar.width for scalar in o.type.scalars] == widths]
    others = {f"operand {root.operands.index(operand)}": operand for operand in alike}
    names = [
        name for name in root.operation.relatives if name.endswith("Clamp") == root.name.endswith("Clamp")
    ]
    if len(alike) == len(root.operands) and {o.type.has_floats for o in alike} == {root.type.has_floats}:
        is_number = root.type.is_scalar_or_vector and not type_.is_bool
        names += _STAND_INS.get((root.type.has_floats, len(alike)), ()) if is_number else ()
    others |= {name: root._replace(name=name) for name in names}
    for name, other in others.items():
        if bits := scalar_bits(other):
            yield name, bits[n]


def is_wrong_alike(old: Fault, new: Fault) -> bool:
    """On the same operands the wrong value must be the same, and on others one mistake must give both."""
    n, right = new.wrong_at, new.right
    if _operand_bits(new) <= _operand_bits(old):
        before = {wrong for was, wrong in zip(old.right, old.actual, strict=True) if was == right[n] != wrong}
        if before:
            return new.actual[n] in before
    ours, theirs = mistakes_in(old), mistakes_in(new)
    return bool(ours & theirs) or ours == theirs


def _operand_bits(fault: Fault) -> set[tuple[int, int]]:
    return {(o.type.scalars[0].width, bits) for o in fault.expression.operands for bits in scalar_bits(o)}
