"""Samples, gathers, fetches and queries, at places where no rounding can change which texels are read."""

from collections.abc import Callable

from fuzzcore.expressions import types
from fuzzcore.expressions.operations import NAMED
from fuzzcore.expressions.types import FLOAT, INT, UINT, like, vector
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.resources import SAMPLED, Resource
from fuzzcore.generator.statements.checks import check_id
from fuzzcore.generator.statements.registry import Write, prepared_statement
from fuzzcore.generator.statements.textures import Image, Shape, drawn_view, joined
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.enums import Capability, Decoration, ImageOperands, Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

_HALF = types.floating(16)
_ADDRESS_MODES = ("REPEAT", "MIRRORED_REPEAT", "CLAMP_TO_EDGE")
_COMPARISONS = ("LESS", "LESS_OR_EQUAL", "GREATER", "GREATER_OR_EQUAL")
#: Slopes with which any device takes the first level, and the last.
_SLOPES = (0.0, 2.0**-8, 64.0)
_CAPABILITIES = {
    "1D": Capability.Sampled1D,
    "1D_ARRAY": Capability.Sampled1D,
    "CUBE_ARRAY": Capability.SampledCubeArray,
}


def _shape(g: Generation, is_depth: bool) -> Shape:
    """Its sides are powers of two, so the centre of a texel lies well inside one of each later level."""
    rng, view = g.rng, drawn_view(g, may_be_cube=True)
    view = "2D" if is_depth and view[0] in "13" else view
    width, height, depth = (rng.choice((2, 4, 4)) for _ in range(3))
    layers = rng.between(2, 3) if view.endswith("ARRAY") else 1
    extents = {"1": (width, 1, layers), "2": (width, height, layers), "3": (width, height, depth)}
    levels = rng.between(2, width.bit_length()) if g.mix.roll("image.levels") else 1
    return Shape(view, extents.get(view[0], (width, width, 6 * layers)), levels)


class _Texture:
    def __init__(self, g: Generation) -> None:
        self._g, self._builder, rng, mix = g, g.builder, g.rng, g.mix
        self._is_depth = is_depth = mix.roll("image.depth")
        self._shape = shape = _shape(g, is_depth)
        self._count = rng.between(2, 3) if mix.roll("descriptor.array") else 1
        channel = FLOAT if is_depth or rng.coin() else types.integer(rng.choice((8, 16, 32)), rng.coin())
        self._image = Image(
            g, channel, 1 if is_depth else rng.choice((1, 2, 4)), shape, self._count, is_depth
        )
        self._image_type = self._image.image_type(SAMPLED)
        self._combined_type = self._builder.shared_type(Op.TypeSampledImage, self._image_type)
        self._builder.require(_CAPABILITIES.get(shape.view))
        self._sampler = self._builder.fresh() if mix.roll("image.separate_sampler") else 0
        self._declare()

    def _declare(self) -> None:
        g, builder = self._g, self._builder
        mode = f"SAMPLER_ADDRESS_MODE_{g.rng.choice(_ADDRESS_MODES)}"
        state: dict[str, Value] = {f"addressMode{axis}": mode for axis in "UVW"}
        state["maxLod"] = float(self._shape.levels - 1)
        if self._is_depth:
            state |= {"compareEnable": True, "compareOp": f"COMPARE_OP_{g.rng.choice(_COMPARISONS)}"}
        if not self._sampler:
            self._image.declare(
                self._combined_type, Resource("texture", "COMBINED_IMAGE_SAMPLER", b"", sampler=state)
            )
            return
        self._image.declare(self._image_type, Resource("texture", "SAMPLED_IMAGE", b""))
        builder.global_variable(
            StorageClass.UniformConstant, builder.shared_type(Op.TypeSampler), id_=self._sampler
        )

        def finish(binding: int) -> list[Resource]:
            builder.bind(self._sampler, binding)
            return [Resource("", "SAMPLER", b"", binding, sampler=state)]

        g.finishers.append(finish)

    # Operands

    def _number(self, type_: Type, draw: Callable[[], Value]) -> Id:
        """A constant or an input. A float may be widened from 16 bits, which some hardware takes as it is."""
        g = self._g
        if g.rng.percent(25):
            return self._builder.constant(type_, draw())
        is_half = (
            type_.is_float and g.mix.takes(NAMED["FConvert"], FLOAT, _HALF) and g.mix.roll("image.narrow")
        )
        id_ = g.emit(g.inputs.value(_HALF if is_half else type_, lambda _: draw(), g.rng.coin()))
        return self._builder.emit(Op.FConvert, FLOAT, id_) if is_half else id_

    def _loaded(self, is_combined: bool) -> Id:
        """Emit it last, since it has to be in the block that uses it."""
        g, builder = self._g, self._builder
        own = self._image_type if self._sampler else self._combined_type
        made, is_divergent = [self._image.variable], False
        if self._count > 1:
            is_divergent = g.mix.roll("descriptor.non_uniform")
            index = g.emit(g.inputs.value(UINT, lambda _: g.rng.below(self._count), not is_divergent))
            builder.require(Capability.SampledImageArrayDynamicIndexing)
            pointer = builder.shared_type(Op.TypePointer, StorageClass.UniformConstant, own)
            made = [builder.emit_typed(Op.AccessChain, pointer, made[0], index)]
        made.append(builder.emit_typed(Op.Load, own, made[-1]))
        if is_combined and self._sampler:
            sampler = builder.emit_typed(Op.Load, builder.shared_type(Op.TypeSampler), self._sampler)
            made.append(builder.emit_typed(Op.SampledImage, self._combined_type, made[-1], sampler))
        elif not (is_combined or self._sampler):
            made.append(builder.emit_typed(Op.Image, self._image_type, made[-1]))
        for id_ in made if is_divergent else ():
            builder.require(Capability.ShaderNonUniform, "SPV_EXT_descriptor_indexing", core_from=5)
            builder.require(Capability.SampledImageArrayNonUniformIndexing)
            builder.decorate(id_, Decoration.NonUniform)
        return made[-1]

    def _place(self, within: float = 0.5, scale: float = 1) -> list[Id]:
        """That far into a texel, which may be past an edge."""
        rng, shape = self._g.rng, self._shape

        def along(side: int) -> Id:
            if shape.is_cube:
                return self._number(FLOAT, lambda: 2 * (rng.below(side) + within) / side - 1)
            return self._number(FLOAT, lambda: scale * (rng.between(-1, side) + within) / side)

        parts = [along(side) for side in shape.extent[: shape.dimensions]]
        if shape.is_cube:
            parts.insert(rng.below(3), self._number(FLOAT, lambda: rng.choice((-1.0, 1.0))))
        return parts + [
            self._number(FLOAT, lambda: float(rng.below(shape.layers))) for _ in range(shape.is_arrayed)
        ]

    def _offset(self) -> dict[int, list[Id]]:
        g, count = self._g, self._shape.dimensions
        if self._shape.is_cube or not g.mix.roll("image.offset"):
            return {}
        type_ = vector(INT, count)
        offset = types.filled(type_, lambda _: g.rng.between(-8, 7) & 0xFFFFFFFF)
        return {ImageOperands.ConstOffset: [self._builder.constant(type_, offset)]}

    def _reference(self) -> list[Id]:
        """It lies between the depths."""
        return [self._number(FLOAT, lambda: (self._g.rng.below(8) + 0.5) / 8)] if self._is_depth else []

    def _slopes(self) -> list[Id]:
        slope, count = self._g.rng.choice(_SLOPES), self._shape.dimensions
        return [joined(self._g, FLOAT, [self._number(FLOAT, lambda: slope)] * count) for _ in range(2)]

    # Instructions

    def _check(self, opcode: int, type_: Type, words: list[Id], operands: dict[int, list[Id]]) -> None:
        g, builder = self._g, self._builder
        rest = (
            [sum(operands), *(id_ for bit in sorted(operands) for id_ in operands[bit])] if operands else []
        )
        image = self._loaded(opcode != Op.ImageFetch)
        if self._sampler and g.rng.percent(30):
            # An inliner has to keep `OpSampledImage` in its user's block.
            g.write_statement("statement.call")
        id_ = builder.emit(opcode, type_, image, *words, *rest)
        name = "SConvert" if type_.scalar.signed else "UConvert"
        narrow = like(type_, types.integer(16, type_.scalar.signed))
        if self._is_depth:
            name, narrow = "FConvert", like(type_, _HALF)
        if (self._is_depth or type_.scalar.is_int) and g.mix.takes(NAMED[name], narrow, type_):
            if g.mix.roll("image.narrow"):
                type_, id_ = narrow, builder.emit(NAMED[name].opcode, narrow, id_)
        check_id(g, type_, id_)

    def sample(self, is_implicit: bool = False) -> None:
        """An implicit level is the first, since all of a quad has the same coordinate."""
        g, shape = self._g, self._shape
        projects = not (shape.is_cube or shape.is_arrayed or is_implicit) and g.mix.roll("image.projection")
        place = self._place(scale=1 + projects) + [self._number(FLOAT, lambda: 2.0) for _ in range(projects)]
        operands = self._offset()
        if not (projects or shape.is_cube or is_implicit) and g.mix.roll("image.gradient"):
            operands[ImageOperands.Grad] = self._slopes()
        elif not is_implicit:
            operands[ImageOperands.Lod] = [self._number(FLOAT, lambda: float(g.rng.below(shape.levels)))]
        elif g.rng.coin():
            operands[ImageOperands.Bias] = [self._number(FLOAT, lambda: g.rng.choice((-1.0, 0.0, 1.0)))]
        name = f"{'Proj' * projects}{'Dref' * self._is_depth}{'Implicit' if is_implicit else 'Explicit'}"
        type_, words = (
            FLOAT if self._is_depth else self._image.texel,
            [joined(g, FLOAT, place), *self._reference()],
        )
        self._check(getattr(Op, f"ImageSample{name}Lod"), type_, words, operands)

    def _gather(self) -> None:
        third = self._reference() or [self._builder.constant(INT, self._g.rng.below(4))]
        opcode, place = Op.ImageDrefGather if self._is_depth else Op.ImageGather, self._place(within=0)
        self._check(opcode, self._image.texel, [joined(self._g, FLOAT, place), *third], self._offset())

    def _fetch(self) -> None:
        rng, level = self._g.rng, self._g.rng.below(self._shape.levels)
        place = [self._number(INT, lambda: rng.below(side)) for side in self._shape.sides(level)]  # noqa: B023
        operands = {ImageOperands.Lod: [self._number(INT, lambda: level)]}
        self._check(Op.ImageFetch, self._image.texel, [joined(self._g, INT, place)], operands)

    def _query(self) -> None:
        g, builder, shape = self._g, self._builder, self._shape
        builder.require(Capability.ImageQuery)
        opcode, type_, level = Op.ImageQueryLevels, INT, []
        if g.rng.percent(70):
            opcode, type_ = Op.ImageQuerySizeLod, vector(INT, len(shape.sides()))
            level = [self._number(INT, lambda: g.rng.below(shape.levels))]
        check_id(g, type_, builder.emit(opcode, type_, self._loaded(False), *level))

    def use(self, g: Generation) -> None:
        if self._shape.view.startswith("2D") and g.mix.roll("image.gather"):
            self._gather()
        elif g.mix.roll("image.query"):
            self._query()
        elif not (self._shape.is_cube or self._is_depth) and g.rng.percent(15):
            self._fetch()
        else:
            self.sample()

    def sample_implicitly(self) -> None:
        """Only where all of a quad runs. The interpreter knows no cube's level."""
        is_known = not (self._shape.is_cube and self._shape.levels > 1)
        for _ in range(
            self._g.rng.between(1, 2) if is_known and self._g.mix.roll("image.implicit_level") else 0
        ):
            self.sample(is_implicit=True)


@prepared_statement("image.sample")
def use_texture(g: Generation) -> Write:
    texture = _Texture(g)
    texture.sample_implicitly()
    texture.use(g)
    return texture.use
