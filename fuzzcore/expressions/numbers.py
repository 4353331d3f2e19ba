"""Draws the numbers that compilers' rules single out: edges, masks, and kin of those drawn just before."""

import functools
import math
from collections.abc import Mapping

from fuzzcore.expressions.types import Draw, filled
from fuzzcore.interpreter.floats import FORMATS
from fuzzcore.interpreter.values import Value, signed
from fuzzcore.rng import Rng
from fuzzcore.spirv.types import Type

_SMALL = (0, 0, 0, 1, 1, 1, -1, -1, 2, 2, -2, 3, 4, 5, 7, -3, -4)
_COUNTS = (7, 8, 15, 16, 24, 31, 32, 33, 48, 56, 63, 64)
_PLAIN_FLOATS = (0.0, 0.0, 1.0, 1.0, 1.0, -1.0, -1.0, 2.0, 2.0, -2.0, 0.5, -0.5, 3.0, 4.0, 0.25, -0.0)
#: Around the ends of the integer types, and where a float stops holding fractions.
_EDGE_FLOATS = (
    *(127.0, 128.0, 255.0, 256.0, 1023.5, 2047.0, 2048.0, 32767.0, 32768.0, 65504.0, 65535.0, 65536.0),
    *(2.0**22 + 0.5, 2.0**23 - 0.5, 2.0**23 + 1, 2.0**24 - 1, 2.0**31 - 128, 2.0**31, 2.0**32 - 256, 2.0**32),
    *(2.0**52, 2.0**63, 2.0**64 - 2.0**40, 0.5 - 2.0**-25, 1 - 2.0**-24, 1 + 2.0**-23, 2.0**-14),
)
_ROUGH_FLOATS = (0.1, 0.3, 1 / 3, math.pi, math.e, 1 / 255, 1e-3, 1e4 / 7)
_REMEMBERED = 4
#: How many different values a column is drawn from. Each pair of floats costs a computation of its bounds.
_INTEGERS_IN_A_COLUMN, _FLOATS_IN_A_COLUMN = 20, 9


@functools.cache
def edges(scalar: Type) -> tuple[Value, ...]:
    """The sixteen values that most rules and most bugs are about, the likeliest first. A boolean has two."""
    if scalar.is_bool:
        return False, True
    if scalar.is_float:
        return 0.0, 1.0, -1.0, 1.5, -0.5, 3.0, 0.5, 2.0, -2.0, 2.5, -1.5, 0.25, -7.0, 100.0, 255.0, 1023.5
    width, top = scalar.width, 1 << scalar.width - 1
    half = (1 << width // 2) - 1
    numbers = (0, 1, -1, top, top - 1, 6, 2, -2, 3, -7, top + 1, top - 2, width - 1, width, half, top >> 1)
    return tuple(number % (2 * top) for number in numbers)


class Numbers:
    """An integer is its unsigned bits, as in the interpreter."""

    def __init__(self, rng: Rng, rates: Mapping[str, int]) -> None:
        """`rates` has the percentages of the features `values.*`."""
        self.rng = rng
        self._kin, self._small, self._random, self._rough, self._ends, self._edges = (
            rates.get(f"values.{name}", 0)
            for name in ("related", "small", "random", "rough", "extreme", "edges")
        )
        self._integers: list[int] = [1]
        self._floats: list[float] = [1.0]
        self._pivots: dict[object, Value] = {}

    def any(self, type_: Type) -> Value:
        if type_.is_bool:
            return self.rng.coin()
        value = self._integer(type_.width) if type_.is_int else self._float(type_.width)
        self.remember(type_, value)
        return value

    def column(self, type_: Type, draw: Draw | None, rows: int) -> list[Value]:
        """A long one repeats a few values, so that two columns hold many of their pairs."""
        rng = self.rng
        count = max(3, _FLOATS_IN_A_COLUMN - type_.size) if type_.has_floats else _INTEGERS_IN_A_COLUMN
        if rows <= count:
            return [filled(type_, draw or self.any) for _ in range(rows)]

        def edge_or_any(scalar: Type) -> Value:
            return rng.choice(edges(scalar)) if rng.percent(self._edges) else self.any(scalar)

        return rng.choices([filled(type_, draw or edge_or_any) for _ in range(count)], rows)

    def remember(self, type_: Type, value: Value) -> None:
        """Makes it likely that the next numbers are its kin."""
        if value.__class__ is int:
            self._integers = [signed(value, type_.width), *self._integers[: _REMEMBERED - 1]]
        elif isinstance(value, float):
            self._floats = [value, *self._floats[: _REMEMBERED - 1]]

    def pivot(self, key: object, offer: Value) -> Value:
        """The first offer since `forget_pivots`. Operands that constrain each other keep to its sides."""
        return self._pivots.setdefault(key, offer)

    def forget_pivots(self) -> None:
        self._pivots.clear()

    def up_to(self, most: int) -> int:
        """From 0, and often at an end or on a byte's edge."""
        rng = self.rng
        if rng.coin():
            return rng.between(0, most)
        near = rng.choice((0, 1, most, most - 1, 8, 16, 24, 32, (most + 1) // 2, self._integers[0]))
        return near if 0 <= near <= most else most

    def _integer(self, width: int) -> int:
        rng, mask = self.rng, (1 << width) - 1
        if self._ends and rng.percent(self._ends):
            return rng.choice((1 << width - 1, 1 << width - 1, mask >> 1, mask, 1, 2, mask - 1))
        if rng.percent(self._kin):
            n = rng.choice(self._integers)
            return rng.choice((n, n, n, -n, ~n, n + 1, n - 1, 2 * n, n >> 1, width - n, n & -n)) & mask
        if rng.percent(self._small):
            return rng.choice(_SMALL) & mask
        if rng.percent(self._random):
            return rng.bits(width if rng.percent(70) else rng.between(1, width))
        top, bit = 1 << width - 1, 1 << self.up_to(width - 1)
        narrower = 1 << rng.choice((7, 8, 15, 16, 23, 24, 31, 32))
        edges = (top, top, top - 1, top + 1, bit, bit, bit - 1, -bit, ~bit, bit + 1, rng.choice(_COUNTS))
        fields = (
            narrower,
            narrower - 1,
            narrower - 1,
            -narrower,
            (narrower - 1) * bit,
            mask // 3,
            mask // 255,
        )
        return rng.choice(edges + fields) & mask

    def _float(self, width: int) -> float:
        """Finite, and not denormal. A double is one that a single holds, since it need be no more precise."""
        rng, format_ = self.rng, FORMATS[min(width, 32)]
        if rng.percent(self._kin):
            x = rng.choice(self._floats)
            value = rng.choice((x, x, x, -x, 2 * x, x / 2, x + 1, 1 - x))
        elif rng.percent(self._small):
            value = rng.choice(_PLAIN_FLOATS)
        elif rng.percent(self._rough):
            any_size = math.ldexp(rng.between(1, 1 << 24), rng.between(-50, 20))
            value = rng.choice((rng.choice(_EDGE_FLOATS), rng.choice(_ROUGH_FLOATS), any_size))
            value = -value if rng.percent(30) else value
        else:
            value = rng.between(-24, 24) / rng.choice((1, 1, 2, 4, 8))
        value = format_.nearest(value)
        return value if not value or format_.least_normal <= abs(value) <= format_.largest else 1.0
