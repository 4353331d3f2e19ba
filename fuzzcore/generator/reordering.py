"""Decides where float arithmetic needs `NoContraction`.

Vulkan lets a driver reassociate and distribute float operations, and no interval bounds what that does. So
an operation stays free only if every order of it gives the same result, or if it is in a plain product,
where the order moves the result by a rounding at most.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fuzzcore.generator.operations import Rounding
from fuzzcore.interpreter.floats import FORMATS
from fuzzcore.interpreter.values import Approx, Value, scalars


class Span(NamedTuple):
    """In any order, each step of an expression is a multiple of `2 ** low`, and below `2 ** high`."""

    high: int = 0
    low: int = 0
    is_exact: bool = True
    has_sum: bool = False


#: Of a float that we do not know.
ANY_SPAN = Span(1 << 12, 0, False, True)


def span_of(samples: Iterable[Value]) -> Span:
    high, low, is_exact = 0, 0, True
    for x in scalars(tuple(samples)):
        if x.__class__ is float:
            high, low = max(high, math.frexp(x)[1]), min(low, 1 - x.as_integer_ratio()[1].bit_length())
        elif x.__class__ is Approx:
            exponent = math.frexp(x.typical)[1]
            high, low, is_exact = max(high, exponent), min(low, exponent - 1), False
    return Span(high, low, is_exact)


def combined(rounding: Rounding, operands: Sequence[Span], own: Span) -> Span:
    """`own` is that of the result's values alone."""
    highs, lows, exact, sums = zip(*operands, strict=True) if operands else ((0,), (0,), (), ())
    if rounding is Rounding.PRODUCT:
        high, low = sum(highs), sum(lows)
    elif rounding is Rounding.POLYNOMIAL:
        high, low = sum(highs) + 3, sum(lows)
    else:
        high, low = max(highs) + (0 if rounding is Rounding.NONE else 1), min(lows)
    has_sum = any(sums) or rounding in (Rounding.SUM, Rounding.POLYNOMIAL)
    return Span(max(high, own.high), min(low, own.low), own.is_exact and all(exact), has_sum)


def may_be_reordered(rounding: Rounding, span: Span, width: int) -> bool:
    format_ = FORMATS[min(width, 32)]
    if rounding is Rounding.NONE or (span.is_exact and span.high - span.low <= format_.bits):
        return True
    stays_normal = span.high - span.low < -math.log2(format_.least_normal)
    return not span.has_sum and (stays_normal or rounding is Rounding.COMPARISON)
