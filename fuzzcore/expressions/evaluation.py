"""The values of an expression, down its column, by the interpreter's own meanings."""

import functools
from collections.abc import Callable, Sequence

from fuzzcore.expressions.operations import operation_named
from fuzzcore.expressions.signatures import Signature
from fuzzcore.expressions.tree import Application, Expression, Leaf
from fuzzcore.expressions.types import value_of
from fuzzcore.interpreter.evaluation import meaning_of
from fuzzcore.interpreter.site import Meaning
from fuzzcore.interpreter.values import Cause, Doubt, StoppedError, Value, tainted

_UNDEF = Doubt(Cause.UNDEFINED, "an undefined value")


@functools.lru_cache(1024)
def column(expression: Expression) -> Sequence[Value] | None:
    """None if it is not known, or if in some row its behaviour is undefined or not modelled.

    A value that is merely undefined is `Unknown`.
    """
    if isinstance(expression, Leaf):
        if expression.bits is None:
            return expression.column.values if expression.column else None
        value = value_of(expression.type, expression.bits)
        return [tainted(value, _UNDEF) if expression.source == "undef" else value]
    columns = [values for operand in expression.operands if (values := column(operand))]
    return applied_to(expression, columns) if len(columns) == len(expression.operands) else None


def evaluate(expression: Expression) -> Value:
    """Its value in the first row, or None if it has no column."""
    values = column(expression)
    return values[0] if values else None


def is_uniform(expression: Expression) -> bool:
    """Whether it is known to have one value in every row."""
    return len(column(expression) or ()) == 1


def applied_to(node: Application, columns: Sequence[Sequence[Value]]) -> list[Value] | None:
    """With these values in place of its operands'."""
    signature = node.signature
    try:
        meaning = _meaning(node.name, signature, node.decorations)
        has_floats = signature.result.has_floats or signature.operands[0].has_floats
        if has_floats or sum(len(values) > 1 for values in columns) == 1:
            return _once_for_each_combination(meaning, columns)
        return in_each_row(meaning, *columns)
    except (StoppedError, KeyError):
        return None


def in_each_row(function: Callable[..., Value], *columns: Sequence[Value]) -> list[Value]:
    return list(map(function, *_of_one_length(columns)))


def _of_one_length(columns: Sequence[Sequence[Value]]) -> Sequence[Sequence[Value]]:
    count = max(map(len, columns))
    return [values if len(values) == count else [*values] * (count // len(values)) for values in columns]


def _once_for_each_combination(meaning: Meaning, columns: Sequence[Sequence[Value]]) -> list[Value]:
    """A column is drawn from a few objects. They are told apart by identity, since 0 equals -0."""
    columns = _of_one_length(columns)
    if len(columns[0]) == 1:
        return list(map(meaning, *columns))
    keys = list(zip(*[map(id, values) for values in columns], strict=True))
    rows = dict(zip(keys, zip(*columns, strict=True), strict=True))
    results = {key: meaning(*row) for key, row in rows.items()}
    return list(map(results.__getitem__, keys))


@functools.lru_cache(4096)
def _meaning(name: str, signature: Signature, decorations: tuple[int, ...]) -> Meaning:
    operation = operation_named(name)
    about = (signature.result, signature.operands, signature.literals, decorations, operation.is_glsl)
    return meaning_of(operation.opcode, *about)
