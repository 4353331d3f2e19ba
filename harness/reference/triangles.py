"""Which pixels a triangle covers, and what its fragments get as inputs."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

from fuzzcore.interpreter.entry import Interface
from fuzzcore.interpreter.floats import FORMATS
from fuzzcore.interpreter.values import (
    Cause,
    Doubt,
    StoppedError,
    Value,
    between,
    bounds,
    doubt_in,
    is_same,
    tainted,
    typical,
)
from fuzzcore.spirv.enums import BuiltIn

Point = tuple[float, float]
Viewport = tuple[float, float, float, float, float, float]

#: In pixels. Vulkan's least subPixelPrecisionBits is 4.
_SNAP = 1 / 8
_INTERPOLATION_ERROR = 2.0**-12
ON_AN_EDGE = Doubt(Cause.VARIES, "a pixel on the edge of a triangle")


class Triangle:
    def __init__(self, vertices: Sequence[Interface], viewport: Viewport) -> None:
        """The provoking vertex is the first."""
        self._vertices, self._viewport = vertices, viewport
        positions = [vertex.get(BuiltIn.Position, ()) for vertex in vertices]
        if doubt := doubt_in(x for position in positions for x in position):
            raise StoppedError(doubt._replace(cause=max(doubt.cause, Cause.UNMODELLED)))
        self._clip = [tuple(map(typical, position)) for position in positions]
        if not all(p and 0 <= p[2] <= p[3] > 0 and math.isfinite(sum(p)) for p in self._clip):
            raise StoppedError(Doubt(Cause.UNMODELLED, "clipping against a depth plane is not modelled"))
        left, top, width, height = viewport[:4]
        self.corners = [
            (left + (x / w + 1) * width / 2, top + (y / w + 1) * height / 2) for x, y, _, w in self._clip
        ]
        spread = max((bounds(x)[1] - bounds(x)[0]) / typical(p[3]) for p in positions for x in p)
        self._margin = _SNAP + spread * (abs(width) + abs(height))
        self._edges = [(self.corners[n - 2], self.corners[n - 1]) for n in range(3)]
        self.area = _cross(*self._edges[0], self.corners[0])
        #: How far from a pixel's centre its inputs may seem to be taken.
        self._shift = 0 if not spread and self._is_never_snapped() else self._margin

    def _is_never_snapped(self) -> bool:
        """Its corners are on whole pixels, and so are those that clipping would give it."""
        left, top, width, height = self._viewport[:4]
        frame = [(x, y) for x in (left, left + width) for y in (top, top + height)]
        return not any(n % 1 for corner in self.corners for n in corner) and all(
            _cross(a, b, corner) >= 0 for a, b in self.edges for corner in frame
        )

    @property
    def edges(self) -> list[tuple[Point, Point]]:
        """Each with the inside on its right."""
        return self._edges if self.area > 0 else [edge[::-1] for edge in self._edges]

    def covers(self, x: int, y: int, all_edges: Counter[tuple[Point, Point]]) -> tuple[bool, bool, bool]:
        """Whether it typically does, whether a driver may differ, and whether a neighbour may instead."""
        centre, is_inside, is_unsure, is_shared = (x + 0.5, y + 0.5), True, False, False
        for a, b in self.edges:
            distance = _cross(a, b, centre) / math.dist(a, b)
            if distance < -self._margin:
                return False, False, False
            is_top_left = b[1] < a[1] or (b[1] == a[1] and b[0] > a[0])
            is_inside &= distance > 0 or (distance == 0 and is_top_left)
            if distance <= self._margin:
                is_shared |= (b, a) in all_edges
                is_unsure |= (b, a) not in all_edges
        return is_inside, is_unsure, is_shared

    def inputs(self, x: int, y: int, flat: Collection[object], linear: Collection[object]) -> Interface:
        """`linear` has the inputs that are interpolated with no perspective."""
        depth = self._blend([z / w for _, _, z, w in self._clip], x, y, False)
        near, far = self._viewport[4:]
        depth = between(
            *(near + (far - near) * z for z in (typical(depth), *sorted(bounds(depth), reverse=far < near)))
        )
        reciprocal = self._blend([1 / w for *_, w in self._clip], x, y, False)
        found: Interface = {BuiltIn.FragCoord: (x + 0.5, y + 0.5, depth, reciprocal)}
        for key, first in self._vertices[0].items():
            if isinstance(key, tuple):
                is_flat = key in flat or not isinstance(typical(first), float)
                values = [vertex[key] for vertex in self._vertices]
                found[key] = first if is_flat else self._blend(values, x, y, key not in linear)
        return found

    def agrees_with(self, other: "Triangle") -> bool:
        """Whether a pixel on an edge that they share gets the same inputs from both."""
        theirs = dict(zip(other.corners, other._vertices, strict=True))
        pairs = [
            (v, theirs[corner])
            for corner, v in zip(self.corners, self._vertices, strict=True)
            if corner in theirs
        ]
        return all(
            is_same(ours[key], their[key]) for ours, their in pairs for key in ours if isinstance(key, tuple)
        )

    @property
    def provoking(self) -> Interface:
        return self._vertices[0]

    def _blend(self, values: Sequence[Value], x: int, y: int, has_perspective: bool) -> Value:
        def at(dx: float, dy: float) -> float:
            weights = [_cross(a, b, (x + 0.5 + dx, y + 0.5 + dy)) for a, b in self._edges]
            if has_perspective:
                weights = [weight / clip[3] for weight, clip in zip(weights, self._clip, strict=True)]
            total = sum(weights) or math.nan
            return float(sum(typical(v) * weight for v, weight in zip(values, weights, strict=True)) / total)

        is_level = typical(values[0]) == typical(values[1]) == typical(values[2])
        value = typical(values[0]) if is_level else FORMATS[32].nearest(at(0, 0))
        ends = (
            [value]
            if is_level
            else [at(dx, dy) for dx in {-self._shift, self._shift} for dy in {-self._shift, self._shift}]
        )
        doubt = doubt_in(values) or (None if math.isfinite(sum(ends)) else ON_AN_EDGE)
        if doubt:
            return tainted(value, doubt)
        error = max(bounds(v)[1] - bounds(v)[0] + _INTERPOLATION_ERROR * abs(typical(v)) for v in values)
        return between(value, min(ends) - error, max(ends) + error)


def _cross(a: Point, b: Point, c: Point) -> float:
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
