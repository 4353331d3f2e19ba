"""What a driver may make of sums and products, which Vulkan lets it regroup, distribute and contract.

Multiplied out, such an expression is a sum of terms. No order of it errs by more than its roundings times
the sum of the terms' magnitudes, however much of that sum cancels.
"""

from typing import NamedTuple


class Expansion(NamedTuple):
    #: The range of the value, if no step rounded.
    low: float
    high: float
    #: The sum of the terms' magnitudes.
    magnitude: float
    #: No partial result is larger. It is at least 1.
    peak: float
    #: A power of two that divides every term, or 0 if one is not exact.
    grain: float
    #: 1 or -1 if all terms have that sign, and otherwise 0.
    sign: int
    terms: int
    #: The relative errors of the roundings that one term can go through, added up.
    roundoff: float


_new = tuple.__new__


def leaf(low: float, high: float) -> Expansion:
    """Of a finite float that is not a sum or a product, or whose steps are not open to regrouping."""
    magnitude, grain = high if high > -low else -low, 0.0
    if low == high:
        numerator, denominator = low.as_integer_ratio()
        grain = (numerator & -numerator) / denominator
    sign = 1 if low >= 0 else -1 if high <= 0 else 0
    return _new(Expansion, (low, high, magnitude, magnitude if magnitude > 1 else 1.0, grain, sign, 1, 0.0))


def sum_of(a: Expansion, b: Expansion, epsilon: float) -> Expansion:
    """`epsilon` is the relative error of one rounding."""
    a_low, a_high, a_magnitude, a_peak, a_grain, a_sign, a_terms, a_roundoff = a
    b_low, b_high, b_magnitude, b_peak, b_grain, b_sign, b_terms, b_roundoff = b
    magnitude = a_magnitude + b_magnitude
    fields = (
        *(a_low + b_low, a_high + b_high, magnitude, max(a_peak, b_peak, magnitude)),
        a_grain if a_grain < b_grain else b_grain,
        a_sign if a_sign == b_sign else 0,
        a_terms + b_terms,
        max(a_roundoff, b_roundoff) + epsilon * min(a_terms, b_terms),
    )
    return _new(Expansion, fields)


def product_of(a: Expansion, b: Expansion, epsilon: float) -> Expansion:
    a_low, a_high, a_magnitude, a_peak, a_grain, a_sign, a_terms, a_roundoff = a
    b_low, b_high, b_magnitude, b_peak, b_grain, b_sign, b_terms, b_roundoff = b
    corners = (a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high)
    fields = (
        *(min(corners), max(corners), a_magnitude * b_magnitude, a_peak * b_peak),
        *(a_grain * b_grain, a_sign * b_sign, a_terms * b_terms),
        a_roundoff + b_roundoff + epsilon * (1 + (a_terms - 1) * (b_terms - 1)),
    )
    return _new(Expansion, fields)


def negated(a: Expansion) -> Expansion:
    low, high, magnitude, peak, grain, sign, terms, roundoff = a
    return _new(Expansion, (-high, -low, magnitude, peak, grain, -sign, terms, roundoff))


def any_of(options: list[Expansion], low: float, high: float) -> Expansion:
    """Of a value in that range which is one of these. A driver may move later steps into each of them."""
    _, _, magnitudes, peaks, _, _, terms, roundoffs = zip(*options, strict=True)
    sign = options[0].sign if all(option.sign == options[0].sign for option in options) else 0
    return Expansion(low, high, max(magnitudes), max(peaks), 0.0, sign, max(terms), max(roundoffs))
