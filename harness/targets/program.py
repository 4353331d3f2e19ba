"""What the targets that are programs share: running one, checking its output, and knowing its build."""

import abc
import dataclasses
import time
from collections.abc import Mapping, Sequence

from fuzzcore import InputError
from fuzzcore.generator.features import ANY_DEVICE
from fuzzcore.spirv.binary import read_module
from harness.model import limits
from harness.model.control import known_answer_shader
from harness.model.result import Result
from harness.model.shader import Shader
from harness.system import debugger, process
from harness.system.config import Tools
from harness.system.environment import assignments
from harness.system.files import Stamps, read_file, stamps_of
from harness.system.libraries import linked_libraries
from harness.system.tools import ENVIRONMENTS, ToolFailedError, scratch_folder
from harness.system.validator import LAYOUT_OPTIONS, validate
from harness.targets.base import Build, Options, Target, TargetError, Translated, digest_of
from harness.targets.checking import OutputCheck
from harness.targets.interfaces import with_interface_checked

INPUT, OUTPUT = "variant.spv", "output"
#: A script may stay the same while what it calls is replaced, so the version is asked for again. That takes
#: one part in this many of the time.
_VERSION_SHARE = 50


class ProgramTarget(Target):
    """If it makes a module, and has a `checker`, that driver runs the module and gives the buffers."""

    #: They run the module too, if it fails on the checker.
    second_checkers: Sequence[Target] = ()

    def __init__(
        self, name: str, tools: Tools, program: str, env: Mapping[str, str], checker: Target | None
    ) -> None:
        super().__init__(name, env)
        self.tools, self.program, self.checker = tools, program, checker
        self.runs_shaders = checker is not None and checker.runs_shaders
        self._stamps: Stamps = []
        self._version, self._version_expires = "", 0.0

    @abc.abstractmethod
    def command(self, spirv: bytes, options: Options) -> list[str]:
        """It runs in a folder where the module is the file `INPUT`."""

    @abc.abstractmethod
    def module_from(self, output: bytes, spirv: bytes, options: Options) -> bytes | None:
        """Raises `InputError` if the output is not what it should be."""

    def version_command(self) -> Sequence[str]:
        return (self.program, "--version")

    def commands(self, spirv: bytes, options: Options) -> tuple[tuple[str, ...], ...]:
        before = ["env", *settings] if (settings := assignments(self.env)) else []
        return ((*before, *self.command(spirv, options)), *self.check_commands(spirv, options))

    def check_commands(self, spirv: bytes, options: Options) -> list[tuple[str, ...]]:
        return [
            (
                "spirv-val",
                "--target-env",
                ENVIRONMENTS[spirv[5]],
                *LAYOUT_OPTIONS,
                "--allow-localsizeid",
                OUTPUT,
            )
        ]

    @property
    def build(self) -> Build:
        words = self.command(known_answer_shader().code.spirv, self.options_for(0))[1:]
        try:
            files = [process.find_program(self.program), *words]
            files += linked_libraries(files, self._whole_env)
            stamps = stamps_of(files)
            if stamps != self._stamps or time.monotonic() > self._version_expires:
                self._ask_version(has_changed=stamps != self._stamps)
                self._stamps = stamps
        except InputError as error:
            raise TargetError(self.name, str(error)) from None
        checker = self.checker and self.checker.build
        settings = (self._version, words, sorted(self._whole_env.items()), checker and checker.digest)
        return Build(self._version, digest_of(files, *settings))

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(sorted(ANY_DEVICE))

    def close(self) -> None:
        for driver in (self.checker, *self.second_checkers):
            if driver:
                driver.close()

    def _ask_version(self, has_changed: bool) -> None:
        """A program that fails to answer, as when its licence server is away, is not another build."""
        command, start = self.version_command(), time.monotonic()
        if not command:
            self._version = self.program
            return
        with scratch_folder() as scratch:
            done = process.run(command, scratch, 10, self._whole_env)
        if has_changed or not done.status:
            self._version = self._masked(done.output).strip().partition("\n")[0][:200] or self.program
        self._version_expires = start + min(60, _VERSION_SHARE * done.seconds)

    def translate(self, spirv: bytes, seconds: float, options: Options) -> Translated:
        result, output = self._execute(spirv, seconds, options)
        result = self._reported(result)
        if result.status != "ok":
            return Translated(result)
        try:
            module = self.module_from(output, spirv, options)
        except ToolFailedError as error:
            return Translated(Result("error", error.cause, checker=self.tools.glslang))
        except InputError as error:
            return Translated(dataclasses.replace(result, status="invalid_output", message=error.cause))
        return Translated(result) if module is None else self._validated(module, spirv, result)

    def _validated(self, module: bytes, given: bytes, result: Result) -> Translated:
        """Garbage can make a validator crash, or look too new to it. Our own reader then has a say."""
        validity = validate(self.tools, module)
        error, doubt = validity.error, ""
        if validity.unchecked and not (error := _unreadable(module)):
            if not validate(self.tools, given).unchecked:
                error, doubt = (
                    validity.unchecked,
                    "the validator passes the input, but cannot check the output",
                )
            elif validity.has_failed:
                return Translated(Result("error", validity.unchecked, checker=self.tools.validator))
        if error:
            return Translated(
                dataclasses.replace(result, status="invalid_output", message=error, doubt=doubt)
            )
        if self.checker:
            result = with_interface_checked(result, given, module)
        return Translated(result, module if result.status == "ok" else None)

    def run(self, shader: Shader, seconds: float, options: Options = ()) -> Result:
        return self.run_after(shader, shader.code.spirv, seconds, options)

    def run_after(self, shader: Shader, spirv: bytes, seconds: float, options: Options = ()) -> Result:
        """On `spirv`, which earlier tools made of the shader's module. Its output is held to the shader."""
        result, module = self.translate(spirv, seconds, options or self.options_for(0))
        if module is None or self.checker is None or shader.mode == "compile":
            return result
        drivers = (self.checker, *self.second_checkers)
        checked = OutputCheck(shader, shader.with_spirv(module), drivers, seconds).result()
        if checked.status == "unsupported":
            return result
        checked.compile_seconds += result.compile_seconds
        return checked

    def backtrace(self, shader: Shader, seconds: float, options: Options) -> str:
        return self._frames(debugger.command(), debugger.crash_frames, shader.code.spirv, seconds, options)

    def hang_backtrace(self, shader: Shader, seconds: float, options: Options) -> str:
        return self._frames(debugger.sampling_command(), debugger.sample, shader.code.spirv, seconds, options)

    def _frames(
        self, words: Sequence[str], read: debugger.Read, spirv: bytes, seconds: float, options: Options
    ) -> str:
        if not words:
            return ""
        with scratch_folder() as scratch:
            (scratch / INPUT).write_bytes(spirv)
            command = self.command(spirv, options or self.options_for(0))
            child = process.Child([*words, *command], scratch, self._whole_env)
            try:
                return self._masked(read(child, scratch, seconds))
            finally:
                child.stop()

    def _execute(self, spirv: bytes, seconds: float, options: Options) -> tuple[Result, bytes]:
        """With the bytes that it wrote."""
        with scratch_folder() as scratch:
            (scratch / INPUT).write_bytes(spirv)
            try:
                done = process.run(self.command(spirv, options), scratch, seconds, self._whole_env)
            except InputError as error:
                raise TargetError(self.name, str(error)) from None
            result, made = _result_of(done), scratch / OUTPUT
            result.output = result.output.replace(f"{scratch}/", "")
            try:
                return result, read_file(made, limits.BUFFER_BYTES) if made.is_file() else b""
            except InputError as error:
                return dataclasses.replace(result, status="invalid_output", message=error.cause), b""


def _unreadable(module: bytes) -> str:
    try:
        read_module(module)
    except InputError as error:
        return error.cause
    return ""


def _result_of(done: process.Finished) -> Result:
    result = Result(output=done.output, phase="compile", compile_seconds=done.seconds)
    if done.over_limit:
        result.status, result.message = "hang", done.over_limit
    elif done.status:
        result.status = "crash" if done.has_died else "error"
        result.message = process.describe_exit(done.status)
        result.doubt = process.outside_cause(done.status, done.output)
    return result
