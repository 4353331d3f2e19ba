"""The value of an expression, by the interpreter's own meanings."""

import functools

from fuzzcore.expressions.tree import Bits, DataType, Expression, Leaf
from fuzzcore.generator import types
from fuzzcore.interpreter.evaluation import meaning_of
from fuzzcore.interpreter.semantics.conversions import OFF_BY_ONE
from fuzzcore.interpreter.semantics.float_operations import UNSIGNED_EXPONENT
from fuzzcore.interpreter.values import (
    Approx,
    Cause,
    Doubt,
    StoppedError,
    Unknown,
    Value,
    scalars,
    sealed,
    tainted,
)
from fuzzcore.spirv.enums import Glsl, Op
from fuzzcore.spirv.types import Type

_UNDEF = Doubt(Cause.UNDEFINED, "an undefined value")
#: Logs hold checked expressions that take these to give just what their definitions say, and must replay.
#: No new one is drawn, and a run of the interpreter doubts them, so they prove nothing.
_BY_DEFINITION = frozenset(
    {"PackSnorm4x8", "PackUnorm4x8", "PackSnorm2x16", "PackUnorm2x16", "FMod", "FRem", "FDiv", "Ldexp"}
    | {"UnpackSnorm4x8", "UnpackSnorm2x16"}
)


@functools.lru_cache(1024)
def as_type(type_: DataType) -> Type:
    """As the generator and the interpreter take it."""
    parts = [as_type(part) for part in type_.parts]
    match type_.kind:
        case "bool":
            return types.BOOL
        case "uint" | "sint":
            return types.integer(type_.width, type_.kind == "sint")
        case "float":
            return types.floating(type_.width)
        case "vector":
            return types.vector(parts[0], len(parts))
        case "matrix":
            return types.matrix(parts[0], len(parts))
        case "array":
            return types.array(parts[0], len(parts))
        case "struct":
            return types.struct(parts)


@functools.lru_cache(4096)
def evaluate(expression: Expression) -> Value | None:
    """None if its behaviour is undefined or not modelled. A value that is merely undefined is `Unknown`."""
    if isinstance(expression, Leaf):
        value = expression.type.value_of(expression.bits)
        return tainted(value, _UNDEF) if expression.source == "undef" else value
    operands = [evaluate(operand) for operand in expression.operands]
    if any(operand is None for operand in operands):
        return None
    is_glsl = hasattr(Glsl, expression.name)
    try:
        meaning = meaning_of(
            getattr(Glsl if is_glsl else Op, expression.name),
            as_type(expression.type),
            [as_type(operand.type) for operand in expression.operands],
            expression.literals,
            expression.decorations,
            is_glsl,
        )
        if expression.name in _BY_DEFINITION and all(map(is_exact, expression.operands)):
            return _by_definition(expression.name, meaning(*map(sealed, operands)))
        return meaning(*operands)
    except (StoppedError, KeyError):
        return None


def _by_definition(name: str, value: Value) -> Value:
    if value.__class__ is tuple:
        return tuple(_by_definition(name, part) for part in value)
    if value.__class__ is Approx:
        is_clamped = name.startswith("UnpackSnorm") and value.typical == -1
        return value.typical if is_clamped or name in ("FMod", "FRem") else value
    is_loose = value.__class__ is Unknown and value.doubt.text in (OFF_BY_ONE, UNSIGNED_EXPONENT)
    return value.typical if is_loose else value


@functools.lru_cache(4096)
def is_exact(expression: Expression) -> bool:
    """Whether every correct driver gives one value."""
    value = evaluate(expression)
    return value is not None and not any(scalar.__class__ in (Approx, Unknown) for scalar in scalars(value))


def exact_bits(expression: Expression) -> Bits | None:
    return expression.type.bits_of(evaluate(expression)) if is_exact(expression) else None
