"""VkScript, as Amber reads it."""

import dataclasses
import re
from collections.abc import Callable

from fuzzcore import InputError
from fuzzcore.settings import check_name
from harness.model import elements, limits
from harness.model.elements import Number
from harness.model.shader import (
    FRAMEBUFFER,
    Attribute,
    Binding,
    Buffer,
    Descriptor,
    Draw,
    Element,
    ExpectColor,
    ExpectValues,
    Field,
    Run,
    Shader,
    Stage,
    Tolerance,
    Write,
)
from harness.readers.amber.data_types import DataType, format_data, glsl_type
from harness.readers.amber.script import DEFAULT_COLOR_FORMAT, TOPOLOGIES, Pipeline, Script
from harness.readers.amber.sources import Sources
from harness.readers.amber.tokens import Tokens
from harness.readers.amber.vkscript_state import STATE_COMMANDS, read_state

_STAGE = r"(vertex|tessellation control|tessellation evaluation|geometry|fragment|compute)"
_SHADER_HEADER = re.compile(rf"{_STAGE} shader( passthrough| spirv hex| spirv| binary)?")
_LANGUAGES = {None: "GLSL", " spirv": "SPIRV-ASM", " spirv hex": "SPIRV-HEX", " binary": "SPIRV-WORDS"}
_COMPARATORS = {"==": "EQ", "~=": "EQ", "!=": "NE", "<": "LT", "<=": "LE", ">": "GT", ">=": "GE"}
_GL_TYPES = {"half": ("SFLOAT", 16), "float": ("SFLOAT", 32), "double": ("SFLOAT", 64)} | {
    prefix + name: (kind, bits)
    for prefix, kind in (("", "SINT"), ("u", "UINT"))
    for name, bits in (("byte", 8), ("short", 16), ("int", 32))
}
_GL_TOPOLOGIES = {
    **{f"GL_{shape}S": f"{shape}_LIST" for shape in ("POINT", "LINE", "TRIANGLE")},
    **{f"GL_{name}": name for name in ("LINE_STRIP", "TRIANGLE_STRIP", "TRIANGLE_FAN")},
    **{f"GL_{shape}S_ADJACENCY": f"{shape}_LIST_WITH_ADJACENCY" for shape in ("LINE", "TRIANGLE")},
    **{f"GL_{shape}_STRIP_ADJACENCY": f"{shape}_STRIP_WITH_ADJACENCY" for shape in ("LINE", "TRIANGLE")},
    "GL_PATCHES": "PATCH_LIST",
}
PUSHED = "push_constant"
_WORDS = elements.scalars("UINT", 32)


def read_vkscript(text: str, sources: Sources) -> Shader:
    return VkScriptReader(text, sources).read()


def _is_header(line: str) -> bool:
    return bool(re.fullmatch(r"\[[a-z ]+\]\s*(#.*)?", line))


class VkScriptReader:
    def __init__(self, text: str, sources: Sources) -> None:
        self._tokens, self._sources, self._script = Tokens(text, separators="(),"), sources, Script()
        self._pipeline = Pipeline(is_graphics=True)
        self._color_format = DEFAULT_COLOR_FORMAT
        self._tolerances: tuple[Tolerance, ...] = ()
        self._columns: list[str] = []
        self._rows: dict[str, list[bytes]] = {}
        #: The sections of each stage that are not yet compiled, by their first lines.
        self._glsl: dict[str, dict[int, str]] = {}

    def read(self) -> Shader:
        tokens = self._tokens
        sections: dict[str, Callable[[], None]] = {
            "require": self._require,
            "indices": self._indices,
            "vertex data": self._vertex_data,
            "test": self._test,
        }
        section: Callable[[], None] | None = None
        try:
            while tokens.next_line():
                if tokens.peek().startswith("["):
                    title = " ".join(tokens.rest()).strip("[]")
                    self._end_of_section()
                    section = sections.get(title)
                    if section is None:
                        self._shader_or_comment(title)
                    elif title == "test":
                        self._link_sections()
                elif section is None:
                    raise InputError(f"expected a section such as [test], not {tokens.peek()!r:.40}")
                else:
                    section()
            self._link_sections()
        except InputError as error:
            place = error.place if error.place.startswith("line") else f"line {tokens.line}"
            raise InputError(error.cause, place=place) from None
        # Every buffer is bound in every run, whichever command first names it.
        bindings, pushed = tuple(self._pipeline.bindings.values()), self._pipeline.push_constants
        self._script.commands = [
            dataclasses.replace(command, bindings=bindings, push_constants=pushed)
            if isinstance(command, Run)
            else command
            for command in self._script.commands
        ]
        return self._script.finish()

    def _end_of_section(self) -> None:
        for name, rows in self._rows.items():
            self._script.update(name, data=self._script.buffers[name].data + b"".join(rows))
        self._rows, self._columns = {}, []

    def _shader_or_comment(self, title: str) -> None:
        first_line, text = self._tokens.line + 1, self._tokens.raw(_is_header)
        if title == "comment":
            return
        found = _SHADER_HEADER.fullmatch(title)
        if found is None or (found[2] == " passthrough" and found[1] != "vertex"):
            raise InputError(f"unknown section [{title:.40}]")
        name, language = found[1].replace(" ", "_"), _LANGUAGES.get(found[2])
        if language == "GLSL":
            self._glsl.setdefault(name, {})[first_line] = text
        else:
            module = (
                self._sources.compile(text, language, name.upper(), None, first_line) if language else None
            )
            self._script.add_module(name, module)
        self._pipeline.stages[name.upper()] = Stage(name.upper(), name)

    def _link_sections(self) -> None:
        """The GLSL sections of one stage make one module."""
        for name, texts in self._glsl.items():
            if name in self._script.codes:
                raise InputError(f"the {name} shader is given twice, and only GLSL sections can be linked")
            try:
                self._script.add_module(name, self._sources.linked(texts, "GLSL", name.upper(), None))
            except InputError as error:
                raise InputError(error.cause, place=error.place or f"line {min(texts) - 1}") from None
        self._glsl = {}
        # The last module is the subject, so they keep the order of their sections.
        self._script.codes = {s.code: self._script.codes[s.code] for s in self._pipeline.stages.values()}

    def _require(self) -> None:
        tokens, word = self._tokens, self._tokens.word()
        if word == "framebuffer":
            self._color_format = tokens.word("a format")
            elements.texel(self._color_format)
        elif word == "depthstencil":
            self._pipeline.depth_stencil = self._script.new_attachment("depth", tokens.word("a format"))
        elif word == "fbsize":
            self._pipeline.size = (tokens.integer(1, limits.IMAGE_SIDE), tokens.integer(1, limits.IMAGE_SIDE))
        elif word == "fence_timeout":
            tokens.integer()
        else:
            self._script.require(word)

    def _indices(self) -> None:
        self._pipeline.indices = "indices"
        self._script.buffers.setdefault("indices", Buffer(b"", _WORDS))
        self._rows.setdefault("indices", []).append(elements.pack(_WORDS, self._tokens.numbers()))

    def _vertex_data(self) -> None:
        if not self._columns:
            self._columns = [self._column(word) for word in self._tokens.rest()]
            return
        for name in self._columns:
            element = self._script.buffers[name].element
            self._rows.setdefault(name, []).append(
                elements.pack(element, [self._number(field) for field in element.fields])
            )

    def _number(self, field: Field) -> Number:
        return self._tokens.number()

    def _column(self, word: str) -> str:
        found = re.fullmatch(r"([0-9]{1,2})/(\w+)(?:/(\w+))?", word)
        if found is None:
            raise InputError(f"expected LOCATION/FORMAT, not {word!r:.40}")
        location, format_ = int(found[1]), found[2]
        if found[3]:
            check_name("GL type", format_, _GL_TYPES)
            kind, bits = _GL_TYPES[format_]
            format_ = elements.vector_format(kind, bits, glsl_type(found[3]).rows)
        name, element = f"vertices{location}", format_data(format_, padded=True)
        self._script.buffers[name] = Buffer(b"", element, format_)
        self._pipeline.attributes[location] = Attribute(location, name, format_, element.stride)
        return name

    # The [test] section

    def _commands(self) -> dict[str, Callable[[], None]]:
        tokens = self._tokens
        return {
            "clear": self._clear,
            "draw": self._draw,
            "probe": lambda: self._probe_buffer() if tokens.accept("ssbo") else self._probe(relative=False),
            "relative": self._relative_probe,
            "ssbo": self._ssbo,
            "uniform": self._uniform,
            "tolerance": lambda: setattr(self, "_tolerances", tokens.tolerances()),
            "patch": self._patch,
        }

    def _test(self) -> None:
        tokens, commands = self._tokens, self._commands()
        stages = ("vertex", "tessellation", "geometry", "fragment", "compute")
        word = tokens.one_of("command", (*commands, *stages, *STATE_COMMANDS))
        if word in commands:
            commands[word]()
        elif word in STATE_COMMANDS:
            self._pipeline.state[word] = read_state(word, tokens)
        elif word == "compute" and tokens.peek() != "entrypoint":
            self._script.dispatch(
                tokens.line, self._pipeline, (tokens.integer(), tokens.integer(), tokens.integer())
            )
        else:
            stage = f"{word}_{tokens.word()}".upper() if word == "tessellation" else word.upper()
            tokens.expect("entrypoint")
            if stage not in self._pipeline.stages:
                raise InputError(f"the script has no {stage.lower()} shader")
            self._pipeline.stages[stage] = dataclasses.replace(
                self._pipeline.stages[stage], entry=tokens.word()
            )

    def _graphics(self) -> Pipeline:
        self._pipeline.colors[0] = self._script.new_attachment(FRAMEBUFFER, self._color_format)
        self._script.size_attachments(self._pipeline, "the test")
        return self._pipeline

    def _patch(self) -> None:
        self._tokens.expect("parameter")
        self._pipeline.state["patchControlPoints"] = self._tokens.integer_after("vertices", 1, 32)

    def _clear(self) -> None:
        tokens, pipeline = self._tokens, self._pipeline
        if tokens.accept("color"):
            pipeline.clear_color = tuple(tokens.finite() for _ in range(4))
        elif tokens.accept("depth"):
            pipeline.clear_depth = tokens.finite()
        elif tokens.accept("stencil"):
            pipeline.clear_stencil = tokens.integer(0, 255)
        else:
            self._script.clear(tokens.line, self._graphics())

    def _draw(self) -> None:
        tokens, pipeline = self._tokens, self._graphics()
        is_rectangle = tokens.one_of("draw", ("rect", "arrays")) == "rect"
        flags = set()
        while tokens.peek() in (("ortho", "patch") if is_rectangle else ("indexed", "instanced")):
            flags.add(tokens.word())
        if is_rectangle:
            box = [tokens.finite() for _ in range(4)]
            if "ortho" in flags:
                box = [2 * value / pipeline.size[n % 2] - (n < 2) for n, value in enumerate(box)]
            self._draw_rectangle(box, is_patch="patch" in flags)
            return
        topology = tokens.word("a topology").removeprefix("VK_PRIMITIVE_TOPOLOGY_")
        topology = _GL_TOPOLOGIES.get(topology, topology)
        check_name("topology", topology, TOPOLOGIES)
        first, count = tokens.integer(), tokens.integer(1)
        instances = tokens.integer(1) if "instanced" in flags and tokens.peek() else 1
        self._script.draw_array(
            tokens.line, pipeline, Draw(count, topology, first, instances), "indexed" in flags
        )

    def _draw_rectangle(self, box: list[float], is_patch: bool) -> None:
        if is_patch:
            raise InputError("draw rect patch is not supported")
        self._script.draw_rectangle(self._tokens.line, self._pipeline, box)

    def _relative_probe(self) -> None:
        self._tokens.expect("probe")
        self._probe(relative=True)

    def _probe(self, relative: bool) -> None:
        tokens, size = self._tokens, self._graphics().size
        shape = tokens.word() if tokens.peek() in ("all", "rect") else "point"
        channels = tokens.one_of("word", ("rgb", "rgba"))
        box = [0, 0, *size] if shape == "all" else [0, 0, 1, 1]
        for n in range({"all": 0, "rect": 4, "point": 2}[shape]):
            box[n] = int(tokens.finite() * (size[n % 2] if relative else 1))
        if min(box) < 0:
            raise InputError("a probe's place cannot be negative")
        color = tuple(tokens.finite() for _ in channels)
        rectangle = (box[0], box[1], box[2], box[3])
        self._script.add(
            tokens.line, ExpectColor(tokens.line, FRAMEBUFFER, rectangle, color, self._tolerances)
        )

    def _bound(self, kind: str | None) -> str:
        """The buffer at the binding that the next word names. With a kind, it is made if it is new."""
        word = self._tokens.word("a binding")
        found = re.fullmatch(r"(?:([0-9]{1,2}):)?([0-9]{1,4})", word)
        if found is None:
            raise InputError(f"expected a binding such as 0:1, not {word!r:.40}")
        slot = (int(found[1] or 0), int(found[2]))
        name = f"set{slot[0]}_binding{slot[1]}"
        if kind:
            self._script.buffers.setdefault(name, Buffer(b"", _WORDS))
            if (
                self._pipeline.bindings.setdefault(slot, Binding(*slot, kind, (Descriptor(name),))).kind
                != kind
            ):
                raise InputError(f"binding {word} is both a uniform and a storage buffer")
        elif slot not in self._pipeline.bindings:
            raise InputError(f"no buffer is at binding {word}")
        return name

    def _ssbo(self) -> None:
        name = self._bound("STORAGE_BUFFER")
        if self._tokens.accept("subdata"):
            self._write(name, std140=False)
        else:
            self._script.grow(name, self._tokens.integer(1))

    def _uniform(self) -> None:
        if self._tokens.accept("ubo"):
            self._write(self._bound("UNIFORM_BUFFER"), std140=True)
        else:
            self._script.buffers.setdefault(PUSHED, Buffer(b"", _WORDS))
            self._pipeline.push_constants = PUSHED
            self._write(PUSHED, std140=False)

    def _write(self, name: str, std140: bool) -> None:
        tokens = self._tokens
        element, offset, values = (
            glsl_type(tokens.word("a type")).element(std140),
            tokens.integer(),
            tokens.numbers(),
        )
        if len(values) % len(element.fields):
            raise InputError(f"{len(values)} values do not fill elements of {len(element.fields)}")
        data, last = elements.pack(element, values), element.fields[-1]
        self._script.grow(name, offset + len(data))
        self._script.update(name, element=elements.scalars(last.kind, last.bits))
        # The padding after the last value may be another value's place.
        padding = element.stride - (last.offset + last.bits) // 8
        self._script.add(tokens.line, Write(name, offset, data[: len(data) - padding]))

    def _probe_buffer(self) -> None:
        tokens = self._tokens
        type_, name, offset = glsl_type(tokens.word("a type")), self._bound(None), tokens.integer()
        word = tokens.one_of("comparison", _COMPARATORS)
        element, values, tolerances = self._probed(type_, self._tolerances if word == "~=" else ())
        self._script.add(
            tokens.line,
            ExpectValues(tokens.line, name, offset, element, _COMPARATORS[word], values, tolerances),
        )

    def _probed(
        self, type_: DataType, tolerances: tuple[Tolerance, ...]
    ) -> tuple[Element, tuple[Number, ...], tuple[Tolerance, ...]]:
        element = type_.element(False)
        return element, tuple(self._tokens.numbers()), tolerances[: len(element.fields)]
