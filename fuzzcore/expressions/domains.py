"""The values for which an operand keeps its operation well defined.

A domain only makes success likely. The interpreter has the last word on each application.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from fuzzcore.expressions.numbers import Numbers
from fuzzcore.expressions.signatures import Signature
from fuzzcore.interpreter.floats import FORMATS
from fuzzcore.interpreter.values import Value, signed, typical
from fuzzcore.spirv.types import Type


class Guard(NamedTuple):
    """An operation with a constant that brings any value into the domain."""

    operation: str
    constant: int
    #: If the operation that is guarded is defined for this result, it is for all.
    worst: int


class Domain(NamedTuple):
    draw: Callable[[Numbers, Type, Signature], Value]
    guard: Callable[[Type, Signature], Guard] | None = None
    #: What the interpreter cannot tell from one application.
    accepts: Callable[[Value], bool] | None = None
    #: Whether the operand counts bits or components, so that its sign says nothing of the operation's.
    is_count: bool = False
    #: Whether a value outside it makes the behaviour undefined, and not only the result.
    is_fatal: bool = False
    #: Whether it is drawn to suit another operand, so that no other application can share its values.
    is_paired: bool = False


def _ones(type_: Type) -> int:
    return (1 << type_.width) - 1


def at_most(most: int) -> Guard:
    return Guard("UMin" if most & most + 1 else "BitwiseAnd", most, most)


def _is_exact(value: Value) -> bool:
    return isinstance(value, float) or value.__class__ is int


def _below(limit: Callable[[Signature], int]) -> Domain:
    return Domain(lambda n, _, s: n.up_to(limit(s) - 1), lambda _, s: at_most(limit(s) - 1), is_count=True)


def index_below(count: int) -> Domain:
    return _below(lambda _: count)


SHIFT_COUNT = _below(lambda signature: signature.result.scalar.width)
COMPONENT = _below(lambda signature: signature.operands[0].count)._replace(is_fatal=True)
DIVISOR = Domain(lambda n, t, _: n.any(t) or 3, lambda t, _: Guard("BitwiseOr", 1, _ones(t)), is_fatal=True)
NOT_NEGATIVE = Domain(lambda n, t, _: n.any(t) & _ones(t) >> 1, lambda t, _: at_most(_ones(t) >> 1))
POSITIVE = Domain(lambda n, t, _: n.any(t) & _ones(t) >> 1 or 4, is_fatal=True)
FIELD_OFFSET, FIELD_COUNT = (
    Domain(draw, lambda *_: at_most(15), is_count=True, is_paired=True)
    for draw in (
        lambda n, *_: min(n.up_to(32), n.pivot("field", n.up_to(32))),
        lambda n, *_: n.up_to(32 - n.pivot("field", n.up_to(32))),
    )
)
EXPONENT = Domain(lambda n, t, _: n.rng.between(*n.rng.choice(((-6, 6), (-6, 6), (-127, 127)))) & _ones(t))


def _small_factor(numbers: Numbers, type_: Type, signature: Signature) -> int:
    """Four products of these add up with no overflow."""
    bits = (signature.result.width - 3) // 2
    if signature.literals:
        return int(numbers.any(type_)) & 0x01010101 * ((1 << min(bits, 8)) - 1)
    value = int(numbers.any(type_))
    if bits >= type_.width:
        return value
    return signed(value & (1 << bits) - 1, bits) & _ones(type_) if type_.signed else value & (1 << bits) - 1


SMALL_FACTOR = Domain(_small_factor)


def _float_bits(numbers: Numbers, type_: Type, _: Signature) -> int:
    """Whichever bytes hold an exponent, the float is normal."""
    rng = numbers.rng
    data = bytes(rng.between(0x38, 0x47) | rng.below(2) << 7 for _ in range(type_.width // 8))
    return int.from_bytes(data, "little")


FLOAT_BITS = Domain(_float_bits)
#: A driver may give a zero either sign, so its bits are not known.
NOT_ZERO = Domain(lambda n, t, _: n.any(t) or 1.5, accepts=lambda x: typical(x) != 0)


def of_bitcast(signature: Signature) -> tuple[Domain | None]:
    return (
        NOT_ZERO if signature.operands[0].has_floats else FLOAT_BITS if signature.result.has_floats else None,
    )


def _half(numbers: Numbers, type_: Type, _: Signature) -> float:
    value = FORMATS[16].nearest(numbers.any(type_))
    return value if FORMATS[16].least_normal <= abs(value) < math.inf else 0.75


HALF = NOT_ZERO._replace(draw=_half)


def floats_between(low: float, high: float) -> Domain:
    def draw(numbers: Numbers, type_: Type, _: Signature) -> float:
        value: float = numbers.any(type_)
        if low <= value <= high:
            return value
        return numbers.rng.between(math.ceil(16 * low), math.floor(16 * min(high, 60))) / 16

    return Domain(draw)


def whole_part_fits(is_signed: bool) -> Domain:
    def draw(numbers: Numbers, type_: Type, signature: Signature) -> float:
        value: float = numbers.any(type_)
        width = signature.result.scalar.width
        low, high = (-(1 << width - 1), 1 << width - 1) if is_signed else (0, 1 << width)
        return value if low <= value < high else abs(value) % 128

    return Domain(draw)


def bounds(is_signed: bool = False, gap: float = 0) -> tuple[Domain, Domain]:
    """A lower and an upper one. They have to be exact, or rounding could reverse them."""

    def side(pick: Callable[..., Value], shift: float) -> Domain:
        def draw(numbers: Numbers, type_: Type, _: Signature) -> Value:
            options = (numbers.any(type_), numbers.pivot((type_.is_float, type_.width), numbers.any(type_)))
            if type_.is_float:
                return FORMATS[min(type_.width, 32)].nearest(pick(options) + shift)
            return pick(options, key=lambda bits: signed(bits, type_.width) if is_signed else bits)

        return Domain(draw, accepts=_is_exact, is_paired=True)

    return side(min, 0), side(max, gap)
