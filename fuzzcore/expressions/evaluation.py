"""The value of an expression, by the interpreter's own meanings. Decorations do not count."""

import functools

from fuzzcore.expressions.emitting import emit_expression, empty_compute_shader
from fuzzcore.expressions.tree import Bits, DataType, Expression, Leaf, Operation
from fuzzcore.interpreter.choices import Choices
from fuzzcore.interpreter.program import Program
from fuzzcore.interpreter.site import GLSL, PURE, Site
from fuzzcore.interpreter.values import Approx, Cause, Doubt, StoppedError, Unknown, Value, scalars, tainted
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import ExecutionModel, Op

_UNDEF = Doubt(Cause.UNDEFINED, "an undefined value")


@functools.lru_cache(4096)
def _site(operation: Operation) -> Site:
    """The operation, alone in a module. Its operands are undefined, since only their types count."""
    ctx, end = empty_compute_shader((1, 6))
    result = emit_expression(ctx, end, operation, lambda leaf: 0)
    program = Program(write_module(ctx.module), ExecutionModel.GLCompute, "main")
    return Site(program, program.index.places[result])


def apply(operation: Operation, operands: list[Value]) -> Value:
    """Raises `StoppedError` if the behaviour is undefined, or the operation is not modelled."""
    blanks = tuple(Leaf(operand.type, None, "undef") for operand in operation.operands)
    site = _site(operation._replace(operands=blanks, decorations=(), is_global=False))
    maker = (GLSL if site.instruction.opcode == Op.ExtInst else PURE).get(site.opcode)
    if maker is None:
        site.refuse(operation.name)
    site.program.choices = Choices()
    return maker(site)(*operands)


@functools.lru_cache(4096)
def evaluate(expression: Expression) -> Value | None:
    """None if its behaviour is undefined. A value that is merely undefined is an `Unknown`."""
    if isinstance(expression, Leaf):
        value = expression.type.value_of(expression.bits)
        return tainted(value, _UNDEF) if expression.source == "undef" else value
    operands = [evaluate(operand) for operand in expression.operands]
    if any(operand is None for operand in operands):
        return None
    try:
        return apply(expression, operands)
    except StoppedError:
        return None


def exact_bits(type_: DataType, value: Value | None) -> Bits | None:
    """None unless every correct driver gives this one value."""
    if value is None or any(scalar.__class__ in (Approx, Unknown) for scalar in scalars(value)):
        return None
    return type_.bits_of(value)
