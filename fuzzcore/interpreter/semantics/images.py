"""Image instructions."""

import math
from collections.abc import Sequence

from fuzzcore.interpreter.lanes import Lane
from fuzzcore.interpreter.pointers import Stray
from fuzzcore.interpreter.sampling import Image, Texture
from fuzzcore.interpreter.semantics.derivatives import ACROSS, DOWN, derivative
from fuzzcore.interpreter.site import COLLECTIVE, EFFECTS, PURE, Meaning, Site, means
from fuzzcore.interpreter.values import (
    Cause,
    Value,
    between,
    bounds,
    doubt_in,
    joined,
    scalars,
    signed,
    tainted,
    typical,
)
from fuzzcore.spirv.enums import Dim, ImageOperands, Op

IMPLICIT_LOD = (
    *(Op.ImageSampleImplicitLod, Op.ImageSampleDrefImplicitLod),
    *(Op.ImageSampleProjImplicitLod, Op.ImageSampleProjDrefImplicitLod),
)
_EXPLICIT_LOD = (
    *(Op.ImageSampleExplicitLod, Op.ImageSampleDrefExplicitLod),
    *(Op.ImageSampleProjExplicitLod, Op.ImageSampleProjDrefExplicitLod),
)
#: What every device allows, by Vulkan's least limits.
TEXEL_OFFSETS, _LARGEST_BIAS = range(-8, 8), 2.0
_OFFSETS = (ImageOperands.ConstOffset, ImageOperands.Offset)
_MODELLED = (ImageOperands.Bias, ImageOperands.Lod, ImageOperands.Grad, *_OFFSETS)
_NOT_MODELLED = ImageOperands.ConstOffsets | ImageOperands.Sample | ImageOperands.MinLod


def _image_operands(site: Site, first: int) -> dict[int, Sequence[int]]:
    """The ids that go with each bit of the mask in the slot `first`."""
    mask, *ids = site.instruction.operands[first:] or (0,)
    if mask & _NOT_MODELLED:
        site.refuse("an image operand")
    found: dict[int, Sequence[int]] = {}
    for bit in _MODELLED:
        if mask & bit:
            count = 1 + (bit == ImageOperands.Grad)
            found[bit], ids = ids[:count], ids[count:]
    return found


def _image(descriptor: Value) -> Value:
    """One binding may hold an image with its sampler, and be declared as either."""
    return descriptor.image if descriptor.__class__ is Texture else descriptor


def _integers(site: Site, lane: Lane, id_: int, count: int) -> list[int]:
    width, parts = site.index.type_of(id_).scalar.width, list(scalars(lane.values[id_]))[:count]
    return [signed(site.settled(part, "a coordinate"), width) for part in parts]


def _offset(site: Site, lane: Lane, operands: dict[int, Sequence[int]]) -> list[int]:
    ids = [operands[bit][0] for bit in _OFFSETS if bit in operands]
    offset = _integers(site, lane, ids[0], 3) if ids else []
    if not all(n in TEXEL_OFFSETS for n in offset):
        site.program.choices.note_steering(
            site.doubt(Cause.VARIES, "a texel offset past Vulkan's least limit")
        )
    return [*offset, 0, 0, 0]


def _check_texel_buffer(site: Site) -> None:
    """For an access out of bounds. An image gets past one, but a buffer needs robustness, which is off."""
    if site.index.places[site.operand_type(0).id].operands[1] == Dim.Buffer:
        site.stray("a texel is out of bounds for its buffer")


def _place(site: Site, lane: Lane, image: Image, level: int, offset: Sequence[int]) -> list[int] | None:
    """None if it is outside the image."""
    if not 0 <= level < len(image.sizes):
        return None
    sizes = image.sizes[level]
    place = [n + offset[axis] for axis, n in enumerate(_integers(site, lane, site.arguments[1], len(sizes)))]
    return place if all(0 <= n < size for n, size in zip(place, sizes, strict=True)) else None


@means(PURE, Op.SampledImage)
def combine(site: Site) -> Meaning:
    return lambda image, sampler: Texture(
        _image(image), sampler.sampler if sampler.__class__ is Texture else sampler
    )


@means(PURE, Op.Image)
def image_of(site: Site) -> Meaning:
    return _image


@means(PURE, Op.ImageQuerySize, Op.ImageQuerySizeLod)
def size(site: Site) -> Meaning:
    def compute(image: Value, lod: Value = 0) -> Value:
        level, levels = site.settled(lod, "a level"), _image(image).sizes
        sides = levels[min(level, len(levels) - 1)]
        if _image(image).is_cube:
            sides = (*sides[:2], sides[2] // 6)[: site.type.count]
        if level >= len(levels):
            sides = tuple(
                site.undefined(side, f"the size of level {level}, which is not there") for side in sides
            )
        return sides if site.type.is_vector else sides[0]

    return compute


@means(PURE, Op.ImageQueryLevels)
def levels(site: Site) -> Meaning:
    return lambda image: len(_image(image).sizes)


@means(EFFECTS, Op.ImageFetch, Op.ImageRead)
def fetch(site: Site) -> Meaning:
    operands = _image_operands(site, 2)

    def compute(lane: Lane, image: Value, *others: Value) -> Value:
        image = _image(image)
        (level,) = (
            _integers(site, lane, operands[ImageOperands.Lod][0], 1)
            if ImageOperands.Lod in operands
            else (0,)
        )
        place = _place(site, lane, image, level, _offset(site, lane, operands))
        if place is None:
            _check_texel_buffer(site)
            nothing = site.undefined(0.0 if site.type.scalar.is_float else 0, "a texel outside the image")
            texel = (nothing,) * 4
        else:
            texel = image.read(lane, site, place, level)
        return texel[: site.type.count] if site.type.is_vector else texel[0]

    return compute


@means(EFFECTS, Op.ImageWrite)
def write(site: Site) -> Meaning:
    _image_operands(site, 3)

    def compute(lane: Lane, image: Image, coordinate: Value, texel: Value, *others: Value) -> None:
        if place := _place(site, lane, image, 0, (0, 0, 0)):
            image.write(lane, site, place, tuple(scalars(texel)))
        else:
            _check_texel_buffer(site)

    return compute


@means(EFFECTS, Op.ImageTexelPointer)
def texel_pointer(site: Site) -> Meaning:
    def compute(lane: Lane, variable: Value, *others: Value) -> Value:
        image = variable.load(lane, site)
        place = _place(site, lane, image, 0, (0, 0, 0))
        return image.pointer(site, place) if place else Stray("a texel outside the image", site)

    return compute


def _lod_from(slopes: Sequence[Sequence[Value]], sizes: Sequence[int]) -> Value:
    """Vulkan lets the scale be anything from the largest slope to root two times the sum of them."""
    rows = [[(x, side) for x, side in zip(row, sizes, strict=False)] for row in slopes]
    doubt = doubt_in(x for row in rows for x, _ in row)
    if doubt or not all(math.isfinite(typical(x)) for row in rows for x, _ in row):
        return tainted(0.0, doubt) if doubt else math.inf
    usual = max(math.hypot(*(typical(x) * side for x, side in row)) for row in rows)
    low = max(max(bounds(x)[0], -bounds(x)[1], 0) * side for row in rows for x, side in row)
    high = max(math.sqrt(2) * sum(max(map(abs, bounds(x))) * side for x, side in row) for row in rows)
    usual, low, high = (math.log2(max(scale, 2.0**-32)) for scale in (usual, low, high))
    return between(usual, low - 1 / 16, high + 1 / 16)


@means(COLLECTIVE, *IMPLICIT_LOD, *_EXPLICIT_LOD)
def sample(site: Site) -> Meaning:
    compares, projects = "Dref" in site.instruction.name, "Proj" in site.instruction.name
    operands, (source, coordinate, *others) = _image_operands(site, 2 + compares), site.arguments
    m = site.arithmetic(site.operand_type(1))

    def lod_of(lanes: list[Lane], lane: Lane, texture: Texture) -> Value:
        if ImageOperands.Lod in operands:
            return lane.values[operands[ImageOperands.Lod][0]]
        if projects or texture.image.is_cube:
            site.refuse("the level of detail of a cube map or of a projection")
        axes = range(texture.image.dimensions)

        def along(direction: int, n: int) -> Value:
            return derivative(
                site, m, lanes, lane, direction, lambda o: list(scalars(o.values[coordinate]))[n]
            )

        slopes = [list(scalars(lane.values[id_])) for id_ in operands.get(ImageOperands.Grad, ())]
        slopes = slopes or [[along(direction, n) for n in axes] for direction in (ACROSS, DOWN)]
        lod = _lod_from(slopes, texture.image.sizes[0][: len(axes)])
        if ImageOperands.Bias not in operands:
            return lod
        bias = lane.values[operands[ImageOperands.Bias][0]]
        clamped = m.minimum(m.maximum(bias, -_LARGEST_BIAS), _LARGEST_BIAS)
        return m.add(lod, joined((bias, clamped), site.doubt(Cause.VARIES, "the device's largest bias")))

    def compute(lanes: list[Lane]) -> None:
        for lane in lanes:
            texture, at = lane.values[source], list(scalars(lane.values[coordinate]))
            lod = lod_of(lanes, lane, texture) if texture.needs_lod else 0.0
            reference = lane.values[others[0]] if compares else None
            if projects:
                divisor = at[texture.image.dimensions]
                at = [m.divide(x, divisor) for x in at[: texture.image.dimensions]]
                reference = m.divide(reference, divisor) if compares else None
            texture = texture._replace(reference=reference)
            found = texture.sample(lane, site, at, lod, _offset(site, lane, operands))
            lane.values[site.instruction.result] = site.relax(found[0] if compares else found)

    return compute


@means(EFFECTS, Op.ImageGather, Op.ImageDrefGather)
def gather(site: Site) -> Meaning:
    operands = _image_operands(site, 3)

    def compute(lane: Lane, texture: Texture, at: Value, third: Value, *others: Value) -> Value:
        if site.opcode == Op.ImageDrefGather:
            texture, third = texture._replace(reference=third), 0
        return texture.gather(lane, site, at, _offset(site, lane, operands), third)

    return compute
