"""AmberScript's top level: shaders, pipelines and commands."""

import copy
import re
from collections.abc import Callable

from fuzzcore import InputError
from fuzzcore.settings import check_name
from harness.model import limits
from harness.model.shader import (
    Copy,
    Descriptor,
    Draw,
    ExpectColor,
    ExpectSame,
    ExpectValues,
    Shader,
    Tolerance,
)
from harness.readers.amber import copier
from harness.readers.amber.buffers import Declarations
from harness.readers.amber.pipelines import STAGES, PipelineReader
from harness.readers.amber.script import TOPOLOGIES, Pipeline, Script
from harness.readers.amber.sources import LANGUAGES, Sources
from harness.readers.amber.tokens import Tokens
from harness.system import tools
from harness.system.files import decode_text

_END = re.compile(r"\s*END\s*(#.*)?")
_UNSUPPORTED = ("ACCELERATION_STRUCTURE", "DEBUG")
_RAY_TRACING = ("ray_tracing", "ray_generation", "any_hit", "closest_hit", "miss", "intersection", "callable")
_COMPARATORS = ("EQ", "NE", "LT", "LE", "GT", "GE")


def read_amberscript(text: str, sources: Sources) -> Shader:
    return _Reader(text, sources).read()


class _Reader:
    def __init__(self, text: str, sources: Sources) -> None:
        self._tokens, self._sources, self._script = Tokens(text), sources, Script()
        self._data = Declarations(self._tokens, self._script, sources)
        self._stages: dict[str, str] = {}
        self._copiers: set[str] = set()
        self._pipelines: dict[str, Pipeline] = {}
        self._virtual_files: dict[str, tuple[str, int]] = {}
        self._commands: dict[str, Callable[[], None]] = {
            "RUN": self._run,
            "EXPECT": self._expect,
            "COPY": self._copy,
            "CLEAR": lambda: self._script.clear(self._tokens.line, self._graphics()),
            "CLEAR_COLOR": self._clear_color,
            "CLEAR_DEPTH": lambda: setattr(self._graphics(), "clear_depth", self._tokens.finite()),
            "CLEAR_STENCIL": lambda: setattr(self._graphics(), "clear_stencil", self._tokens.integer(0, 255)),
        }

    def read(self) -> Shader:
        tokens, data = self._tokens, self._data
        requirements = ("DEVICE_FEATURE", "DEVICE_PROPERTY", "DEVICE_EXTENSION", "INSTANCE_EXTENSION")
        readers = self._commands | {
            **dict.fromkeys(requirements, lambda: self._script.require(tokens.word())),
            "SHADER": self._shader,
            "VIRTUAL_FILE": self._virtual_file,
            "BUFFER": data.buffer,
            "IMAGE": data.image,
            "STRUCT": data.struct,
            "SAMPLER": data.sampler,
            "PIPELINE": self._pipeline,
            "DERIVE_PIPELINE": self._derived_pipeline,
            "REPEAT": self._repeat,
            "SET": self._engine_data,
        }
        try:
            while tokens.next_line():
                if tokens.peek() in _UNSUPPORTED:
                    raise InputError(f"{tokens.peek()} is not supported")
                readers[tokens.one_of("command", readers)]()
        except InputError as error:
            place = error.place if error.place.startswith("line") else f"line {tokens.line}"
            raise InputError(error.cause, place=place) from None
        return self._script.finish()

    def _engine_data(self) -> None:
        """The time limit is ours to choose."""
        self._tokens.expect("ENGINE_DATA")
        self._tokens.integer_after("fence_timeout_ms")

    def _refuse_ray_tracing(self) -> None:
        if self._tokens.peek() in _RAY_TRACING:
            raise InputError("ray tracing is not supported")

    def _text(self, what: str) -> tuple[str, int]:
        """With the number of its first line."""
        tokens = self._tokens
        if tokens.peek():
            raise InputError(f"{tokens.peek()!r:.40} is not expected here")
        line, text = tokens.line, tokens.raw(lambda line: bool(_END.fullmatch(line)))
        if not tokens.next_line():
            raise InputError(f"{what} has no END")
        tokens.expect("END")
        first_line, tokens.line = tokens.line - text.count("\n"), line
        return text, first_line

    def _virtual_file(self) -> None:
        name = self._tokens.word().strip('"')
        self._virtual_files[name] = self._text("VIRTUAL_FILE")

    def _shader(self) -> None:
        tokens = self._tokens
        self._refuse_ray_tracing()
        stage, name = tokens.one_of("shader type", (*STAGES, "multi")).upper(), tokens.word()
        self._stages[name] = stage
        if tokens.peek() == "OPENCL-C":
            raise InputError("OPENCL-C is not supported")
        language = tokens.one_of(
            "shader format", (*LANGUAGES, "PASSTHROUGH") if stage == "VERTEX" else LANGUAGES
        )
        if language == "PASSTHROUGH":
            self._script.add_module(name, None)
            return
        version = tools.spirv_version(tokens.word()) if tokens.accept("TARGET_ENV") else None
        if tokens.accept("FILE"):
            file = tokens.word("a file's name").strip('"')
            data = self._sources.file(file)
            try:
                is_binary = language == "SPIRV-BIN"
                compile_ = self._sources.compile
                module = (
                    self._sources.binary(data)
                    if is_binary
                    else compile_(decode_text(data), language, stage, version, 1)
                )
            except InputError as error:
                raise InputError(str(error.in_file(file))) from None
        elif language == "SPIRV-BIN":
            raise InputError("SPIRV-BIN needs a FILE")
        else:
            if tokens.accept("VIRTUAL_FILE"):
                file = tokens.word("a file's name").strip('"')
                check_name("virtual file", file, self._virtual_files)
                text, first_line = self._virtual_files[file]
            else:
                text, first_line = self._text("SHADER")
            module = self._sources.compile(text, language, stage, version, first_line)
            if text.strip() == copier.ASSEMBLY:
                self._copiers.add(name)
        self._script.add_module(name, module)

    def _pipeline(self) -> None:
        self._refuse_ray_tracing()
        is_graphics = self._tokens.one_of("pipeline type", ("compute", "graphics")) == "graphics"
        self._pipeline_body(self._tokens.word(), Pipeline(is_graphics))

    def _derived_pipeline(self) -> None:
        name = self._tokens.word()
        self._tokens.expect("FROM")
        self._pipeline_body(name, copy.deepcopy(self._named_pipeline()))

    def _pipeline_body(self, name: str, pipeline: Pipeline) -> None:
        if name in self._pipelines:
            raise InputError(f"the pipeline {name} is declared twice")
        PipelineReader(self._tokens, self._script, pipeline, self._stages, self._data.samplers).read()
        if pipeline.is_graphics:
            self._script.size_attachments(pipeline, name)
        self._pipelines[name] = pipeline

    def _named_pipeline(self) -> Pipeline:
        return self._pipelines[self._tokens.one_of("pipeline", self._pipelines)]

    def _graphics(self) -> Pipeline:
        pipeline = self._named_pipeline()
        if not pipeline.is_graphics:
            raise InputError("this needs a graphics pipeline")
        return pipeline

    def _clear_color(self) -> None:
        pipeline = self._graphics()
        pipeline.clear_color = tuple(self._tokens.integer(0, 255) / 255 for _ in range(4))

    def _repeat(self) -> None:
        tokens, script = self._tokens, self._script
        count, line, start = tokens.integer(1, limits.COMMANDS), tokens.line, len(script.commands)
        for word in tokens.block("REPEAT"):
            check_name("command in a REPEAT", word, self._commands)
            self._commands[word]()
        body = script.commands[start:]
        for _ in range(count - 1):
            script.add(line, *body)

    def _copy(self) -> None:
        tokens, script = self._tokens, self._script
        name = tokens.word()
        tokens.expect("TO")
        other = tokens.word()
        source, target = script.buffer(name), script.buffer(other)
        if not target.data:
            script.grow(other, len(source.data))
            script.update(other, extent=source.extent)
        if len(script.buffers[other].data) != len(source.data) or source.element != target.element:
            raise InputError(f"{name} and {other} differ in size or in type")
        script.add(tokens.line, Copy(name, other))

    def _run(self) -> None:
        tokens, script = self._tokens, self._script
        tokens.accept("TIMED_EXECUTION")
        pipeline = self._named_pipeline()
        if not pipeline.is_graphics:
            groups = (tokens.integer(), tokens.integer(), tokens.integer())
            if copy_ := self._as_copy(pipeline, groups):
                script.add(tokens.line, copy_)
            else:
                script.dispatch(tokens.line, pipeline, groups)
            return
        how = tokens.one_of("draw", ("DRAW_RECT", "DRAW_GRID", "DRAW_ARRAY"))
        if how == "DRAW_ARRAY":
            self._draw_array(pipeline)
            return
        width, height = pipeline.size
        tokens.expect("POS")
        box = [2 * tokens.finite() / width - 1, 2 * tokens.finite() / height - 1]
        tokens.expect("SIZE")
        box += [2 * tokens.finite() / width, 2 * tokens.finite() / height]
        cells = (tokens.integer_after("CELLS", 1), tokens.integer(1)) if how == "DRAW_GRID" else None
        script.draw_rectangle(tokens.line, pipeline, box, cells)

    def _as_copy(self, pipeline: Pipeline, groups: tuple[int, int, int]) -> Copy | None:
        """A run of our copier over a whole buffer is read as a copy, so that it is never what is tested."""
        stage = pipeline.stages.get("COMPUTE")
        if not (stage and stage.code in self._copiers and list(pipeline.bindings) == [(0, 0), (0, 1)]):
            return None
        source, target = (binding.descriptors[0] for binding in pipeline.bindings.values())
        if not all(d.buffer and d == Descriptor(d.buffer) for d in (source, target)):
            return None
        size, room = (len(self._script.buffers[d.buffer].data) for d in (source, target))
        is_whole = size == room and groups == (copier.groups_for(size), 1, 1)
        return Copy(source.buffer, target.buffer) if is_whole else None

    def _draw_array(self, pipeline: Pipeline) -> None:
        tokens = self._tokens
        indexed = tokens.accept("INDEXED")
        tokens.expect("AS")
        topology = tokens.word("a topology").upper()
        check_name("topology", topology, TOPOLOGIES)
        indexed |= tokens.accept("INDEXED")
        numbers = {"START_IDX": 0, "COUNT": 0, "START_INSTANCE": 0, "INSTANCE_COUNT": 1}
        while tokens.peek():
            word = tokens.one_of("word", numbers)
            numbers[word] = tokens.integer(int(word.endswith("COUNT")))
        first, count, first_instance, instances = numbers.values()
        self._script.draw_array(
            tokens.line, pipeline, Draw(count, topology, first, instances, first_instance), indexed
        )

    def _expect(self) -> None:
        tokens, script, line = self._tokens, self._script, self._tokens.line
        name = tokens.word()
        script.buffer(name)
        how = tokens.one_of("word", ("IDX", "EQ_BUFFER", "RMSE_BUFFER", "EQ_HISTOGRAM_EMD_BUFFER"))
        if how != "IDX":
            other = tokens.one_of("buffer", script.buffers)
            if how == "EQ_BUFFER":
                script.add(line, ExpectSame(line, name, other))
                return
            tokens.expect("TOLERANCE")
            script.add(
                line, ExpectSame(line, name, other, "rmse" if how[0] == "R" else "histogram", tokens.finite())
            )
            return
        x = tokens.integer()
        y = tokens.integer() if tokens.peek()[:1].isdigit() else None
        if y is not None or tokens.peek() in ("SIZE", "EQ_RGB", "EQ_RGBA"):
            self._expect_color(name, x, y or 0)
            return
        tolerances = tokens.tolerances() if tokens.accept("TOLERANCE") else ()
        comparator = tokens.one_of("comparison", _COMPARATORS)
        element = self._data.elements.get(name, script.buffers[name].element)
        script.add(
            line, ExpectValues(line, name, x, element, comparator, tuple(tokens.numbers()), tolerances)
        )

    def _expect_color(self, name: str, x: int, y: int) -> None:
        tokens, line = self._tokens, self._tokens.line
        size = (tokens.integer(1), tokens.integer(1)) if tokens.accept("SIZE") else (1, 1)
        channels = tokens.one_of("comparison", ("EQ_RGB", "EQ_RGBA")).removeprefix("EQ_")
        color = tuple(tokens.integer(0, 255) / 255 for _ in channels)
        tolerances: tuple[Tolerance, ...] = tokens.tolerances() if tokens.accept("TOLERANCE") else ()
        if not self._script.buffers[name].element.fields[0].channel:
            raise InputError(f"{name} has no colour channels")
        self._script.add(line, ExpectColor(line, name, (x, y, *size), color, tolerances, scale=255))
