"""A "correctly rounded" result may be either float beside the true value. An exact one must stay."""

from collections.abc import Callable

from fuzzcore.spirv.enums import Decoration, Glsl, Op
from fuzzcore.spirv.instruction import Instruction
from tests.support.lawful.code import Value
from tests.support.lawful.compilation import GLSL, Compilation, is_float
from tests.support.lawful.exact import is_safe, lost_in_product, lost_in_sum, neighbour

#: The lowest value that each packs, and its scale.
_PACKS = {
    GLSL + Glsl.PackUnorm4x8: (0, 255),
    GLSL + Glsl.PackSnorm4x8: (-1, 127),
    GLSL + Glsl.PackUnorm2x16: (0, 65535),
    GLSL + Glsl.PackSnorm2x16: (-1, 32767),
}
#: GLSL.std.450 packs to the nearest step, and the conformance suite accepts either neighbour. A value that
#: is this near a step, as an unpacked one is, goes to that step.
_NEAR = 1 / 16
#: The bits of a 32-bit float that a half lacks.
_BEYOND_HALF = (1 << 13) - 1


def _lost_in_integer(opcode: int) -> Callable[[Value, Value], Value]:
    """Each half of a 32-bit integer converts exactly."""

    def lost(result: Value, integer: Value) -> Value:
        high, low = (
            integer.apply(Op.BitwiseAnd, mask).convert(opcode, result.type.scalar)
            for mask in (0xFFFF0000, 0xFFFF)
        )
        return high - result + low

    return lost


#: Each takes the result and the operands, and gives a value with the sign of what the rounding lost.
_LOST: dict[int, Callable[..., Value]] = {
    Op.FAdd: lost_in_sum,
    Op.FSub: lambda result, a, b: lost_in_sum(result, a, -b),
    Op.FMul: lost_in_product,
    Op.VectorTimesScalar: lambda result, a, b: lost_in_product(result, a, a.like(b)),
    Op.FConvert: lambda result, wide: wide - result.as_width(wide.width),
    Op.ConvertSToF: _lost_in_integer(Op.ConvertSToF),
    Op.ConvertUToF: _lost_in_integer(Op.ConvertUToF),
}


def round_other_way(run: Compilation, instruction: Instruction) -> bool:
    opcode, type_ = instruction.opcode, run.type_of(instruction)
    if opcode not in _LOST or not is_float(type_) or not run.may_choose_rounding(type_):
        return False
    given = run.ctx.type_of(instruction.operands[0])
    widths = (given.scalar.width, type_.scalar.width)
    if opcode == Op.FConvert and (widths[0] < widths[1] or not run.may_choose_rounding(given)):
        return False
    if given.scalar.is_int and widths != (32, 32):
        return False
    sign = run.rng.choice((1, -1))

    def rounded(result: Value, *operands: Value) -> Value:
        lost = _LOST[opcode](result, *operands)
        safe = is_safe(result, *(operands if given is type_ else ()))
        return result.unless(safe & (lost > 0 if sign > 0 else lost < 0), neighbour(result, sign))

    if given is type_:
        run.ctx.edit.decorate(instruction.result, Decoration.NoContraction)
    # A driver may compute a relaxed result too coarsely for the loss to be found.
    run.ctx.edit.undecorate(instruction.result, Decoration.RelaxedPrecision)
    run.change_result(instruction, rounded)
    return True


def round_tie(run: Compilation, instruction: Instruction) -> bool:
    """`Round` may take a half either way."""
    if run.operation(instruction) != GLSL + Glsl.Round:
        return False
    way = run.rng.choice((Glsl.Floor, Glsl.Ceil))
    run.change_result(
        instruction,
        lambda result, x: result.unless(abs(x - x.glsl(Glsl.Trunc)).equals(0.5), x.glsl(way)),
    )
    return True


def round_packed(run: Compilation, instruction: Instruction) -> bool:
    """Rounds the operand of a conversion to halves or to fixed point, so that the driver has no choice."""
    operation, is_up = run.operation(instruction), run.rng.coin()

    def to_fixed_point(x: Value) -> Value:
        low, scale = _PACKS[operation]
        steps = x.glsl(Glsl.FClamp, low, 1) * scale
        return ((steps - _NEAR).glsl(Glsl.Ceil) if is_up else (steps + _NEAR).glsl(Glsl.Floor)) / scale

    def to_half(x: Value) -> Value:
        bits = x.convert(Op.Bitcast, run.ctx.declare.int_type())
        kept = bits.apply(Op.IAdd, _BEYOND_HALF * is_up).apply(Op.BitwiseAnd, ~_BEYOND_HALF)
        return x.unless((abs(x) > 2.0**-14) & (abs(x) < 65504), kept.convert(Op.Bitcast, x.type.scalar))

    if operation not in (*_PACKS, GLSL + Glsl.PackHalf2x16, Op.QuantizeToF16):
        return False
    run.change_operands(instruction, to_fixed_point if operation in _PACKS else to_half)
    return True
