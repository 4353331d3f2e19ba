"""Code that finds what a rounding lost, and a float's neighbours. It needs no integers of the same width."""

from fuzzcore.spirv.enums import Glsl
from tests.support.lawful.code import Value

#: The bits of a significand, by the float's width.
PRECISION = {16: 11, 32: 24, 64: 53}
#: Between these magnitudes, nothing here overflows or meets a denormal.
_SAFE = {16: (2.0**-2, 2.0**15), 32: (2.0**-40, 2.0**60), 64: (2.0**-40, 2.0**60)}


def is_safe(result: Value, *operands: Value) -> Value:
    low, high = _SAFE[result.width]
    largest = size = abs(result)
    for operand in operands:
        largest = largest.glsl(Glsl.FMax, abs(operand))
    return (size > low) & (largest < high)


def neighbour(value: Value, sign: int) -> Value:
    """The next float above (1) or below (-1). Just over half a unit is added, which rounds to a whole one."""
    half_unit = 2.0 ** -PRECISION[value.width]
    return value + abs(value) * (sign * half_unit * (1 + 2 * half_unit))


def lost_in_sum(total: Value, a: Value, b: Value) -> Value:
    """`a + b - total`, by Knuth's two-sum. For halves it is a 32-bit float, whose sign is right."""
    if total.width == 16:
        return a.as_width(32) + b.as_width(32) - total.as_width(32)
    from_b = total - a
    return (a - (total - from_b)) + (b - from_b)


def lost_in_product(product: Value, a: Value, b: Value) -> Value:
    """`a * b - product`, by Dekker's method. For halves it is a 32-bit float."""
    if product.width == 16:
        return a.as_width(32) * b.as_width(32) - product.as_width(32)
    (a_high, a_low), (b_high, b_low) = _split(a), _split(b)
    return a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def _split(value: Value) -> tuple[Value, Value]:
    scaled = value * (2.0 ** ((PRECISION[value.width] + 1) // 2) + 1)
    high = scaled - (scaled - value)
    return high, value - high
