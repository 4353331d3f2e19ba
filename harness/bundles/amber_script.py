"""Writes an AmberScript that shows a failure with nothing but Amber."""

import dataclasses
import textwrap
from collections.abc import Collection, Iterator

from harness.bundles.amber_buffers import Buffers, plain_element
from harness.bundles.amber_expectations import expectation_lines
from harness.bundles.amber_features import amber_command, feature_lines
from harness.bundles.amber_fitting import fitted
from harness.bundles.amber_pipeline import pipeline_lines, run_line
from harness.bundles.amber_words import InexpressibleError, number
from harness.model import elements
from harness.model.shader import Copy, Draw, Expectation, ExpectColor, ExpectValues, Run, Shader, Write
from harness.oracle.comparison import Baseline
from harness.system.config import Tools
from harness.system.tools import disassemble


def comparing_script(tools: Tools, original: Shader, variant: bytes, compared: list[str]) -> str:
    """Runs both, and expects the same in each compared buffer.

    The variant goes first: memory that a miscompiled one fails to write could be left from the original.
    """
    original = original.without_expectations()
    first = _Writer(tools, original, "original", compared)
    second = _Writer(tools, original.with_spirv(variant), "variant", compared)
    lines = [*second.lines(), *first.lines()]
    ours, theirs = first.buffers.names, second.buffers.names
    lines += [f"EXPECT {theirs[name]} EQ_BUFFER {ours[name]}" for name in compared if name in ours]
    # The variant may need features that the original does not.
    both = original.codes | {
        f"variant of {original.subject}": dataclasses.replace(original.code, spirv=variant)
    }
    return _script(tools, dataclasses.replace(original, codes=both), lines)


def running_script(tools: Tools, shader: Shader, with_expectations: bool = False, listing: str = "") -> str:
    """With the name of a `listing`, the script reads the subject from that file."""
    shader = shader if with_expectations else shader.without_expectations()
    return _script(tools, shader, list(_Writer(tools, shader, "variant").lines(listing)))


def expecting_script(tools: Tools, shader: Shader, baseline: Baseline, actual: dict[str, bytes]) -> str:
    """Expects the reference's value at the first place where the actual result is wrong."""
    difference = baseline.difference(shader, actual)
    assert difference
    buffer, data = shader.buffers[difference.buffer], baseline.buffers[difference.buffer]
    start, stride = difference.first * buffer.element.stride, buffer.element.stride
    expected: Expectation
    if (
        buffer.extent
        and all((f.kind, f.bits) == ("UNORM", 8) for f in buffer.element.fields)
        and buffer.extent[2] == 1
    ):
        color = elements.unpack_color(buffer.element, data[start : start + stride])
        place = (difference.first % buffer.extent[0], difference.first // buffer.extent[0], 1, 1)
        expected = ExpectColor(
            0, difference.buffer, place, tuple(color.get(channel, 0) for channel in "RGBA")
        )
    else:
        element = plain_element(buffer.element.fields[0], data[start : start + stride])
        values = tuple(elements.unpack(element, data[start : start + stride]))
        expected = ExpectValues(0, difference.buffer, start, element, "EQ", values)
    shader = dataclasses.replace(shader, commands=(*shader.without_expectations().commands, expected))
    return _script(tools, shader, list(_Writer(tools, shader, "original", [difference.buffer]).lines()))


def _script(tools: Tools, shader: Shader, lines: list[str]) -> str:
    used = textwrap.wrap(f"Features: {' '.join(shader.features)}", 118) if shader.features else []
    command = amber_command(shader, "FILE") or "shadefuzz run --target TARGET FILE"
    head = ["#!amber", *(f"# {line}" for line in used), "", f"# Run it with: {command}"]
    return "\n".join([*head, *feature_lines(shader, tools), *lines, ""])


class _Writer:
    def __init__(self, tools: Tools, shader: Shader, prefix: str, compared: Collection[str] = ()) -> None:
        self._tools, self._shader = tools, fitted(shader, compared)
        self._codes = {name: f"{prefix}_shader{n}" for n, name in enumerate(self._shader.codes)}
        self.buffers = Buffers(self._shader, prefix)

    def lines(self, listing: str = "") -> Iterator[str]:
        yield from self._shaders(listing)
        for command in self._shader.commands:
            if isinstance(command, Run):
                yield from self._run(command)
            elif isinstance(command, Write | Copy):
                yield from self.buffers.change(command)
            else:
                yield from expectation_lines(command, self.buffers)

    def _shaders(self, listing: str) -> Iterator[str]:
        for name, code in self._shader.codes.items():
            stages = {stage.stage for run in self._shader.runs for stage in run.stages if stage.code == name}
            if stages:
                kind = stages.pop().lower() if len(stages) == 1 else "multi"
                head = f"SHADER {kind} {self._codes[name]} SPIRV-ASM TARGET_ENV spv1.{code.spirv[5]}"
                if listing and name == self._shader.subject:
                    yield from (f"{head} FILE {listing}", "")
                    continue
                text = disassemble(self._tools, code.spirv, "--raw-id", "--no-header").rstrip()
                # Amber ends a shader at these three letters, even inside a string.
                yield from (head, text.replace("END", "E\\ND"), "END", "")

    def _run(self, run: Run) -> Iterator[str]:
        draw, buffers = run.draw, self.buffers
        pipeline, clears = buffers.fresh("pipeline"), list[str]()
        if draw:
            yield from self._attachments(draw, pipeline, clears)
        texels = [d.buffer for b in run.bindings if "TEXEL" in b.kind for d in b.descriptors]
        used = [d.buffer for binding in run.bindings for d in binding.descriptors] + [run.push_constants]
        used += [name for address in run.addresses for name in (address.buffer, address.holder)]
        used += [*(attribute.buffer for attribute in draw.attributes), draw.indices] if draw else []
        for name in filter(None, used):
            yield from buffers.declare(name, name in texels)
        yield from pipeline_lines(run, pipeline, self._codes, buffers.names, buffers.fresh)
        yield from (*clears, run_line(run, pipeline), "")
        buffers.were_written(run.written)

    def _attachments(self, draw: Draw, pipeline: str, clears: list[str]) -> Iterator[str]:
        """Declares them. `clears` gains the commands that fill them, which follow the pipeline."""
        buffers, depth = self.buffers, draw.depth_stencil
        names = [name for name in (*draw.colors.values(), depth) if name]
        if any(self._shader.buffers[name].extent != (*draw.size, 1) and not draw.levels for name in names):
            raise InexpressibleError("an attachment that is larger than the framebuffer")
        if values := buffers.clear_values(names):
            clears += _clear(pipeline, values)
        elif depth and (own := buffers.clear_values([depth])):
            # A `CLEAR` fills all the attachments of a pipeline, so this one gets a pipeline of its own.
            vertex, color, other = map(buffers.fresh, ("passthrough", "unused", "pipeline"))
            yield from buffers.declare(depth, is_cleared=True)
            yield from (f"SHADER vertex {vertex} PASSTHROUGH", f"BUFFER {color} FORMAT B8G8R8A8_UNORM")
            yield from (f"PIPELINE graphics {other}", f"  ATTACH {vertex}")
            yield f"  FRAMEBUFFER_SIZE {draw.size[0]} {draw.size[1]}"
            yield f"  BIND BUFFER {color} AS color LOCATION 0"
            yield from (f"  BIND BUFFER {buffers.names[depth]} AS depth_stencil", "END", *_clear(other, own))
        for name in names:
            yield from buffers.declare(name, is_cleared=bool(values))


def _clear(pipeline: str, values: dict[str, float]) -> Iterator[str]:
    yield f"CLEAR_COLOR {pipeline} {' '.join(str(round(255 * values.get(c, 0))) for c in 'RGBA')}"
    if "D" in values:
        yield f"CLEAR_DEPTH {pipeline} {number(float(values['D']))}"
    if "S" in values:
        yield f"CLEAR_STENCIL {pipeline} {values['S']:.0f}"
    yield f"CLEAR {pipeline}"
