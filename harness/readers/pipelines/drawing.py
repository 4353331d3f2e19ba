"""Completes a graphics pipeline: its vertices, its attachments, and the stages at its two ends."""

import dataclasses

from fuzzcore import InputError
from fuzzcore.spirv.enums import ExecutionMode, StorageClass
from fuzzcore.spirv.types import Type
from harness.model import elements, limits
from harness.model.shader import FRAMEBUFFER, MESH_STAGES, Attribute, Buffer, Code, Draw
from harness.readers import geometry
from harness.readers.pipelines import partners
from harness.readers.pipelines.guesses import Guess
from harness.readers.pipelines.parts import Part, Parts
from harness.readers.reflection import Varying, number_kind, varyings

#: In the order in which they run.
STAGES = ("VERTEX", "TESSELLATION_CONTROL", "TESSELLATION_EVALUATION", "GEOMETRY", *MESH_STAGES, "FRAGMENT")
_DEFAULT_SIZE = (256, 256)
_POSITIONS = "positions"
_TOPOLOGIES: dict[int, str] = {
    ExecutionMode.InputPoints: "POINT_LIST",
    ExecutionMode.InputLines: "LINE_LIST",
    ExecutionMode.InputLinesAdjacency: "LINE_LIST_WITH_ADJACENCY",
    ExecutionMode.InputTrianglesAdjacency: "TRIANGLE_LIST_WITH_ADJACENCY",
}


class Completed:
    """With a guess, there are only a pinned vertex shader and a fragment shader, or one of the two."""

    def __init__(self, parts: Parts, guess: Guess | None) -> None:
        self._parts, self._guess = parts, guess
        self.buffers: dict[str, Buffer] = {}
        self.made_up: list[str] = []
        #: The shaders that we supply, by their stage, each with its name.
        self.supplied: dict[str, tuple[str, Code]] = {}
        stages = parts.by_stage
        first, *_, last = [stages[stage] for stage in STAGES if stage in stages] * 2
        self.draw = self._guessed_shape(guess, last) if guess else self._plain_shape()
        if first.stage == "VERTEX":
            self._feed(first, has_position=last.stage == "FRAGMENT")
        elif first.stage not in MESH_STAGES:
            if first.inputs:
                self.made_up.append("the inputs from a vertex shader")
            self.supplied["VERTEX"] = "passthrough", partners.passthrough(first.inputs, guess)
        if last.stage == "FRAGMENT":
            self._attach(last.outputs)
            return
        self.made_up.append("the vertices")
        if guess:
            self.supplied["FRAGMENT"] = "capture", partners.capture(_written(last))
            self._change(colors={0: self._attachment(0, "R32G32B32A32_SFLOAT")})
        else:
            self.supplied["FRAGMENT"] = "sink", partners.sink(last.outputs)

    def _change(self, **fields: object) -> None:
        self.draw = dataclasses.replace(self.draw, **fields)  # type: ignore[arg-type]

    def _plain_shape(self) -> Draw:
        job, stages = self._parts.job, self._parts.by_stage
        grid = job.grid if job else None
        if "TESSELLATION_CONTROL" in stages or "GEOMETRY" in stages:
            grid = (1, 1)
        self.buffers[_POSITIONS] = geometry.rectangle(-1, -1, 2, 2, grid)
        draw = dataclasses.replace(
            geometry.draw_of(_POSITIONS, grid), size=(job and job.size) or _DEFAULT_SIZE
        )
        if "TESSELLATION_CONTROL" in stages:
            state = {"patchControlPoints": self._parts.control_points}
            return dataclasses.replace(draw, topology="PATCH_LIST", state={**state})
        modes = stages["GEOMETRY"].modes if "GEOMETRY" in stages else {}
        topology = next((name for mode, name in _TOPOLOGIES.items() if mode in modes), draw.topology)
        return dataclasses.replace(draw, topology=topology)

    def _guessed_shape(self, guess: Guess, last: Part) -> Draw:
        """One triangle over all the pixels. For a vertex shader alone, one over each row of them."""
        points, size = [(-1.0, -1.0), (3.0, -1.0), (-1.0, 3.0)], (guess.side, guess.side)
        if last.stage == "VERTEX":
            rows = guess.side if guess.side > 2 else 1
            corners = ((-1, 0), (3, 1), (-1, 2))
            points = [(x, (2 * row + y) / rows - 1) for row in range(rows) for x, y in corners]
            size = (max(1, len(_written(last))), rows)
        self.buffers[_POSITIONS] = geometry.positions(points)
        return Draw(len(points), attributes=(geometry.position(_POSITIONS),), size=size)

    def _feed(self, vertex: Part, has_position: bool) -> None:
        inputs, found = sorted(vertex.inputs, key=lambda varying: varying[:2]), dict[int, Attribute]()
        placed = inputs[-1:] if self._guess else inputs[:has_position]
        for varying in inputs:
            location, scalar = varying.location, varying.type.scalar
            recorded = None if self._guess and varying in placed else self._recorded_attribute(varying)
            if varying in placed and scalar.is_float and scalar.width == 32 and not recorded:
                found[location] = geometry.position(_POSITIONS, location)
                continue
            format_ = elements.vector_format(number_kind(scalar), scalar.width, 4)
            attribute = recorded or Attribute(location, "", format_, elements.texel(format_).stride)
            found[location] = dataclasses.replace(attribute, buffer=f"vertices{location}")
            self.buffers[found[location].buffer] = self._vertices(attribute, scalar)
            self.made_up.append("the vertices")
        self._change(attributes=tuple(found.values()))

    def _recorded_attribute(self, varying: Varying) -> Attribute | None:
        """None too if its format has another kind of number than the input, which would be undefined."""
        attribute = self._parts.attributes.get(varying.location)
        if attribute is None:
            return None
        field = elements.texel(attribute.format).fields[0]
        kind = field.kind if field.kind.endswith("INT") else "SFLOAT"
        is_alike = kind == number_kind(varying.type) and 64 not in (field.bits, varying.type.scalar.width)
        return attribute if is_alike and field.channel in "RGBA" else None

    def _vertices(self, attribute: Attribute, scalar: Type) -> Buffer:
        element, data = elements.texel(attribute.format), b""
        for _ in range(self.draw.count):
            value = elements.pack_color(
                element, "RGBA", self._guess.vertex(scalar) if self._guess else [0] * 4
            )
            data += (bytes(attribute.offset) + value).ljust(attribute.stride, b"\0")
        is_spaced = attribute.stride != element.stride
        return Buffer(data, elements.scalars("UINT", 8) if is_spaced else element)

    def _attach(self, outputs: list[Varying]) -> None:
        colors = {}
        for output in outputs:
            kind = number_kind(output.type)
            is_picture = kind == "SFLOAT" and not self._guess
            format_ = "R8G8B8A8_UNORM" if is_picture else elements.vector_format(kind, 32, 4)
            colors[output.location] = self._attachment(output.location, format_)
        # What a shader does not write is undefined, so it is not stored.
        ends = [output.component + output.type.size for output in outputs]
        written = min([*ends, self._guess.channels if self._guess else 4])
        self._change(colors=colors, state=self.draw.state | {"colorWriteMask": (1 << written) - 1})

    def _attachment(self, location: int, format_: str) -> str:
        if location > 31:
            raise InputError(f"no device has an output at location {location}")
        element, (width, height) = elements.texel(format_), self.draw.size
        limits.check("the size of the framebuffer", element.stride * width * height, limits.BUFFER_BYTES)
        name = FRAMEBUFFER + (f"{location}" if location else "")
        black = elements.pack_color(element, "RGBA", (0, 0, 0, 0 if self._guess else 1))
        self.buffers[name] = Buffer(black * width * height, element, format_, (width, height, 1))
        return name


def _written(vertex: Part) -> list[Varying]:
    """Its outputs, less those that it only declares."""
    index = vertex.module.index
    return varyings(index, vertex.entry, StorageClass.Output, only=lambda id_: bool(index.uses(id_)))
