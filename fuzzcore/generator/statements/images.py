"""Texel fetches, and a storage image in which each invocation has a column."""

from fuzzcore.expressions import types
from fuzzcore.expressions.evaluation import column, in_each_row
from fuzzcore.expressions.operations import NAMED
from fuzzcore.expressions.tree import Expression
from fuzzcore.expressions.types import FLOAT, INT, UINT, vector
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.resources import SAMPLED, STORAGE_FORMATS, STORED, Resource
from fuzzcore.generator.statements.atomics import ATOMICS, emit_atomic
from fuzzcore.generator.statements.checks import check, check_id
from fuzzcore.generator.statements.registry import Write, prepared_statement
from fuzzcore.generator.statements.textures import Image, Shape, drawn_view, joined
from fuzzcore.spirv.enums import Capability, Decoration, ImageOperands, Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

_COORDINATE = vector(INT, 2)


def _coordinate(g: Generation, count: int) -> Expression:
    if g.rng.coin():
        return g.trees.constant(INT, lambda _: g.rng.below(count))
    return g.inputs.value(INT, lambda _: g.rng.below(count), g.rng.coin())


@prepared_statement("image.fetch")
def fetch_texel(g: Generation) -> Write:
    builder, rng, is_buffer = g.builder, g.rng, g.rng.percent(30)
    channel = FLOAT if rng.percent(25) else types.integer(rng.choice((8, 16, 32)), rng.coin())
    size = (rng.between(1, 5), 1 if is_buffer else rng.between(1, 3))
    image = Image(g, channel, rng.choice((1, 2, 4)), Shape("BUFFER" if is_buffer else "2D", (*size, 1)))
    type_id = variable_type = image.image_type(SAMPLED)
    if is_buffer:
        builder.require(Capability.SampledBuffer)
        image.declare(type_id, Resource("texels", "UNIFORM_TEXEL_BUFFER", b""))
    else:
        variable_type = builder.shared_type(Op.TypeSampledImage, type_id)
        image.declare(variable_type, Resource("texels", "COMBINED_IMAGE_SAMPLER", b"", sampler={}))

    def loaded() -> Id:
        id_ = builder.emit_typed(Op.Load, variable_type, image.variable)
        return id_ if is_buffer else builder.emit_typed(Op.Image, type_id, id_)

    def emit_fetch(x: Expression, y: Expression) -> Id:
        with g.statement(("image.fetch",)):
            return fetch(x, y)

    def fetch(x: Expression, y: Expression) -> Id:
        if is_buffer:
            return builder.emit(Op.ImageFetch, image.texel, loaded(), g.emit(x))
        place = builder.emit(Op.CompositeConstruct, _COORDINATE, g.emit(x), g.emit(y))
        operands = [ImageOperands.Lod, builder.constant(INT, 0)]
        if rng.percent(40):
            offset = builder.constant(_COORDINATE, tuple(rng.between(-8, 7) & 0xFFFFFFFF for _ in range(2)))
            place = builder.emit(Op.ISub, _COORDINATE, place, offset)
            operands = [ImageOperands.Lod | ImageOperands.ConstOffset, operands[1], offset]
        return builder.emit(Op.ImageFetch, image.texel, loaded(), place, *operands)

    def fetched(type_: Type, must_know: bool) -> Expression | None:
        is_part = type_ is image.scalar and g.mix.takes(NAMED["CompositeExtract"], type_, image.texel)
        if type_ is not image.texel and not is_part:
            return None
        x, y = (_coordinate(g, side) for side in size)
        texels, n = in_each_row(image.at, column(x) or (), column(y) or ()), rng.below(4)
        if type_.is_vector:
            return g.values.leaf(type_, texels, lambda: emit_fetch(x, y))
        return g.values.leaf(
            type_,
            [t[n] for t in texels],
            lambda: builder.emit(Op.CompositeExtract, type_, emit_fetch(x, y), n),
        )

    def write(g: Generation) -> None:
        if rng.percent(15):
            builder.require(Capability.ImageQuery)
            type_, query = (
                (INT, [loaded()]) if is_buffer else (_COORDINATE, [loaded(), builder.constant(INT, 0)])
            )
            check_id(
                g,
                type_,
                builder.emit(Op.ImageQuerySize if is_buffer else Op.ImageQuerySizeLod, type_, *query),
            )
        elif found := fetched(rng.choice((image.texel, image.scalar)), False):
            check(g, found)

    g.sources.append(fetched)
    return write


@prepared_statement("image.storage")
def use_storage_image(g: Generation) -> Write:
    builder, rng = g.builder, g.rng
    scalar, channels = rng.choice([*STORAGE_FORMATS, (UINT, 1)])
    view = drawn_view(g, may_be_cube=False)
    height, depth = 1 if view[0] == "1" else rng.between(1, 3), 1 if view in ("1D", "2D") else 2
    image = Image(g, scalar, channels, shape := Shape(view, (g.mix.invocations, height, depth)))
    builder.require(Capability.Image1D if view[0] == "1" else None)
    type_id = image.image_type(STORED, STORAGE_FORMATS[scalar, channels])
    words = tuple(range(0, 4 * channels * shape.texels, 4))
    image.declare(type_id, Resource("image", "STORAGE_IMAGE", b"", 0, scalar.is_float, words))
    builder.decorate(image.variable, Decoration.Coherent)

    def write(g: Generation) -> None:
        own = builder.emit(Op.Bitcast, INT, g.scope.number)
        place = joined(g, INT, [own, *(g.emit(_coordinate(g, side)) for side in shape.sides()[1:])])
        if (scalar, channels) == (UINT, 1) and rng.coin():
            pointer_type = builder.pointer(StorageClass.Image, UINT)
            pointer = builder.emit_typed(
                Op.ImageTexelPointer, pointer_type, image.variable, place, builder.number(0)
            )
            if old := emit_atomic(g, rng.choice(ATOMICS), UINT, StorageClass.Image, pointer):
                check_id(g, UINT, old)
        elif rng.coin():
            texel = g.emit(g.expression(image.texel, must_know=scalar.is_float))
            builder.do(Op.ImageWrite, builder.emit_typed(Op.Load, type_id, image.variable), place, texel)
        else:
            loaded = builder.emit_typed(Op.Load, type_id, image.variable)
            check_id(g, image.texel, builder.emit(Op.ImageRead, image.texel, loaded, place))

    return write
