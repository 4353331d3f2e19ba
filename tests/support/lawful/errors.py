"""Operations that may be wrong by some ULPs, or by an absolute error, even where the true result is a float.

The driver's own error comes on top, so each takes only a part of what Vulkan allows.
"""

import math
from collections.abc import Callable

from fuzzcore.spirv.enums import Decoration, Glsl, Op
from fuzzcore.spirv.instruction import Instruction
from tests.support.lawful.code import Value
from tests.support.lawful.compilation import GLSL, Compilation
from tests.support.lawful.exact import is_safe, neighbour

_ULP = 2.0**-24


def _one_step(sign: int, result: Value, *operands: Value) -> Value:
    """For a result that the driver rounds correctly. A step is 2 ULP at a power of two, and 2.5 are allowed.

    A double need only be as precise as a 32-bit float.
    """
    moved = result * (1 + sign * _ULP) if result.width == 64 else neighbour(result, sign)
    return result.unless(is_safe(result), moved)


def _is_short(value: Value) -> Value:
    """Whether it has few enough bits for its square to be exact."""
    return value.equals(value.apply(Op.QuantizeToF16))


def _inverse_root(sign: int, result: Value, x: Value) -> Value:
    """2 ULP leave room only where the driver is exact."""
    is_exact = _is_short(x) & _is_short(result) & (result * result * x).equals(1)
    return result.unless(is_exact, neighbour(result, sign))


def _exp2(sign: int, result: Value, x: Value) -> Value:
    """3 + 2|x| ULP. The drivers are exact at whole numbers, and use up the 3 elsewhere."""
    moved = _exp(sign, result, x)
    return moved.unless(x.equals(x.glsl(Glsl.Floor)) & (abs(x) < 4), neighbour(result, sign))


def _exp(sign: int, result: Value, x: Value) -> Value:
    moved = result + result * abs(x) * (sign * _ULP / 4)
    moved = result.unless(is_safe(result) & (abs(x) > 4), moved)
    return moved.unless(x.equals(0), neighbour(result, sign))


def _log(sign: int, result: Value, x: Value) -> Value:
    """An absolute 2^-21 from 0.5 to 2, and 3 ULP outside."""
    return result.unless((x >= 0.5) & (x <= 2), result + sign * 2.0**-23)


def _log2(sign: int, result: Value, x: Value) -> Value:
    is_exact = _is_short(x) & result.equals(result.glsl(Glsl.Floor)) & (abs(result) > 1)
    return _log(sign, result, x).unless(is_exact, neighbour(result, sign))


def _sine(sign: int, result: Value, x: Value) -> Value:
    """An absolute 2^-11 from -pi to pi, and no limit outside."""
    return result + result.like(sign * 2.0**-12).unless(abs(x) > math.pi + 0.001, sign * 2.0**-7)


def _arctangent(sign: int, result: Value, *operands: Value) -> Value:
    """4096 ULP."""
    return result * (1 + sign * 1024 * _ULP)


def _unpacked(sign: int, result: Value, packed: Value) -> Value:
    """They are defined by a division, which a driver may have made a product. A step inwards is 1 ULP."""
    return result * (1 - _ULP)


_ANY_WIDTH = (Op.FDiv, GLSL + Glsl.Sqrt)
#: Each takes the error's sign, the result and the operands.
_ERRORS: dict[int, Callable[..., Value]] = {
    **dict.fromkeys(_ANY_WIDTH, _one_step),
    GLSL + Glsl.InverseSqrt: _inverse_root,
    GLSL + Glsl.Exp: _exp,
    GLSL + Glsl.Exp2: _exp2,
    GLSL + Glsl.Log: _log,
    GLSL + Glsl.Log2: _log2,
    GLSL + Glsl.Sin: _sine,
    GLSL + Glsl.Cos: _sine,
    GLSL + Glsl.Atan: _arctangent,
    GLSL + Glsl.Atan2: _arctangent,
    GLSL + Glsl.UnpackUnorm4x8: _unpacked,
    GLSL + Glsl.UnpackUnorm2x16: _unpacked,
    GLSL + Glsl.UnpackSnorm4x8: _unpacked,
    GLSL + Glsl.UnpackSnorm2x16: _unpacked,
}


def approximate(run: Compilation, instruction: Instruction) -> bool:
    operation, type_ = run.operation(instruction), run.type_of(instruction)
    if operation not in _ERRORS or not run.may_choose_rounding(type_):
        return False
    if type_.scalar.width != 32 and operation not in _ANY_WIDTH:
        return False
    sign = run.rng.choice((1, -1))
    if operation == Op.FDiv:
        run.ctx.edit.decorate(instruction.result, Decoration.NoContraction)
    run.ctx.edit.undecorate(instruction.result, Decoration.RelaxedPrecision)
    run.change_result(instruction, lambda *values: _ERRORS[operation](sign, *values))
    return True
