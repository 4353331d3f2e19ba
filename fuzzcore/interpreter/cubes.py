"""Turns a direction into places on the faces of a cube map."""

import math
from collections.abc import Iterator, Sequence

from fuzzcore.interpreter.site import Site
from fuzzcore.interpreter.values import Cause, Value, between, bounds, doubt_in, tainted, typical

#: For each face, the axis and the sign of its s and of its t. Face 2n looks along axis n, and 2n + 1 against.
_FACES = (
    ((2, -1), (1, -1)),
    ((2, 1), (1, -1)),
    ((0, 1), (2, 1)),
    ((0, 1), (2, -1)),
    ((0, 1), (1, -1)),
    ((0, -1), (1, -1)),
)
#: In texels: how near to an edge a driver may take the face across it.
_SNAP = 1 / 8


def on_faces(site: Site, at: Sequence[Value], side: int, layers: int) -> Iterator[tuple[Value, Value, Value]]:
    """s, t and the layer, for each face that it may hit. The typical one is first."""
    direction, doubt = at[:3], doubt_in(at)
    if not all(math.isfinite(typical(x)) for x in at):
        doubt = doubt or site.doubt(Cause.UNDEFINED, "a coordinate that is not finite")
    least = 0 if doubt else max(max(bounds(x)[0], -bounds(x)[1]) for x in direction)
    if least <= 0:
        yield tainted(0.5, doubt or site.doubt(Cause.VARIES, "a direction that may be zero")), 0.5, 0.0
        return
    index = at[3] if len(at) > 3 and layers > 6 else 0.0
    ends = (typical(index), bounds(index)[0] - _SNAP, bounds(index)[1] + _SNAP)
    usual, low, high = (min(layers // 6 - 1, max(0, math.floor(end + 0.5))) for end in ends)
    majors = [_signed(direction[face // 2], -1 if face % 2 else 1) for face in range(6)]
    for face in sorted(range(6), key=lambda face: -majors[face][0]):
        major, major_low, major_high = majors[face]
        if major_high < least * (1 - _SNAP / side):
            continue
        divisors = (max(major_low, least * (1 - _SNAP / side)), major_high)
        s, t = (
            _ratio(_signed(direction[axis], sign), max(major, divisors[0]), divisors)
            for axis, sign in _FACES[face]
        )
        for cube in dict.fromkeys((usual, *range(low, high + 1))):
            yield s, t, float(6 * cube + face)


def _signed(x: Value, sign: int) -> tuple[float, float, float]:
    low, high = sorted(sign * end for end in bounds(x))
    return sign * typical(x), low, high


def _ratio(minor: tuple[float, float, float], major: float, majors: tuple[float, float]) -> Value:
    ends = [end / divisor for end in minor[1:] for divisor in majors]
    return between(*(0.5 + 0.5 * min(1, max(-1, x)) for x in (minor[0] / major, min(ends), max(ends))))
