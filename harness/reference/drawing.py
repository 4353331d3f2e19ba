"""Does a draw of triangles in the interpreter, for some pixels or for all."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator

from fuzzcore.interpreter.dispatch import Memory
from fuzzcore.interpreter.entry import Entry, Interface, Resources
from fuzzcore.interpreter.invocations import Invocations, Shaded
from fuzzcore.interpreter.storage import Codec
from fuzzcore.interpreter.values import (
    Cause,
    Doubt,
    StoppedError,
    Unknown,
    Value,
    bounds,
    is_same,
    joined,
    scalars,
    tainted,
    typical,
)
from fuzzcore.spirv.enums import BuiltIn, Decoration
from harness.model import elements
from harness.model.shader import Draw, Shader
from harness.reference.texels import color_at, stores_of
from harness.reference.triangles import ON_AN_EDGE, Triangle

Pixel = tuple[int, int]

NOT_COMPUTED = Doubt(Cause.UNMODELLED, "a pixel that was not among those interpreted")
_DISTANCES = (BuiltIn.ClipDistance, BuiltIn.CullDistance)
_DEFAULTS = {"polygonMode": "FILL", "cullMode": "NONE", "rasterizationSamples": "1"}
#: The vertices of the nth triangle, with the provoking one first, and how many triangles there are.
_TOPOLOGIES: dict[str, tuple[Callable[[int], tuple[int, int, int]], Callable[[int], int]]] = {
    "TRIANGLE_LIST": (lambda n: (3 * n, 3 * n + 1, 3 * n + 2), lambda count: count // 3),
    "TRIANGLE_STRIP": (lambda n: (n, n + 1 + n % 2, n + 2 - n % 2), lambda count: count - 2),
    "TRIANGLE_FAN": (lambda n: (n + 1, n + 2, 0), lambda count: count - 2),
}


def _refuse(what: str) -> StoppedError:
    return StoppedError(Doubt(Cause.UNMODELLED, f"{what} is not modelled"))


def _check(draw: Draw, entries: dict[str, Entry]) -> None:
    if entries.keys() != {"VERTEX", "FRAGMENT"} or draw.topology not in _TOPOLOGIES or draw.levels:
        raise _refuse("a draw of other things than triangles, with other stages, or into a smaller level")
    # Even where the pixels that are interpreted write nothing, others may.
    if any(entry.may_write_resources for entry in entries.values()):
        raise _refuse("a draw that writes to a buffer or an image")
    if BuiltIn.SampleMask in entries["FRAGMENT"].output_keys:
        raise _refuse("a sample mask")
    if not entries["VERTEX"].output_keys.isdisjoint((BuiltIn.Layer, BuiltIn.ViewportIndex)):
        raise _refuse("a choice of layer or of viewport")
    for name, value in draw.state.items():
        if (name.endswith("Enable") and value) or not str(value).endswith(_DEFAULTS.get(name, "")):
            raise _refuse(f"the pipeline state {name}")


class Drawing:
    def __init__(
        self, shader: Shader, draw: Draw, entries: dict[str, Entry], resources: Resources, is_thorough: bool
    ) -> None:
        _check(draw, entries)
        self._shader, self._draw = shader, draw
        self._vertex, self._fragment = (
            Invocations(entries[s], resources, is_thorough) for s in ("VERTEX", "FRAGMENT")
        )
        self._viewport = draw.viewport or (0, 0, *draw.size, 0, 1)
        fragment = entries["FRAGMENT"]
        self._flat, self._linear = (
            {key for key, id_ in fragment.input_keys.items() if fragment.is_decorated(id_, decoration)}
            for decoration in (Decoration.Flat, Decoration.NoPerspective)
        )
        self._has_inputs = any(key != BuiltIn.FragCoord for key in fragment.input_keys)
        self._fixed: Interface = {BuiltIn.HelperInvocation: False, BuiltIn.SampleId: 0, BuiltIn.ViewIndex: 0}
        #: Why some lawful way through the code was not followed, if one was not.
        self.unexplored: Doubt | None = None
        self._spend = fragment.program.budget.spend

    def run(self, memory: Memory, pixels: Collection[Pixel] | None) -> None:
        draw, (left, top, width, height) = self._draw, self._viewport[:4]
        columns, rows = (
            range(max(0, math.floor(min(a, a + side))), min(limit, math.ceil(max(a, a + side))))
            for a, side, limit in zip((left, top), (width, height), draw.size, strict=True)
        )
        if any(edge % 1 for edge in self._viewport[:4]):
            raise _refuse("a viewport that does not lie on whole pixels")
        for name in draw.colors.values() if pixels is not None else ():
            kept = [
                self._bytes_of(name, pixel)
                for pixel in pixels or ()
                if max(map(int.__sub__, pixel, draw.size)) < 0
            ]
            memory[name].forget(NOT_COMPUTED, kept)
        for instance in range(draw.first_instance, draw.first_instance + draw.instances):
            triangles = [triangle for triangle in self._triangles(memory, instance) if triangle.area]
            edges = Counter(edge for triangle in triangles for edge in triangle.edges)
            owners = {edge: triangle for triangle in triangles for edge in triangle.edges}
            for triangle in triangles:
                neighbours = [owners[b, a] for a, b in triangle.edges if (b, a) in owners]
                is_seamless = all(self._is_seamless(triangle, other) for other in neighbours)
                for x, y in _within(triangle, columns, rows, pixels):
                    self._spend(1)
                    is_inside, is_unsure, is_shared = triangle.covers(x, y, edges)
                    doubt = ON_AN_EDGE if is_unsure or (is_shared and not is_seamless) else None
                    if is_inside:
                        shaded = self._shade(triangle, x, y)
                        self.unexplored = self.unexplored or shaded.doubt
                        self._write(memory, (x, y), shaded, doubt)
                    elif is_unsure:
                        self._write(memory, (x, y), Shaded([None], None, ON_AN_EDGE), doubt)

    def _is_seamless(self, one: Triangle, other: Triangle) -> bool:
        flat = [key for key in self._flat if key in one.provoking]
        return not self._has_inputs or (
            one.agrees_with(other) and all(is_same(one.provoking[key], other.provoking[key]) for key in flat)
        )

    def _triangles(self, memory: Memory, instance: int) -> Iterator[Triangle]:
        draw, (corners_of, count_of) = self._draw, _TOPOLOGIES[self._draw.topology]

        @functools.cache
        def vertex(number: int) -> Interface:
            inputs: Interface = {BuiltIn.VertexIndex: number, BuiltIn.InstanceIndex: instance}
            inputs |= {BuiltIn.BaseVertex: draw.first, BuiltIn.BaseInstance: draw.first_instance}
            inputs |= {BuiltIn.DrawIndex: 0, BuiltIn.ViewIndex: 0}
            for attribute in draw.attributes:
                element, storage = elements.texel(attribute.format), memory[attribute.buffer]
                offset = attribute.offset + attribute.stride * (
                    instance if attribute.per_instance else number
                )
                if offset + element.stride > len(storage.data) or element.fields[0].bits == 64:
                    raise _refuse("a vertex input of 64 bits, or past the end of its buffer")
                inputs.update(
                    ((attribute.location, n), x) for n, x in enumerate(color_at(storage, element, offset))
                )
            shaded = self._vertex.vertex(inputs)
            outputs, self.unexplored = shaded.merged(), self.unexplored or shaded.doubt
            distances = scalars(tuple(outputs.get(built_in, ()) for built_in in _DISTANCES))
            if not all(map(_cuts_nothing, distances)):
                raise _refuse("a clip or cull distance")
            return {key: tainted(value, shaded.doubt) for key, value in outputs.items()}

        def number_at(n: int) -> int:
            return draw.first + (
                typical(memory[draw.indices].load(4 * n, Codec(False, 4))) if draw.indices else n
            )

        for n in range(count_of(draw.count)):
            yield Triangle([vertex(number_at(corner)) for corner in corners_of(n)], self._viewport)

    def _shade(self, triangle: Triangle, x: int, y: int) -> Shaded:
        # A triangle's area is positive when it is clockwise on the screen.
        is_clockwise = (
            str(self._draw.state.get("frontFace", "COUNTER")).removeprefix("FRONT_FACE_") == "CLOCKWISE"
        )
        fixed = self._fixed | {BuiltIn.FrontFacing: (triangle.area > 0) == is_clockwise}
        try:
            return self._fragment.pixel(
                x, y, lambda x, y: triangle.inputs(x, y, self._flat, self._linear) | fixed
            )
        except StoppedError as stop:
            raise StoppedError(stop.doubt._replace(text=f"at pixel ({x}, {y}), {stop.doubt.text}")) from None

    def _bytes_of(self, name: str, pixel: Pixel) -> range:
        buffer = self._shader.buffers[name]
        assert buffer.extent
        start = (pixel[1] * buffer.extent[0] + pixel[0]) * buffer.element.stride
        return range(start, start + buffer.element.stride)

    def _write(self, memory: Memory, pixel: Pixel, shaded: Shaded, doubt: Doubt | None) -> None:
        mask, doubt = int(self._draw.state.get("colorWriteMask", 0xF)), shaded.doubt or doubt
        unwritten = Unknown(0.0, Doubt(Cause.UNDEFINED, "a channel that the shader has no output for"))
        for location, name in self._draw.colors.items():
            storage, element = memory[name], self._shader.buffers[name].element
            start = self._bytes_of(name, pixel).start
            options: dict[tuple[int, Codec], list[Value]] = {}
            for outputs in shaded.outcomes:
                color = [
                    (outputs or {}).get((location, n), unwritten) if mask >> n & 1 else None for n in range(4)
                ]
                for offset, codec, value in stores_of(element, color):
                    kept = storage.load(start + offset, codec) if outputs is None else value
                    options.setdefault((offset, codec), []).append(kept)
            for (offset, codec), values in options.items():
                storage.store(start + offset, codec, tainted(joined(values, shaded.reason), doubt))


def _cuts_nothing(distance: Value) -> bool:
    """One that is never written is only declared, as glslang does."""
    if isinstance(distance, Unknown):
        return distance.doubt.cause == Cause.UNDEFINED
    return bool(bounds(distance)[0] > 0)


def _within(
    triangle: Triangle, columns: range, rows: range, pixels: Collection[Pixel] | None
) -> Iterable[Pixel]:
    """The pixels in the triangle's bounding box."""
    xs, ys = (
        range(max(span.start, math.floor(min(ends)) - 1), min(span.stop, math.ceil(max(ends)) + 1))
        for span, ends in zip((columns, rows), zip(*triangle.corners, strict=True), strict=True)
    )
    if pixels is None:
        return itertools.product(xs, ys)
    return [(x, y) for x, y in pixels if x in xs and y in ys]
