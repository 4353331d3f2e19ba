"""Float arithmetic with the errors that Vulkan allows, as intervals."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fuzzcore.interpreter.values import Approx, Cause, Doubt, Unknown, Value, between, doubt_in, typical


class Format(NamedTuple):
    #: With the leading one.
    bits: int
    least_normal: float
    largest: float

    def ulp(self, number: float) -> float:
        return math.ldexp(1.0, math.frexp(max(abs(number), self.least_normal))[1] - self.bits)

    def nearest(self, number: float) -> float:
        if not number or not math.isfinite(number) or self.bits == 53:
            return number
        unit = self.ulp(number)
        rounded = math.copysign(round(number / unit) * unit, number)
        return rounded if abs(rounded) <= self.largest else math.copysign(math.inf, number)

    def outward(self, low: float, high: float) -> tuple[float, float]:
        """Rounding may go either way, and a denormal may be flushed."""
        down, up = self.ulp(low), self.ulp(high)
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
NOT_FINITE = "an infinity or a NaN, which a driver may assume away"


def _attempt(function: Callable[..., float], *numbers: float) -> float:
    try:
        return float(function(*numbers))
    except OverflowError:
        return math.inf
    except ValueError:
        return math.nan


def _quotient(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


class Arithmetic:
    """For the floats of one width, at one instruction."""

    def __init__(self, width: int, doubt: Callable[[Cause, str], Doubt], is_relaxed: bool = False) -> None:
        """If it `is_relaxed`, each step inside an instruction may have 16 bits, in range and in precision."""
        self.format, self._doubt = FORMATS[width], doubt
        #: The width whose precisions hold.
        self.width = 16 if is_relaxed and width == 32 else width
        self._promised = _PROMISED[width] if self.width == width else _RELAXED
        self._split = 2.0 ** (53 - self._promised.bits) + 1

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
        if doubt := doubt_in(operands):
            return Unknown(self.format.nearest(exact), doubt)
        spans = [self.span(x) for x in operands]
        corners = [_attempt(function, *corner) for corner in itertools.product(*map(dict.fromkeys, spans))]
        if not all(map(math.isfinite, itertools.chain(corners, *spans))):
            return self.varying(exact, NOT_FINITE)
        return self.result(exact, min(exact, *corners), max(exact, *corners), ulps, error)

    def _is_exact(self, number: float) -> bool:
        """Whether it has few enough bits, and is normal."""
        big = number * self._split
        return big - (big - number) == number and (
            not number or self._promised.least_normal <= abs(number) <= self._promised.largest
        )

    def add(self, a: Value, b: Value) -> Value:
        if a.__class__ is float is b.__class__:
            total = a + b
            if total - a != b or total - b != a:
                return self.monotone(float.__add__, a, b, ulps=0.5)
            if self._is_exact(total):
                return total
        return self.monotone(float.__add__, a, b)

    def negate(self, a: Value) -> Value:
        if a.__class__ is Approx:
            return Approx(-a.typical, -a.high, -a.low)
        return Unknown(-a.typical, a.doubt) if a.__class__ is Unknown else -a

    def subtract(self, a: Value, b: Value) -> Value:
        return self.add(a, self.negate(b))

    def multiply(self, a: Value, b: Value) -> Value:
        if a.__class__ is float is b.__class__ and self._is_exact(a * b):
            if min(abs(a), abs(b)) >= self._promised.least_normal or not a * b:
                return a * b
        if a is b:
            a = b = self.absolute(a)
        return self.monotone(float.__mul__, a, b)

    def divide(self, a: Value, b: Value) -> Value:
        if b.__class__ is not Unknown and a.__class__ is not Unknown:
            low, high = self.span(b)
            if low <= 0 <= high or max(-low, high) > 1 / self._promised.least_normal:
                return self.varying(
                    _quotient(typical(a), typical(b)), "a divisor that may be zero, or is huge"
                )
        return self.monotone(_quotient, a, b, ulps=0 if a == 0 else 2.5)

    def absolute(self, a: Value) -> Value:
        if a.__class__ is Approx and a.low < 0 < a.high:
            return Approx(abs(a.typical), 0.0, max(-a.low, a.high))
        return self.negate(a) if math.copysign(1, typical(a)) < 0 or self._is_negative(a) else a

    @staticmethod
    def _is_negative(a: Value) -> bool:
        return a.__class__ is Approx and a.low < 0

    def minimum(self, a: Value, b: Value) -> Value:
        return self.monotone(lambda x, y: y if y < x or math.isnan(x) else x, a, b)

    def maximum(self, a: Value, b: Value) -> Value:
        return self.monotone(lambda x, y: y if y > x or math.isnan(x) else x, a, b)

    def total(self, terms: Sequence[Value]) -> Value:
        """In any order."""
        found = terms[0]
        for term in terms[1:]:
            found = self.add(found, term)
        if found.__class__ is Unknown or len(terms) < 3:
            return found
        most = sum(abs(typical(term)) for term in terms)
        if most > self._promised.largest:
            return self.varying(found, NOT_FINITE)
        unit = self._promised.ulp(most)
        # One order may be exact by cancelling early. All are, if no term has a bit below the largest sum's.
        if found.__class__ is float and not any(typical(term) % unit for term in terms):
            return found
        return self.result(typical(found), *self.span(found), error=len(terms) * unit)

    def dot(self, a: Sequence[Value], b: Sequence[Value]) -> Value:
        return self.total([self.multiply(x, y) for x, y in zip(a, b, strict=True)])


def relaxed(x: Value, doubt: Doubt) -> Value:
    """`RelaxedPrecision` lets a driver keep a float in 16 bits."""
    if x.__class__ is Unknown:
        return x
    low, high = (x.low, x.high) if x.__class__ is Approx else (x, x)
    if not -(2.0**14) <= low <= high <= 2.0**14:
        return Unknown(typical(x), doubt)
    return between(typical(x), *FORMATS[16].outward(low, high))
