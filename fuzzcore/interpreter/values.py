"""Values, and what is in doubt about them.

A scalar is a bool, an integer's unsigned bits, a float, which may be an `Exact`, an `Approx` or an `Unknown`.
A composite is a tuple.
Every scalar has a *typical* value, which a driver that rounds to nearest gives, so a run can always go on.
"""

import enum
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from fuzzcore.interpreter.expansions import Expansion, any_of, leaf

Value = Any


class Cause(enum.IntEnum):
    """In rising order of gravity."""

    #: One of a few lawful outcomes, which another run can try in turn.
    CHOICE = 0
    #: Correct drivers may differ, and we know no bound.
    VARIES = 1
    UNMODELLED = 2
    UNDEFINED = 3


class Doubt(NamedTuple):
    cause: Cause
    text: str
    #: The instruction, in words.
    where: str = ""
    #: Which of a run's choices it is.
    choice: int = 0

    def __str__(self) -> str:
        return f"{self.text}, at {self.where}" if self.where else self.text


class StoppedError(Exception):
    """The run has no outcome: its behaviour is undefined, or not modelled."""

    def __init__(self, doubt: Doubt) -> None:
        super().__init__(str(doubt))
        self.doubt = doubt


class Exact(float):
    """A sum or a product that has one lawful value, though a longer one that it is a part of may not."""

    __slots__ = ("expansion",)
    expansion: Expansion


class Approx:
    """A finite float that may lawfully be anything from `low` to `high`."""

    __slots__ = ("expansion", "high", "low", "typical")

    def __init__(self, typical: float, low: float, high: float, expansion: Expansion | None = None) -> None:
        self.typical, self.low, self.high, self.expansion = typical, low, high, expansion

    def __repr__(self) -> str:
        return f"{self.typical} [{self.low}, {self.high}]"


class Unknown:
    __slots__ = ("bounds", "doubt", "parts", "source", "typical")

    def __init__(
        self, typical: Any, doubt: Doubt, bounds: tuple[int, int] | None = None, source: Value = None
    ) -> None:
        self.typical, self.doubt = typical, doubt
        #: The least and the greatest, for an integer that has them. Below zero, they wrap round.
        self.bounds = bounds
        #: The float whose bits these are.
        self.source = source
        #: The equal parts of a packed integer, lowest first, each with its own bounds.
        self.parts: Sequence[Value] = ()

    def __repr__(self) -> str:
        return f"{self.typical} ({self.doubt})"


def typical(scalar: Value) -> Value:
    return scalar.typical if scalar.__class__ is Approx or scalar.__class__ is Unknown else scalar


def bounds(scalar: Value) -> tuple[Value, Value]:
    """Of a scalar that is known, or has bounds."""
    if scalar.__class__ is Approx:
        return scalar.low, scalar.high
    return (scalar.__class__ is Unknown and scalar.bounds) or (scalar, scalar)


def between(value: float, low: float, high: float, *, expansion: Expansion | None = None) -> Value:
    if not low == high == value:
        return Approx(value, low if low < value else value, high if high > value else value, expansion)
    if expansion is None:
        return value
    exact = Exact(value)
    exact.expansion = expansion
    return exact


def expansion_of(scalar: Value) -> Expansion | None:
    return scalar.expansion if scalar.__class__ is Approx or scalar.__class__ is Exact else None


def sealed(value: Value) -> Value:
    """The same value, with the steps that made it no longer open to regrouping with later ones."""
    if value.__class__ is tuple:
        return tuple(map(sealed, value))
    if value.__class__ is Approx and value.expansion:
        return Approx(value.typical, value.low, value.high)
    return float(value) if value.__class__ is Exact else value


def one_of(options: Sequence[Value], value: float, low: float, high: float) -> Value:
    """A float in that range, which is one of these finite floats."""
    if not any(map(expansion_of, options)):
        return between(value, low, high)
    expansions = [expansion_of(option) or leaf(*bounds(option)) for option in options]
    return between(value, low, high, expansion=any_of(expansions, low, high))


def scalars(value: Value) -> Iterator[Value]:
    if value.__class__ is tuple:
        for part in value:
            yield from scalars(part)
    else:
        yield value


def gravest(doubts: Iterable[Doubt]) -> Doubt | None:
    """Among choices, the earliest."""
    return max(doubts, key=lambda doubt: (doubt.cause, -doubt.choice), default=None)


def doubt_in(values: Iterable[Value]) -> Doubt | None:
    found = [scalar.doubt for scalar in values if scalar.__class__ is Unknown]
    return gravest(found) if found else None


def tainted(value: Value, doubt: Doubt | None) -> Value:
    if doubt is None:
        return value
    if value.__class__ is tuple:
        return tuple(tainted(part, doubt) for part in value)
    if value.__class__ is Unknown and value.doubt.cause >= doubt.cause and not value.bounds:
        return Unknown(value.typical, value.doubt)
    return Unknown(typical(value), doubt)


def is_same(one: Value, other: Value) -> bool:
    """Whether two values are surely equal."""
    if one.__class__ is tuple:
        return all(map(is_same, one, other))
    return one is other or bool(one == other)


def joined(options: Sequence[Value], doubt: Doubt) -> Value:
    """A value that may be any of these. The first is the typical one."""
    first = options[0]
    if first.__class__ is tuple:
        return tuple(joined(parts, doubt) for parts in zip(*options, strict=True))
    if all(is_same(first, option) for option in options):
        return first
    value = typical(first)
    if unbounded := doubt_in(o for o in options if o.__class__ is Unknown and not o.bounds):
        return Unknown(value, unbounded)
    ends = [end for option in options for end in bounds(option)]
    if value.__class__ is int:
        return Unknown(value, doubt, (min(ends), max(ends)))
    if isinstance(value, float) and all(map(math.isfinite, ends)):
        return one_of(options, value, min(ends), max(ends))
    return Unknown(value, doubt)


def signed(bits: int, width: int) -> int:
    return bits - (1 << width) if bits >> (width - 1) else bits
