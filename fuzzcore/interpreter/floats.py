"""Float arithmetic with the errors that Vulkan allows, as intervals."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fuzzcore.interpreter.expansions import Expansion, leaf, negated, product_of, sum_of
from fuzzcore.interpreter.values import (
    Approx,
    Cause,
    Doubt,
    Unknown,
    Value,
    between,
    doubt_in,
    expansion_of,
    one_of,
    sealed,
    typical,
)


class Format(NamedTuple):
    #: With the leading one.
    bits: int
    least_normal: float
    largest: float

    def ulp(self, number: float) -> float:
        bits, least, _ = self
        return math.ldexp(1.0, math.frexp(least if -least < number < least else number)[1] - bits)

    def nearest(self, number: float) -> float:
        if not number or not math.isfinite(number) or self.bits == 53:
            return number
        unit = self.ulp(number)
        rounded = math.copysign(round(number / unit) * unit, number)
        return rounded if abs(rounded) <= self.largest else math.copysign(math.inf, number)

    def outward(self, low: float, high: float) -> tuple[float, float]:
        """Rounding may go either way, and a denormal may be flushed."""
        down = self.ulp(low)
        up = down if high == low else self.ulp(high)
        low, high = low // down * down, -(-high // up) * up
        return 0.0 if 0 < low < self.least_normal else low, 0.0 if 0 < -high < self.least_normal else high


FORMATS = {
    16: Format(11, 2.0**-14, 65504.0),
    32: Format(24, 2.0**-126, 3.4028234663852886e38),
    64: Format(53, 2.0**-1022, 1.7976931348623157e308),
}
#: A double need be no more precise than a single.
_PROMISED = FORMATS | {64: FORMATS[64]._replace(bits=24)}
_RELAXED = FORMATS[16]._replace(largest=2.0**14)
#: A driver is taken to multiply out, or to regroup, no more terms than this at once.
_MOST_TERMS = 64
#: The roundings of a division, which may be a reciprocal of 2.5 ULP and then a product.
_DIVISION = 3.5
NOT_FINITE = "an infinity or a NaN, which a driver may assume away"


def _attempt(function: Callable[..., float], *numbers: float) -> float:
    try:
        return float(function(*numbers))
    except OverflowError:
        return math.inf
    except ValueError:
        return math.nan


def quotient(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _is_lossy(a: float, b: float) -> bool:
    """Whether even a double cannot hold their sum."""
    total = a + b
    return total - a != b or total - b != a


class Arithmetic:
    """For the floats of one width, at one instruction."""

    def __init__(self, width: int, doubt: Callable[[Cause, str], Doubt], is_relaxed: bool = False) -> None:
        """If it `is_relaxed`, each step inside an instruction may have 16 bits, in range and in precision."""
        self.format, self._doubt = FORMATS[width], doubt
        #: The width whose precisions hold.
        self.width = 16 if is_relaxed and width == 32 else width
        self._promised = _PROMISED[width] if self.width == width else _RELAXED
        self._epsilon = 2.0 ** (1 - self._promised.bits)

    def varying(self, value: Value, text: str) -> Unknown:
        return Unknown(self.format.nearest(typical(value)), self._doubt(Cause.VARIES, text))

    def undefined(self, value: Value, text: str) -> Unknown:
        return Unknown(self.format.nearest(typical(value)), self._doubt(Cause.UNDEFINED, text))

    def span(self, x: Value) -> tuple[float, float]:
        """Of an operand that is not `Unknown`."""
        low, high = (x.low, x.high) if x.__class__ is Approx else (x, x)
        least = self._promised.least_normal
        return 0.0 if 0 < low < least else low, 0.0 if 0 < -high < least else high

    def result(self, exact: float, low: float, high: float, ulps: float = 0, error: float = 0) -> Value:
        """From the infinitely precise result and its range, and how far off it may be."""
        promised = self._promised
        if ulps or error:
            low, high = low - ulps * promised.ulp(low) - error, high + ulps * promised.ulp(high) + error
        if not -promised.largest <= low <= exact <= high <= promised.largest:
            return self.varying(exact, NOT_FINITE)
        return between(self.format.nearest(exact), *promised.outward(low, high))

    def monotone(
        self, function: Callable[..., float], *operands: Value, ulps: float = 0, error: float = 0
    ) -> Value:
        """For a function that has its extremes at the ends of its operands' ranges."""
        exact = _attempt(function, *map(typical, operands))
        least = self._promised.least_normal
        if all(x.__class__ is float and (least <= abs(x) < math.inf or not x) for x in operands):
            return (
                self.result(exact, exact, exact, ulps, error)
                if math.isfinite(exact)
                else self.varying(exact, NOT_FINITE)
            )
        if doubt := doubt_in(operands):
            return Unknown(self.format.nearest(exact), doubt)
        spans = [self.span(x) for x in operands]
        corners = [_attempt(function, *corner) for corner in itertools.product(*map(dict.fromkeys, spans))]
        if not all(map(math.isfinite, itertools.chain(corners, *spans))):
            return self.varying(exact, NOT_FINITE)
        return self.result(exact, min(exact, *corners), max(exact, *corners), ulps, error)

    def _expansion(self, x: Value) -> Expansion | None:
        """None for a value that has no bounds."""
        if found := expansion_of(x):
            return found
        if x.__class__ is Unknown or (x.__class__ is float and not math.isfinite(x)):
            return None
        return leaf(*self.span(x))

    def _error(self, whole: Expansion) -> tuple[float, float]:
        """How far below and above its range some order of the steps may come out."""
        low, high, magnitude, peak, grain, sign, terms, roundoff = whole
        # A partial result may be flushed before the largest factors have scaled it up.
        flushed = self._promised.least_normal * peak
        # A partial sum is at most that of all the terms of one sign.
        most = (magnitude + max(-low, high)) / 2
        if flushed <= grain and most * self._epsilon <= 2 * grain:
            return 0.0, 0.0
        flushed *= terms if terms > 1 or min(abs(low), abs(high)) < flushed else 0
        roundoff *= 1 + roundoff
        if sign > 0:
            return min(low, low * roundoff + flushed), high * roundoff
        if sign < 0:
            return -low * roundoff, min(-high, flushed - high * roundoff)
        return magnitude * roundoff + flushed, magnitude * roundoff + flushed

    def _rounded(self, usual: float, whole: Expansion, is_one_step: bool) -> Value:
        """The value of a sum or a product. One step alone is correctly rounded."""
        promised, (low, high, _, peak, *_) = self._promised, whole
        if not is_one_step:
            below, above = self._error(whole) if peak <= promised.largest else (math.inf, math.inf)
            low, high = low - below, high + above
        if not -promised.largest <= low <= high <= promised.largest:
            return self.varying(usual, NOT_FINITE)
        low, high = promised.outward(low, high)
        usual = usual if low == high == usual else self.format.nearest(usual)
        return between(
            usual, low, high, expansion=whole if whole.roundoff and whole.terms <= _MOST_TERMS else None
        )

    def _zero(self, usual: float, peak: float) -> Value:
        """A product with a zero. The other factors may be taken first, and infinity times zero is a NaN."""
        if peak > self._promised.largest:
            return self.varying(usual, NOT_FINITE)
        return between(
            usual, usual, usual, expansion=leaf(0.0, 0.0)._replace(peak=peak) if peak > 1 else None
        )

    def add(self, a: Value, b: Value) -> Value:
        x, y = self._expansion(a), self._expansion(b)
        if x is None or y is None:
            return self.monotone(float.__add__, a, b)
        usual = typical(a) + typical(b)
        if not (x.magnitude or y.magnitude) and min(x.peak, y.peak) > 1:
            return self._zero(usual, x.peak + y.peak)
        if not (x.magnitude and y.magnitude):
            kept, whole = (a, x) if x.magnitude else (b, y)
            return kept if whole.roundoff else self._rounded(usual, whole, True)
        whole, is_one_step = sum_of(x, y, self._epsilon), not (x.roundoff or y.roundoff)
        if is_one_step and (_is_lossy(x.low, y.low) or _is_lossy(x.high, y.high)):
            low, high = math.nextafter(whole.low, -math.inf), math.nextafter(whole.high, math.inf)
            whole = whole._replace(low=low, high=high)
        return self._rounded(usual, whole, is_one_step)

    def negate(self, a: Value) -> Value:
        if a.__class__ is Unknown:
            return Unknown(-a.typical, a.doubt)
        (low, high), expansion = self.span(a), expansion_of(a)
        if not math.isfinite(low):
            return -a
        return between(-typical(a), -high, -low, expansion=expansion and negated(expansion))

    def subtract(self, a: Value, b: Value) -> Value:
        return self.add(a, self.negate(b))

    def multiply(self, a: Value, b: Value) -> Value:
        if a is b:
            a = b = self.absolute(a)
        x, y = self._expansion(a), self._expansion(b)
        if x is None or y is None:
            return self.monotone(float.__mul__, a, b)
        if not (x.magnitude and y.magnitude):
            return self._zero(typical(a) * typical(b), x.peak * y.peak)
        for factor, other in ((a, b), (b, a)):
            if factor.__class__ is float and abs(factor) == 1:
                return self.add(other if factor > 0 else self.negate(other), 0.0)
        if x.terms * y.terms > _MOST_TERMS:
            x, y = leaf(*self.span(a)), leaf(*self.span(b))
        whole = product_of(x, y, self._epsilon)
        # The product of two doubles has been rounded once already.
        is_one_step = not (x.roundoff or y.roundoff) and self.width < 64
        return self._rounded(typical(a) * typical(b), whole, is_one_step)

    def divide(self, a: Value, b: Value) -> Value:
        x, usual = self._expansion(a), quotient(typical(a), typical(b))
        if a.__class__ is not Unknown and b.__class__ is not Unknown:
            low, high = self.span(b)
            if low <= 0 <= high or max(-low, high) > 1 / self._promised.least_normal:
                return self.varying(usual, "a divisor that may be zero, or is huge")
            if x and x.magnitude and math.isfinite(low):
                reciprocal = leaf(1 / high, 1 / low)._replace(grain=0.0)
                return self._rounded(usual, product_of(x, reciprocal, _DIVISION * self._epsilon), False)
        return self.monotone(quotient, a, b)

    def absolute(self, a: Value) -> Value:
        if a.__class__ is Unknown or not math.isfinite(typical(a)):
            return Unknown(abs(a.typical), a.doubt) if a.__class__ is Unknown else abs(a)
        (low, high), usual, expansion = self.span(a), typical(a), expansion_of(a)
        if not low < 0 < high:
            return (
                self.negate(a) if low < 0 else between(abs(usual), abs(low), abs(high), expansion=expansion)
            )
        if expansion:
            sign, greatest = int(expansion.terms == 1), max(-expansion.low, expansion.high)
            expansion = expansion._replace(low=0.0, high=greatest, sign=sign)
        return Approx(abs(usual), 0.0, max(-low, high), expansion)

    def minimum(self, a: Value, b: Value) -> Value:
        return self._picked(self.monotone(lambda x, y: y if y < x or math.isnan(x) else x, a, b), a, b)

    def maximum(self, a: Value, b: Value) -> Value:
        return self._picked(self.monotone(lambda x, y: y if y > x or math.isnan(x) else x, a, b), a, b)

    def _picked(self, found: Value, a: Value, b: Value) -> Value:
        """`found` is one of the two. Later steps may be regrouped with those of the one that it is."""
        if found.__class__ is Unknown or not (expansion_of(a) or expansion_of(b)):
            return found
        low, high = self.span(found)
        options = [x for x in (a, b) if self.span(x)[0] <= high and low <= self.span(x)[1]]
        for option in options:
            if self.span(option) == (low, high) and (
                len(options) == 1 or (low == high and expansion_of(option))
            ):
                return option
        return one_of(options, float(typical(found)), low, high)

    def compared(self, a: Value, b: Value) -> tuple[float, float]:
        """The range of `a - b` as a comparison of finite floats sees it. Terms may change sides."""
        (a_low, a_high), (b_low, b_high) = self.span(a), self.span(b)
        low, high = a_low - b_high, a_high - b_low
        if expansion_of(a) or expansion_of(b):
            x, y = self._expansion(a), self._expansion(b)
            # Of three terms that cancel exactly, any two make the third.
            if x and y and x.magnitude and y.magnitude and x.terms + y.terms > 2 + (low == high == 0):
                whole = sum_of(x, negated(y), self._epsilon)
                below, above = self._error(whole)
                return min(low, whole.low - below), max(high, whole.high + above)
        return low, high

    def total(self, terms: Sequence[Value]) -> Value:
        """In any order."""
        found = functools.reduce(self.add, terms)
        if len(terms) <= _MOST_TERMS or found.__class__ is Unknown:
            return found
        parts = filter(None, map(self._expansion, sealed(tuple(terms))))
        nonzero = [part for part in parts if part.magnitude] or [leaf(0.0, 0.0)]
        whole = functools.reduce(lambda x, y: sum_of(x, y, self._epsilon), nonzero)
        return self._rounded(typical(found), whole, False)

    def dot(self, a: Sequence[Value], b: Sequence[Value]) -> Value:
        return self.total([self.multiply(x, y) for x, y in zip(a, b, strict=True)])


def relaxed(x: Value, doubt: Doubt) -> Value:
    """`RelaxedPrecision` lets a driver keep a float in 16 bits. Later steps do not win back what is lost."""
    if x.__class__ is Unknown:
        return x
    low, high = (x.low, x.high) if x.__class__ is Approx else (x, x)
    if not -(2.0**14) <= low <= high <= 2.0**14:
        return Unknown(typical(x), doubt)
    cut = FORMATS[16].outward(low, high)
    return x if cut == (low, low) == (high, high) else one_of((x,), float(typical(x)), *cut)
