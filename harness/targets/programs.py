"""Targets that are programs: any command, `spirv-opt` and `spirv-cross`."""

import abc
import dataclasses
import functools
import re
import shutil
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fuzzcore import InputError
from fuzzcore.rng import Rng
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import Op
from harness.model import limits
from harness.model.result import Result
from harness.model.shader import Shader
from harness.readers.reflection import stage_of
from harness.system import process
from harness.system.config import Tools
from harness.system.files import read_file
from harness.system.tools import (
    ENVIRONMENTS,
    GLSL_SUFFIXES,
    ToolFailedError,
    compile_glsl,
    glslang_environment,
    scratch_folder,
)
from harness.system.validator import validate
from harness.targets.base import Build, Target, TargetError, digest_of

INPUT, OUTPUT = "variant.spv", "output"
#: What a program prints when it dies, whatever status it or a shell around it then exits with.
_DIED = re.compile(r"ERROR: \w+Sanitizer|: runtime error: |Assertion .* failed|panicked at|terminate called")
_SIGNALS_THROUGH_A_SHELL = {128 + number for number in (4, 5, 6, 7, 8, 11)}


class Translated(NamedTuple):
    result: Result
    #: A valid module that should do what the input does, if the program makes one.
    spirv: bytes | None = None


class ProgramTarget(Target):
    """If it makes a module, and has a `checker`, that driver runs the module and gives the buffers."""

    def __init__(
        self, name: str, tools: Tools, program: str, env: Mapping[str, str], checker: Target | None
    ) -> None:
        super().__init__(name)
        self.tools, self.program, self.env, self.checker = tools, program, env, checker
        self.runs_shaders = checker is not None

    @abc.abstractmethod
    def command(self, spirv: bytes, options: tuple[str, ...]) -> list[str]:
        """It runs in a folder where the module is the file `INPUT`."""

    @abc.abstractmethod
    def module_from(self, output: bytes, spirv: bytes, options: tuple[str, ...]) -> bytes | None:
        """Raises `InputError` if the output is not what it should be."""

    def admitted_limit(self, output: str) -> str:
        """Its words, if it refuses a module for a feature that it does not claim to have."""
        return ""

    def version_command(self) -> Sequence[str]:
        return (self.program, "--version")

    def bare_commands(self, spirv: bytes, options: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
        """What a maintainer runs to make the output and to check it, with nothing of ours."""
        environment = ["env", *(f"{name}={value}" for name, value in self.env.items())] if self.env else []
        return ((*environment, *self.command(spirv, options)), *self.check_commands(spirv, options))

    def check_commands(self, spirv: bytes, options: tuple[str, ...]) -> list[tuple[str, ...]]:
        return [("spirv-val", "--target-env", ENVIRONMENTS[spirv[5]], "--scalar-block-layout", OUTPUT)]

    @functools.cached_property
    def build(self) -> Build:
        try:
            path = process.find_program(self.program)
        except InputError as error:
            raise TargetError(self.name, str(error)) from None
        version = self.program
        if command := self.version_command():
            with scratch_folder() as scratch:
                version = (
                    process.run(command, scratch, 10, self.env).output.strip().partition("\n")[0][:200]
                    or version
                )
        words = self.command(bytes(8), self.options_for(0))
        settings = (version, words[1:], sorted(self.env.items()), self.checker and self.checker.build.digest)
        return Build(version, digest_of([path, *words[1:]], *settings))

    def translate(self, spirv: bytes, seconds: float, options: tuple[str, ...]) -> Translated:
        with scratch_folder() as scratch:
            (scratch / INPUT).write_bytes(spirv)
            try:
                done = process.run([*self.wrapper, *self.command(spirv, options)], scratch, seconds, self.env)
            except InputError as error:
                raise TargetError(self.name, str(error)) from None
            result = _result_of(done)
            result.output = result.output.replace(f"{scratch}/", "")
            if result.status == "error" and (limit := self.admitted_limit(result.output)):
                result.status, result.message = "unsupported", limit
            if result.status != "ok":
                return Translated(result)
            try:
                made = scratch / OUTPUT
                output = read_file(made, limits.BUFFER_BYTES) if made.is_file() else b""
                module = self.module_from(output, spirv, options)
                if module is not None and (error_text := validate(self.tools, module).error):
                    raise InputError(error_text)
            except ToolFailedError as error:
                return Translated(Result("error", error.cause, checker=self.tools.glslang))
            except InputError as error:
                return Translated(dataclasses.replace(result, status="invalid_output", message=error.cause))
        return Translated(result, module)

    def run(self, shader: Shader, seconds: float, options: tuple[str, ...] = ()) -> Result:
        result, module = self.translate(shader.code.spirv, seconds, options or self.options_for(0))
        if module is None or self.checker is None or shader.mode == "compile":
            return result
        checked = self.checker.run(shader.with_spirv(module), seconds)
        if checked.status == "unsupported":
            return result
        checked.compile_seconds += result.compile_seconds
        checked.checker = self.checker.name
        return checked

    def close(self) -> None:
        if self.checker:
            self.checker.close()


def _result_of(done: process.Finished) -> Result:
    result = Result(output=done.output, phase="compile", compile_seconds=done.seconds)
    if done.over_limit:
        result.status, result.message = "hang", done.over_limit
    elif done.status in _SIGNALS_THROUGH_A_SHELL:
        result.status, result.message = "crash", process.describe_exit(128 - done.status)
    elif done.status:
        result.status = "crash" if done.status < 0 or _DIED.search(done.output) else "error"
        result.message = process.describe_exit(done.status)
    return result


class CommandTarget(ProgramTarget):
    """Any program. One that makes SPIR-V writes it to `{output}`."""

    kind = "command"

    def __init__(
        self,
        name: str,
        tools: Tools,
        words: Sequence[str],
        version_words: Sequence[str],
        env: Mapping[str, str],
        checker: Target | None,
        makes_spirv: bool,
    ) -> None:
        super().__init__(name, tools, words[0], env, checker if makes_spirv else None)
        self._words, self._version_words, self._makes_spirv = words, version_words, makes_spirv

    def version_command(self) -> Sequence[str]:
        return self._version_words

    def command(self, spirv: bytes, options: tuple[str, ...]) -> list[str]:
        return [word.replace("{input}", INPUT).replace("{output}", OUTPUT) for word in self._words]

    def module_from(self, output: bytes, spirv: bytes, options: tuple[str, ...]) -> bytes | None:
        return output if self._makes_spirv else None

    def check_commands(self, spirv: bytes, options: tuple[str, ...]) -> list[tuple[str, ...]]:
        return super().check_commands(spirv, options) if self._makes_spirv else []


#: Passes that keep a shader's meaning. Each entry has what must run just before it.
_PASSES = (
    *("ccp", "cfg-cleanup", "combine-access-chains", "convert-local-access-chains", "copy-propagate-arrays"),
    *("eliminate-dead-branches", "eliminate-dead-code-aggressive", "eliminate-dead-const"),
    *("eliminate-dead-functions", "eliminate-dead-inserts", "eliminate-dead-variables"),
    *("eliminate-local-multi-store", "eliminate-local-single-block", "eliminate-local-single-store"),
    *("fold-spec-const-op-composite", "if-conversion", "local-redundancy-elimination", "merge-blocks"),
    *("loop-invariant-code-motion", "loop-unroll", "loop-peeling", "loop-unswitch", "private-to-local"),
    *("reduce-load-size", "redundancy-elimination", "scalar-replacement", "simplify-instructions"),
    *("ssa-rewrite", "strength-reduction", "vector-dce", "wrap-opkill"),
    "eliminate-dead-branches merge-return",
    "wrap-opkill eliminate-dead-branches merge-return inline-entry-points-exhaustive",
)


class OptimiserTarget(ProgramTarget):
    kind = "spirv-opt"
    #: The passes of every trial. With none, each seed draws `-O`, `-Os` or a list.
    passes: tuple[str, ...] = ()

    def options_for(self, seed: int) -> tuple[str, ...]:
        if self.passes or not seed:
            return self.passes or ("-O",)
        rng = Rng(seed + 1)
        if rng.percent(40):
            return (rng.choice(("-O", "-O", "-Os")),)
        return tuple(f"--{name}" for _ in range(rng.between(3, 16)) for name in rng.choice(_PASSES).split())

    def spelt_out(self, options: tuple[str, ...]) -> tuple[str, ...]:
        """With `-O` or `-Os` as the passes that the program's own help lists for it."""
        if options not in (("-O",), ("-Os",)):
            return options
        with scratch_folder() as scratch:
            process.run(["sh", "-c", '"$0" --help > help', self.program], scratch, 10, self.env)
            text = (scratch / "help").read_text(errors="replace")
        section = text.partition(f"\n  {options[0]}\n")[2].partition("\n  -")[0]
        return tuple(f"--{name}" for name in re.findall(r"^\s+(?:--)?([a-z][a-z0-9=-]+)$", section, re.M))

    def command(self, spirv: bytes, options: tuple[str, ...]) -> list[str]:
        return [self.program, f"--target-env={ENVIRONMENTS[spirv[5]]}", *options, INPUT, "-o", OUTPUT]

    def module_from(self, output: bytes, spirv: bytes, options: tuple[str, ...]) -> bytes | None:
        return output


_LANGUAGES = {
    "glsl": ("--vulkan-semantics", "--no-es", "--version", "460"),
    "hlsl": ("--hlsl", "--shader-model", "62"),
    "msl": ("--msl", "--msl-version", "20300"),
}
#: How spirv-cross says that a language, or its back end, lacks a feature.
_LACKS = re.compile(
    r"(?:not|n't) (?:yet |currently )?support|only supported|[Uu]nsupported|Unimplemented|"
    r"Cannot trivially implement|Invalid group operation"
)


class TranslatorTarget(ProgramTarget):
    """The GLSL that it writes is compiled back."""

    kind = "spirv-cross"
    languages: tuple[str, ...] = tuple(_LANGUAGES)

    def admitted_limit(self, output: str) -> str:
        return next(filter(_LACKS.search, output.splitlines()), "")

    def version_command(self) -> Sequence[str]:
        """Debian's build does not say its version."""
        if shutil.which(self.program) == "/usr/bin/spirv-cross" and shutil.which("dpkg-query"):
            return ("dpkg-query", "--show", "--showformat=spirv-cross ${Version}", "spirv-cross")
        return (self.program, "--revision")

    def options_for(self, seed: int) -> tuple[str, ...]:
        return (Rng(seed + 1).choice(self.languages) if seed else self.languages[0],)

    def command(self, spirv: bytes, options: tuple[str, ...]) -> list[str]:
        return [self.program, *_LANGUAGES[options[0]], INPUT, "--output", OUTPUT]

    def check_commands(self, spirv: bytes, options: tuple[str, ...]) -> list[tuple[str, ...]]:
        suffix = self._glsl_suffix(spirv) if options[0] == "glsl" else None
        if suffix is None:
            return []
        environment = glslang_environment(spirv[5])
        compile_back = ("glslangValidator", "-V", *environment, "-S", suffix, "-o", f"{OUTPUT}.spv", OUTPUT)
        return [compile_back, (*super().check_commands(spirv, options)[0][:-1], f"{OUTPUT}.spv")]

    def _glsl_suffix(self, spirv: bytes) -> str | None:
        """None if the GLSL would not stand for the whole module."""
        entry, *others = read_module(spirv).declared(Op.EntryPoint)
        return None if others or entry.entry_name != "main" else GLSL_SUFFIXES.get(stage_of(entry))

    def module_from(self, output: bytes, spirv: bytes, options: tuple[str, ...]) -> bytes | None:
        suffix = self._glsl_suffix(spirv) if options[0] == "glsl" else None
        return compile_glsl(self.tools, output.decode(errors="replace"), suffix, spirv[5]) if suffix else None
