"""Writes an AmberScript that shows a failure with nothing but Amber."""

import itertools
import math
import textwrap
from array import array
from collections.abc import Iterator

from harness.bundles.amber_features import feature_lines
from harness.bundles.amber_pipeline import InexpressibleError, pipeline_lines, run_line
from harness.model import elements, execution, expectations
from harness.model.shader import (
    Buffer,
    Copy,
    Element,
    Expectation,
    ExpectColor,
    ExpectRanges,
    ExpectValues,
    Run,
    Shader,
    Write,
)
from harness.oracle.comparison import Baseline
from harness.system.config import Tools
from harness.system.tools import disassemble

_TYPES = {("SFLOAT", 32): "float", ("SINT", 32): "int32", ("UINT", 32): "uint32", ("UINT", 8): "uint8"}
_WORDS_IN_A_LINE = 8


def comparing_script(tools: Tools, original: Shader, variant: bytes, compared: list[str]) -> str:
    """Runs both, and expects the same in each compared buffer.

    The variant goes first: memory that a miscompiled one fails to write could be left from the original.
    """
    first, second = (
        _Writer(tools, original, "original"),
        _Writer(tools, original.with_spirv(variant), "variant"),
    )
    lines = [*second.lines(), *first.lines()]
    lines += [
        f"EXPECT {second.names[name]} EQ_BUFFER {first.names[name]}"
        for name in compared
        if name in first.names
    ]
    return _script(tools, original, lines)


def running_script(tools: Tools, shader: Shader, with_expectations: bool = False) -> str:
    return _script(tools, shader, list(_Writer(tools, shader, "variant", with_expectations).lines()))


def expecting_script(tools: Tools, shader: Shader, baseline: Baseline, actual: dict[str, bytes]) -> str:
    """Expects the reference's value at the first place where the actual result is wrong."""
    writer, difference = _Writer(tools, shader, "original"), baseline.difference(shader, actual)
    lines = list(writer.lines())
    assert difference
    buffer, data = shader.buffers[difference.buffer], baseline.buffers[difference.buffer]
    start, stride = difference.first * buffer.element.stride, buffer.element.stride
    expected: Expectation
    if buffer.extent:
        color = elements.unpack_color(buffer.element, data[start : start + stride])
        place = (difference.first % buffer.extent[0], difference.first // buffer.extent[0], 1, 1)
        expected = ExpectColor(
            0, difference.buffer, place, tuple(color.get(channel, 0) for channel in "RGBA")
        )
    else:
        element = _plain_element(buffer, buffer.data)
        values = tuple(elements.unpack(element, data[start : start + max(stride, element.stride)]))
        expected = ExpectValues(0, difference.buffer, start, element, "EQ", values)
    return _script(tools, shader, [*lines, *writer.expectation(expected)])


def _script(tools: Tools, shader: Shader, lines: list[str]) -> str:
    used = textwrap.wrap(f"Features: {' '.join(shader.features)}", 118) if shader.features else []
    return (
        "\n".join(["#!amber", *(f"# {line}" for line in used), "", *feature_lines(shader, tools), *lines])
        + "\n"
    )


def _plain_element(buffer: Buffer, data: bytes) -> Element:
    """The buffer's own scalar, where Amber has it and its values can be written in decimal."""
    first = buffer.element.fields[0]
    own = elements.scalars(first.kind, first.bits)
    if (first.kind, first.bits) in _TYPES and not len(data) % own.stride:
        if first.kind != "SFLOAT" or all(map(math.isfinite, elements.unpack(own, data))):
            return own
    return elements.scalars("UINT", 8 if len(data) % 4 else 32)


def _number(value: float) -> str:
    """Amber takes a word for a float only if it has a point."""
    text = repr(value)
    return text.replace("e", ".0e") if isinstance(value, float) and "." not in text else text


def _ranges(expected: ExpectRanges) -> Iterator[str]:
    """Exact words that follow one another share a line."""
    words = enumerate(expectations.words_of(expected))
    for is_exact, run in itertools.groupby(words, lambda word: word[1][0] == word[1][1]):
        listed = list(run)
        for start in range(0, len(listed), _WORDS_IN_A_LINE) if is_exact else ():
            numbers = (_number(low) for _, (low, _) in listed[start : start + _WORDS_IN_A_LINE])
            yield f"IDX {4 * listed[start][0]} EQ {' '.join(numbers)}"
        for n, (low, high) in listed:
            if low < high:
                middle = array("f", [(low + high) / 2])[0]
                margin = max(high - middle, middle - low)
                yield f"IDX {4 * n} TOLERANCE {_number(margin)} EQ {_number(middle)}"


class _Writer:
    """AmberScript cannot write to a buffer, so one that changes between runs becomes a new one."""

    def __init__(self, tools: Tools, shader: Shader, prefix: str, with_expectations: bool = False) -> None:
        self._tools, self._shader, self._prefix = tools, shader, prefix
        self._with_expectations = with_expectations
        self._memory = execution.initial_memory(shader)
        self._on_device: set[str] = set()
        self._count = 0
        #: What each buffer is called in the script now, and the type of its values there.
        self.names: dict[str, str] = {}
        self._elements: dict[str, Element] = {}

    def lines(self) -> Iterator[str]:
        codes = {name: f"{self._prefix}_shader{n}" for n, name in enumerate(self._shader.codes)}
        yield from self._shaders(codes)
        for command in self._shader.commands:
            if isinstance(command, Run):
                yield from self._run(command, codes)
            elif isinstance(command, Write | Copy):
                yield from self._change(command)
            elif self._with_expectations:
                yield from self.expectation(command)

    def expectation(self, expected: Expectation) -> Iterator[str]:
        yield from self._declare(expected.buffer)
        head = f"EXPECT {self.names[expected.buffer]}"
        if isinstance(expected, ExpectRanges):
            yield from (f"{head} {words}" for words in _ranges(expected))
            return
        if not isinstance(expected, ExpectValues | ExpectColor):
            yield from self._declare(expected.other)
            how = {"equal": "EQ", "rmse": "RMSE", "histogram": "EQ_HISTOGRAM_EMD"}[expected.measure]
            margin = f" TOLERANCE {expected.tolerance}" if how != "EQ" else ""
            yield f"{head} {how}_BUFFER {self.names[expected.other]}{margin}"
            return
        margins = [f"{_number(t.amount)}{'%' if t.is_percent else ''}" for t in expected.tolerances]
        if isinstance(expected, ExpectColor):
            x, y, width, height = expected.rectangle
            if not all(0 <= channel <= 1 for channel in expected.color):
                raise InexpressibleError("a colour outside 0 to 1")
            color = " ".join(str(round(255 * channel)) for channel in expected.color)
            margin = f" TOLERANCE {' '.join(margins)}" if margins else ""
            channels = "RGBA"[: len(expected.color)]
            yield f"{head} IDX {x} {y} SIZE {width} {height} EQ_{channels} {color}{margin}"
            return
        fields, declared = expected.element.fields, self._elements[expected.buffer].fields[0]
        for n, value in enumerate(expected.values):
            field = fields[n % len(fields)]
            offset = expected.offset + n // len(fields) * expected.element.stride + field.offset // 8
            margin = f" TOLERANCE {margins[n % len(margins)]}" if margins else ""
            line = f"{head} IDX {offset}{margin} {expected.comparator} {_number(value)}"
            if (field.kind, field.bits) == (declared.kind, declared.bits):
                yield line
            elif any(isinstance(command, ExpectRanges) for command in self._shader.commands):
                # One of a generated program's many checks. Any other script would be pointless without it.
                yield f"# Amber cannot check {field.bits} bits of a word: {line}"
            else:
                raise InexpressibleError(f"an expectation of {field.bits}-bit {field.kind} values")

    def _fresh(self, what: str) -> str:
        self._count += 1
        return f"{self._prefix}_{what}{self._count}"

    def _shaders(self, codes: dict[str, str]) -> Iterator[str]:
        for name, code in self._shader.codes.items():
            stages = {stage.stage for run in self._shader.runs for stage in run.stages if stage.code == name}
            if stages:
                kind = stages.pop().lower() if len(stages) == 1 else "multi"
                yield f"SHADER {kind} {codes[name]} SPIRV-ASM TARGET_ENV spv1.{code.spirv[5]}"
                text = disassemble(self._tools, code.spirv, "--raw-id", "--no-header").rstrip()
                if any(line.strip().startswith("END") for line in text.splitlines()):
                    raise InexpressibleError("a shader with END in a string")
                yield from (text, "END", "")

    def _change(self, command: Write | Copy) -> Iterator[str]:
        name = command.buffer
        if isinstance(command, Copy) and command.source in self._on_device:
            yield from self._declare(name)
            yield f"COPY {self.names[command.source]} TO {self.names[name]}"
            self._on_device.add(name)
            return
        is_whole = isinstance(command, Copy) or len(command.data) * command.times == len(self._memory[name])
        if name in self._on_device and not is_whole:
            raise InexpressibleError("a write to part of a buffer that a run has changed")
        execution.change(self._memory, command)
        self._on_device.discard(name)
        self.names.pop(name, None)

    def _run(self, run: Run, codes: dict[str, str]) -> Iterator[str]:
        draw, pipeline = run.draw, self._fresh("pipeline")
        attachments = [*draw.colors.values(), draw.depth_stencil] if draw else []
        clears = self._clears([name for name in attachments if name and name not in self.names], pipeline)
        texels = [
            d.buffer for binding in run.bindings if "TEXEL" in binding.kind for d in binding.descriptors
        ]
        used = [d.buffer for binding in run.bindings for d in binding.descriptors] + [run.push_constants]
        used += [name for address in run.addresses for name in (address.buffer, address.holder)]
        for name in (
            used + attachments + ([a.buffer for a in draw.attributes] + [draw.indices] if draw else [])
        ):
            if name:
                yield from self._declare(
                    name, name in texels, is_cleared=bool(clears) and name in attachments
                )
        yield from pipeline_lines(run, pipeline, codes, self.names, self._fresh)
        yield from (*clears, run_line(run, pipeline), "")
        self._on_device.update(run.written)

    def _clears(self, attachments: list[str], pipeline: str) -> list[str]:
        """The commands that fill new attachments, if each is one 8-bit colour or one depth."""
        values: dict[str, float] = {}
        for name in attachments:
            element, data = self._shader.buffers[name].element, self._memory[name]
            texel = bytes(data[: element.stride])
            color = elements.unpack_color(element, texel)
            is_plain = all(f.channel in "DS" or (f.kind, f.bits) == ("UNORM", 8) for f in element.fields)
            if (
                not is_plain
                or data != texel * (len(data) // len(texel))
                or (color | values) != (values | color)
            ):
                return []
            values |= color
        lines = [f"CLEAR_COLOR {pipeline} {' '.join(str(round(255 * values.get(c, 0))) for c in 'RGBA')}"]
        if "D" in values:
            lines.append(f"CLEAR_DEPTH {pipeline} {values['D']}")
        if "S" in values:
            lines.append(f"CLEAR_STENCIL {pipeline} {values['S']:.0f}")
        return [*lines, f"CLEAR {pipeline}"] if attachments else []

    def _declare(self, name: str, has_format: bool = False, is_cleared: bool = False) -> Iterator[str]:
        if name in self.names:
            return
        buffer, data = self._shader.buffers[name], bytes(self._memory[name])
        self.names[name] = self._fresh("image" if buffer.extent else "buffer")
        element = _plain_element(buffer, data)
        if buffer.extent or has_format:
            texel = elements.texel(buffer.format)
            element = elements.scalars("UINT", 8 * texel.stride) if "_PACK" in buffer.format else texel
        self._elements[name] = element
        if buffer.extent:
            if buffer.view not in ("1D", "2D", "3D") or buffer.levels > 1:
                raise InexpressibleError("an image with layers or levels")
            sides = zip(("WIDTH", "HEIGHT", "DEPTH")[: int(buffer.view[0])], buffer.extent, strict=False)
            head = f"IMAGE {self.names[name]} FORMAT {buffer.format} DIM_{buffer.view}"
            head += "".join(f" {side} {length}" for side, length in sides)
            if buffer.samples > 1:
                head += f" SAMPLES {buffer.samples}"
            if is_cleared or buffer.samples > 1:
                yield head
                return
        else:
            type_ = buffer.format if has_format else _TYPES[element.fields[0].kind, element.fields[0].bits]
            head = f"BUFFER {self.names[name]} DATA_TYPE {type_}"
        if not any(data):
            yield head + ("" if buffer.extent else f" SIZE {len(data) // element.stride}") + " FILL 0"
            return
        numbers = " ".join(map(_number, elements.unpack(element, data)))
        yield from (f"{head} DATA", *textwrap.wrap(numbers, 120, break_on_hyphens=False), "END")
