"""Filters a texture. The result spans every texel that a lawful rounding of the coordinates could reach."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from fuzzcore.interpreter.cubes import on_faces
from fuzzcore.interpreter.lanes import Lane
from fuzzcore.interpreter.site import Site
from fuzzcore.interpreter.values import Cause, Value, between, bounds, doubt_in, joined, tainted, typical

#: Vulkan's least subTexelPrecisionBits is 4.
_SNAP = 1 / 16
_FILTER_ERROR = 2.0**-8
_MOST_TEXELS = 6
#: Whether each holds for a reference that is less than the texel, equal to it, and greater.
_COMPARISONS = {
    "NEVER": "nnn",
    "LESS": "ynn",
    "EQUAL": "nyn",
    "LESS_OR_EQUAL": "yyn",
    "GREATER": "nny",
    "NOT_EQUAL": "yny",
    "GREATER_OR_EQUAL": "nyy",
    "ALWAYS": "yyy",
}


class Image(Protocol):
    #: How many of a coordinate's components are not the layer.
    dimensions: int
    is_arrayed: bool
    #: Its faces are layers, so it counts as arrayed.
    is_cube: bool
    #: The sides of each level, with the number of layers last if it is arrayed.
    sizes: list[tuple[int, ...]]

    def read(self, lane: Lane, site: Site, place: Sequence[int], level: int) -> tuple[Value, ...]: ...
    def write(self, lane: Lane, site: Site, place: Sequence[int], texel: Sequence[Value]) -> None: ...
    def pointer(self, site: Site, place: Sequence[int]) -> Value: ...


class Sampler(NamedTuple):
    magnifies_linearly: bool = False
    minifies_linearly: bool = False
    #: For each axis, a `VkSamplerAddressMode` without its prefix.
    address_modes: tuple[str, ...] = ("REPEAT",) * 3
    border: tuple[int, ...] = (0, 0, 0, 0)
    lods: tuple[float, float] = (0.0, 0.0)
    is_normalised: bool = True
    #: A `VkCompareOp` without its prefix, if it compares.
    comparison: str = ""


class Texture(NamedTuple):
    image: Image
    sampler: Sampler
    #: What each texel is compared with.
    reference: Value = None

    @property
    def needs_lod(self) -> bool:
        sampler = self.sampler
        has_two_ways = len(self.image.sizes) > 1 or sampler.magnifies_linearly != sampler.minifies_linearly
        return has_two_ways and sampler.lods[0] < sampler.lods[1]

    def sample(
        self, lane: Lane, site: Site, at: Sequence[Value], lod: Value, offset: Sequence[float]
    ) -> Value:
        if bool(self.sampler.comparison) != (self.reference is not None):
            site.refuse("a depth comparison that only one of the instruction and the sampler asks for")
        is_linear = self.sampler.magnifies_linearly or self.sampler.minifies_linearly
        if is_linear and (self.image.is_cube or self.sampler.comparison):
            site.refuse("linear filtering of a cube map or of depth comparisons")
        if not self.image.is_cube:
            return self._flat(lane, site, at, lod, offset)
        clamped = self._replace(sampler=self.sampler._replace(address_modes=("CLAMP_TO_EDGE",) * 3))
        places = on_faces(site, at, self.image.sizes[-1][0], self.image.sizes[0][2])
        found = [clamped._flat(lane, site, place, lod, offset) for place in places]
        return joined(found, site.doubt(Cause.VARIES, "which face is sampled"))

    def gather(
        self, lane: Lane, site: Site, at: Sequence[Value], offset: Sequence[int], channel: int
    ) -> Value:
        """The four texels that a linear filter would blend, in SPIR-V's order."""
        if self.image.is_cube:
            site.refuse("a gather from a cube map")
        nearest = self.sampler._replace(magnifies_linearly=False, minifies_linearly=False, lods=(0.0, 0.0))
        return tuple(
            self._replace(sampler=nearest).sample(lane, site, at, 0.0, (offset[0] + x, offset[1] + y))[
                channel
            ]
            for x, y in ((-0.5, 0.5), (0.5, 0.5), (0.5, -0.5), (-0.5, -0.5))
        )

    def _flat(
        self, lane: Lane, site: Site, at: Sequence[Value], lod: Value, offset: Sequence[float]
    ) -> Value:
        at = at[: self.image.dimensions + self.image.is_arrayed]
        doubt = doubt_in((*at, lod))
        if not all(math.isfinite(typical(x)) for x in (*at, lod)):
            doubt = doubt or site.doubt(Cause.UNDEFINED, "a coordinate that is not finite")
            at, lod = [0.0] * len(at), 0.0
        elif doubt:
            at, lod = [typical(x) for x in at], typical(lod)
        sampler, top = self.sampler, len(self.image.sizes) - 1
        usual, low, high = (
            min(max(x, sampler.lods[0]), sampler.lods[1]) for x in (typical(lod), *bounds(lod))
        )
        levels = range(min(top, max(0, math.floor(low))), min(top, max(0, math.ceil(high))) + 1)
        ways = [(min(top, max(0, round(usual))), usual > 0)]
        ways += itertools.product(levels, dict.fromkeys((low > 0, high > 0)))
        found = [
            self._filtered(lane, site, at, offset, level, sampler[is_minified] is True)
            for level, is_minified in dict.fromkeys(ways)
        ]
        return tainted(joined(found, site.doubt(Cause.VARIES, "which texel is sampled")), doubt)

    def _filtered(
        self,
        lane: Lane,
        site: Site,
        at: Sequence[Value],
        offset: Sequence[float],
        level: int,
        is_linear: bool,
    ) -> Value:
        sizes, axes = self.image.sizes[level], []
        for axis, x in enumerate(at):
            is_layer = axis == self.image.dimensions
            scale = sizes[axis] if self.sampler.is_normalised and not is_layer else 1
            shift = 0.5 if is_layer else offset[axis] - (0.5 if is_linear else 0)
            usual, low, high = (end * scale + shift for end in (typical(x), *bounds(x)))
            low, high = low - _SNAP, high + _SNAP
            if high - low > _MOST_TEXELS:
                exact = self._filtered(lane, site, [typical(x) for x in at], offset, level, is_linear)
                return tainted(exact, site.doubt(Cause.VARIES, "a coordinate that may vary by many texels"))
            # A blend has its extremes at the ends, or at the centre of a texel between them.
            points = [usual, low, high, *range(math.ceil(low), math.floor(high) + 1)]
            axes.append(
                list(dict.fromkeys(points if is_linear and not is_layer else map(math.floor, points)))
            )
        found = [self._blend(lane, site, point, level) for point in itertools.product(*axes)]
        return joined(found, site.doubt(Cause.VARIES, "which texel is sampled"))

    def _blend(self, lane: Lane, site: Site, point: Sequence[float], level: int) -> Value:
        pairs = [[(math.floor(x), 1 - x % 1), (math.floor(x) + 1, x % 1)][: 1 + bool(x % 1)] for x in point]
        corners = list(itertools.product(*pairs))
        texels = [self._texel(lane, site, [n for n, _ in corner], level) for corner in corners]
        if self.reference is not None:
            return (_compared(self.sampler.comparison, self.reference, texels[0][0]), 0.0, 0.0, 1.0)
        if len(corners) == 1:
            return texels[0]
        weights = [math.prod(weight for _, weight in corner) for corner in corners]
        return tuple(_weighted(channel, weights) for channel in zip(*texels, strict=True))

    def _texel(self, lane: Lane, site: Site, place: list[int], level: int) -> Value:
        for axis, size in enumerate(self.image.sizes[level]):
            mode = self.sampler.address_modes[axis] if axis < self.image.dimensions else "CLAMP_TO_EDGE"
            n = place[axis]
            if mode == "CLAMP_TO_BORDER" and not 0 <= n < size:
                return tuple(map(float if site.type.scalar.is_float else int, self.sampler.border))
            if mode.endswith("REPEAT"):
                n = n % size if mode == "REPEAT" else min(n % (2 * size), ~n % (2 * size))
            place[axis] = min(size - 1, max(0, ~n if n < 0 and mode.startswith("MIRROR") else n))
        return self.image.read(lane, site, place, level)


def _compared(comparison: str, reference: Value, depth: Value) -> Value:
    """The reference is clamped for some formats, so both ways are lawful here."""
    holds = _COMPARISONS[comparison]

    def outcome(one: float, other: float) -> float:
        return float(holds[(one >= other) + (one > other)] == "y")

    usual = outcome(typical(reference), typical(depth))
    if doubt := doubt_in((reference, depth)):
        return tainted(usual, doubt)
    low, high = bounds(reference)
    references = [low, high, min(1, max(0, low)), min(1, max(0, high))]
    outcomes = [outcome(one, other) for one in references for other in bounds(depth)]
    if min(references) <= bounds(depth)[1] and bounds(depth)[0] <= max(references):
        outcomes.append(outcome(0, 0))
    return between(usual, min(outcomes), max(outcomes))


def _weighted(values: Sequence[Value], weights: Sequence[float]) -> Value:
    usual = float(sum(typical(x) * weight for x, weight in zip(values, weights, strict=True)))
    if doubt := doubt_in(values):
        return tainted(usual, doubt)
    error = max(bounds(x)[1] - bounds(x)[0] + _FILTER_ERROR * max(1, abs(typical(x))) for x in values)
    return between(usual, usual - error, usual + error)
