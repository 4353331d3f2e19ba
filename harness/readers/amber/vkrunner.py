"""VkRunner's dialect, in which piglit's Vulkan tests are written. Amber's VkScript began as a copy of it."""

import contextlib
import dataclasses
import re
from collections.abc import Callable, Iterator

from fuzzcore import InputError
from fuzzcore.analysis.layout import laid_out
from harness.model import elements
from harness.model.elements import Number
from harness.model.result import UnsupportedError
from harness.model.shader import Buffer, Element, Field, Run, Shader, Tolerance, Write
from harness.readers import geometry, reflection
from harness.readers.amber.data_types import DataType, glsl_type
from harness.readers.amber.sources import Sources
from harness.readers.amber.tokens import parse_number
from harness.readers.amber.vkscript import PUSHED, VkScriptReader

_OPENGL = re.compile(r"^(GL(SL)?( ES| COMPAT| CORE)? *>=|\[(vertex|fragment) program\])", re.M)
_RESTART = 0xFFFF


def read_vkrunner(text: str, sources: Sources) -> Shader:
    if _OPENGL.search(text):
        whose = "piglit's shader_runner" if re.search(r"^\[test\]", text, re.M) else "Mesa's shader-db"
        raise InputError(
            f"it is an OpenGL program for {whose}, and no VkRunner script: save its stages as .vert and .frag"
        )
    return _Reader(text, sources).read()


class _Reader(VkScriptReader):
    def __init__(self, text: str, sources: Sources) -> None:
        super().__init__(text, sources)
        self._tolerances = (Tolerance(0.01),)
        self._pipeline.state["depthCompareOp"] = "COMPARE_OP_LESS"
        #: For each kind of buffer, whether it is std140, and whether it is row-major.
        self._layouts = {"push": (False, False), "ubo": (True, False), "ssbo": (False, False)}

    def _require(self) -> None:
        if not self._tokens.accept("vulkan"):
            super()._require()
        elif found := re.fullmatch(r"(\d{1,2}\.\d{1,2})(\.\d+)?", self._tokens.word("a version")):
            self._script.needs.append(f"Vulkan {found[1]}")
        else:
            raise InputError("expected a version such as 1.1.0")

    def _indices(self) -> None:
        """They have 16 bits here, and 32 when they are drawn."""
        super()._indices()
        rows, words = self._rows["indices"], elements.scalars("UINT", 32)
        rows[-1] = elements.pack(
            words, [-1 if n == _RESTART else n for n in elements.unpack(words, rows[-1])]
        )

    def _number(self, field: Field) -> Number:
        """A float in hexadecimal is its bits."""
        is_bits = field.kind == "SFLOAT" and self._tokens.peek().lower().startswith("0x")
        return elements.from_bits(field, int(self._tokens.number())) if is_bits else self._tokens.number()

    def _numbers(self, element: Element) -> list[Number]:
        numbers = [self._number(element.fields[0])]
        while parse_number(self._tokens.peek()) is not None:
            numbers.append(self._number(element.fields[0]))
        if len(numbers) % len(element.fields):
            raise InputError(f"{len(numbers)} values do not fill elements of {len(element.fields)}")
        return numbers

    def _commands(self) -> dict[str, Callable[[], None]]:
        return super()._commands() | {
            "push": self._push,
            "ubo": lambda: self._buffer("ubo", "UNIFORM_BUFFER"),
            "ssbo": lambda: self._buffer("ssbo", "STORAGE_BUFFER"),
            "patchControlPoints": self._control_points,
        }

    def _control_points(self) -> None:
        self._pipeline.state["patchControlPoints"] = self._tokens.integer(1, 32)

    def _has_set_layout(self, kind: str) -> bool:
        if not self._tokens.accept("layout"):
            return False
        words = []
        while self._tokens.peek():
            words.append(self._tokens.one_of("layout", ("std140", "std430", "row_major", "column_major")))
        is_std140 = "std140" in words or (kind == "ubo" and "std430" not in words)
        self._layouts[kind] = (is_std140, "row_major" in words)
        return True

    def _push(self) -> None:
        if not self._has_set_layout("push"):
            self._script.buffers.setdefault(PUSHED, Buffer(b"", elements.scalars("UINT", 32)))
            self._pipeline.push_constants = PUSHED
            self._put(PUSHED, "push")

    def _buffer(self, kind: str, descriptor: str) -> None:
        if self._has_set_layout(kind):
            return
        name = self._bound(descriptor)
        if self._tokens.accept("subdata"):
            self._put(name, kind)
        else:
            self._script.grow(name, self._tokens.integer(1))

    def _uniform(self) -> None:
        if self._tokens.accept("ubo"):
            self._put(self._bound("UNIFORM_BUFFER"), "ubo", may_be_ambers=True)
        else:
            self._push()

    def _element(self, type_: DataType, kind: str) -> Element:
        """A list is laid out as an array. A matrix's values are given by columns, however it is stored."""
        is_std140, is_row_major = self._layouts[kind]
        rows, columns = type_.rows, type_.columns
        if not (is_row_major and columns > 1):
            return dataclasses.replace(type_, is_array=True).element(is_std140)
        turned = dataclasses.replace(type_, rows=columns, columns=rows).element(is_std140)
        fields = tuple(
            turned.fields[row * columns + column] for column in range(columns) for row in range(rows)
        )
        return Element(fields, turned.stride)

    def _put(self, name: str, kind: str, may_be_ambers: bool = False) -> None:
        type_, offset = glsl_type(self._tokens.word("a type")), self._tokens.integer()
        element = self._element(type_, kind)
        values = self._numbers(element)
        count, packed = len(values) // len(element.fields), type_.element(True)
        if may_be_ambers and self._fits(name, offset, packed, count) > self._fits(
            name, offset, element, count
        ):
            element = packed
        writes = list(_writes(name, offset, element, values))
        self._script.grow(name, writes[-1].offset + len(writes[-1].data))
        self._script.update(name, element=elements.scalars(type_.kind, type_.bits))
        # A command that Amber has too takes effect in order, as it does there.
        is_early = kind == "ubo" and not may_be_ambers
        self._script.add(self._tokens.line, *writes, before=self._queued() if is_early else 0)

    def _fits(self, name: str, offset: int, element: Element, count: int) -> bool:
        """Whether each value lands on a scalar of the block. Amber packs a list, and users mix the two up."""
        scalars = set()
        for index in (module.index for module in self._script.modules.values()):
            with contextlib.suppress(UnsupportedError):
                for block in reflection.resources(index, index.entry_points[0]):
                    if name == f"set{block.set}_binding{block.binding}" and block.type.size < 1 << 16:
                        scalars |= {scalar.offset for scalar in laid_out(index, block.type)}
        return all(
            offset + n * element.stride + f.offset // 8 in scalars
            for n in range(count)
            for f in element.fields
        )

    def _queued(self) -> int:
        """How many commands VkRunner has not yet submitted. They all see what is written to a buffer now."""
        count = 0
        for n, command in enumerate(reversed(self._script.commands), 1):
            if isinstance(command, Run):
                count = n
            elif not isinstance(command, Write):
                break
        return count

    def _draw_rectangle(self, box: list[float], is_patch: bool) -> None:
        left, top, width, height = box
        name = f"rectangle {box}"
        self._script.reserve(32)
        corners = [(x, y) for y in (top, top + height) for x in (left, left + width)]
        self._script.buffers[name] = geometry.positions(corners)
        draw, pipeline = geometry.draw_of(name, None), self._pipeline
        if is_patch:
            draw = dataclasses.replace(draw, topology="PATCH_LIST")
            pipeline = dataclasses.replace(pipeline, state=pipeline.state | {"patchControlPoints": 4})
        self._script.draw(self._tokens.line, pipeline, draw)

    def _probed(
        self, type_: DataType, tolerances: tuple[Tolerance, ...]
    ) -> tuple[Element, tuple[Number, ...], tuple[Tolerance, ...]]:
        """Each row has its tolerance, and integers have none."""
        element = self._element(type_, "ssbo")
        return (
            element,
            tuple(self._numbers(element)),
            tolerances[: type_.rows if type_.kind == "SFLOAT" else 0],
        )


def _writes(name: str, offset: int, element: Element, values: list[Number]) -> Iterator[Write]:
    """One for each stretch of values. The padding between them may be another value's place."""
    data, size = elements.pack(element, values), element.fields[0].bits // 8
    starts = sorted(n + f.offset // 8 for n in range(0, len(data), element.stride) for f in element.fields)
    first = starts[0]
    for start, following in zip(starts, [*starts[1:], -1], strict=True):
        if following != start + size:
            yield Write(name, offset + first, data[first : start + size])
            first = following
