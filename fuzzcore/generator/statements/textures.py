"""An image of any shape, with random texels, and the declarations that reach it."""

import dataclasses
import math
from collections.abc import Sequence

from fuzzcore.expressions import types
from fuzzcore.expressions.types import FLOAT, vector
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.resources import Resource
from fuzzcore.interpreter.storage import Codec
from fuzzcore.interpreter.values import Value, signed
from fuzzcore.spirv.enums import Dim, Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

#: SPIR-V's number for each of Vulkan's views, without "_ARRAY".
_DIMENSIONS = {"1D": 0, "2D": 1, "3D": 2, "CUBE": Dim.Cube, "BUFFER": Dim.Buffer}


@dataclasses.dataclass(frozen=True)
class Shape:
    #: Such as "2D_ARRAY", or "BUFFER".
    view: str
    #: Layers and a cube's faces count as depth.
    extent: tuple[int, int, int]
    levels: int = 1

    @property
    def is_cube(self) -> bool:
        return self.view.startswith("CUBE")

    @property
    def is_arrayed(self) -> bool:
        return self.view.endswith("ARRAY")

    @property
    def dimensions(self) -> int:
        return int(self.view[0]) if self.view[0].isdigit() else 1 + self.is_cube

    @property
    def layers(self) -> int:
        return self.extent[2] // (6 if self.is_cube else 1)

    def sides(self, level: int = 0) -> list[int]:
        """As a query gives them, with the number of layers last."""
        own = [max(1, side >> level) for side in self.extent[: self.dimensions]]
        return own + [self.layers] * self.is_arrayed

    @property
    def texels(self) -> int:
        return sum(math.prod(self.sides(level)) for level in range(self.levels)) * (6 if self.is_cube else 1)


class Image:
    def __init__(
        self,
        g: Generation,
        channel: Type,
        channels: int,
        shape: Shape,
        count: int = 1,
        is_depth: bool = False,
    ) -> None:
        """With a `count` above 1, it is an array of descriptors."""
        self._g, self._channel, self._channels, self.shape = g, channel, channels, shape
        self.scalar = FLOAT if channel.is_float else types.integer(32, channel.signed)
        self.texel, self._is_depth = vector(self.scalar, 4), is_depth

        def number() -> Value:
            return g.rng.below(9) / 8 if is_depth else g.numbers.any(channel)

        self._stored = [
            [[number() for _ in range(channels)] for _ in range(shape.texels)] for _ in range(count)
        ]
        self.variable = g.builder.fresh()

    def at(self, x: int, y: int = 0) -> Value:
        """In its first layer and level, as it is before the run."""
        channel, stored = self._channel, self._stored[0][y * self.shape.extent[0] + x]
        read = [signed(n, channel.width) & 0xFFFFFFFF for n in stored] if channel.signed else stored
        return (*read, *((0.0, 0.0, 0.0, 1.0) if channel.is_float else (0, 0, 0, 1))[self._channels :])

    def declare(self, type_id: Id, resource: Resource) -> None:
        """`resource` gets its binding, its shape, its format and its bytes here."""
        builder, channel, shape = self._g.builder, self._channel, self.shape
        if len(self._stored) > 1:
            type_id = builder.shared_type(Op.TypeArray, type_id, builder.number(len(self._stored)))
        builder.global_variable(StorageClass.UniformConstant, type_id, id_=self.variable)
        kind = "SFLOAT" if channel.is_float else "SINT" if channel.signed else "UINT"
        names = "D" if self._is_depth else "RGBA"[: self._channels]
        resource = dataclasses.replace(
            resource, format="".join(f"{n}{channel.width}" for n in names) + f"_{kind}"
        )
        if shape.view != "BUFFER":
            resource = dataclasses.replace(
                resource, extent=shape.extent, view=shape.view, levels=shape.levels
            )

        def finish(binding: int) -> Sequence[Resource]:
            builder.bind(self.variable, binding)
            codec = Codec.of(channel)
            contents = (b"".join(codec.encode(n) for texel in own for n in texel) for own in self._stored)
            return [
                dataclasses.replace(resource, name=f"{resource.name}{n or ''}", number=binding, data=data)
                for n, data in enumerate(contents)
            ]

        self._g.finishers.append(finish)

    def image_type(self, use: int, format_: int = 0) -> Id:
        builder, shape = self._g.builder, self.shape
        form = (_DIMENSIONS[shape.view.removesuffix("_ARRAY")], int(self._is_depth), int(shape.is_arrayed), 0)
        return builder.shared_type(Op.TypeImage, builder.type(self.scalar), *form, use, format_)


def drawn_view(g: Generation, may_be_cube: bool) -> str:
    """By the program's features. It notes those that it uses."""
    mix = g.mix
    names = ("image.1d", "image.3d", *["image.cube"] * may_be_cube)
    name = next((name for name in g.rng.shuffled(names) if mix.roll(name)), "image.2d")
    view = name.removeprefix("image.").upper()
    is_arrayed = view != "3D" and mix.roll("image.cube_array" if view == "CUBE" else "image.arrayed")
    return view + "_ARRAY" * is_arrayed


def joined(g: Generation, scalar: Type, parts: Sequence[Id]) -> Id:
    """The one part, or a vector of them."""
    if len(parts) == 1:
        return parts[0]
    return g.builder.emit(Op.CompositeConstruct, vector(scalar, len(parts)), *parts)
