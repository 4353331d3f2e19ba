"""A step that is a program, which is started for each call."""

import dataclasses
import re
import time
from collections.abc import Mapping, Sequence

from fuzzcore import InputError
from harness.model import limits
from harness.model.control import known_answer_shader
from harness.model.entry_points import entry_points
from harness.model.result import Result
from harness.system import debugger, process
from harness.system.environment import assignments
from harness.system.files import Stamps, digests_of, read_file, stamps_of
from harness.system.libraries import linked_libraries
from harness.system.tools import scratch_folder
from harness.targets.base import Build, Command, TargetError, digest_of
from harness.targets.steps.step import Call, Step

#: A script may stay the same while what it calls is replaced, so the version is asked for again. That takes
#: one part in this many of the time.
_VERSION_SHARE = 50
_PLACEHOLDER = re.compile(r"\{(input|output|entry|stage|profile)\}")


def filled(words: Sequence[str], call: Call) -> Command:
    """With the call's values in place of `{input}` and its like."""

    def value(found: re.Match[str]) -> str:
        return str(call.entry_name if found[1] == "entry" else getattr(call, found[1]))

    return tuple(_PLACEHOLDER.sub(value, word) for word in words)


class ProgramStep(Step):
    def __init__(
        self, name: str, words: Sequence[str], version_words: Sequence[str] = (), env: Mapping[str, str] = {}
    ) -> None:
        super().__init__(name, env)
        self.program, self._words, self._version_words = words[0], words, version_words
        self.is_for_one_entry = any(re.search(r"\{(entry|stage|profile)\}", word) for word in words)
        self._stamps: Stamps = []
        self._version, self._version_expires = "", 0.0

    def _own_commands(self, call: Call) -> list[Command]:
        """The first is the program's. Any others mend what it wrote."""
        return [filled(self._words, call)]

    def commands(self, call: Call) -> list[Command]:
        first, *rest = self._own_commands(call)
        settings = assignments(self.env)
        return [("env", *settings, *first) if settings else first, *rest]

    @property
    def build(self) -> Build:
        spirv = known_answer_shader().code.spirv
        call = Call(spirv, "in.spv", "out", spirv, next(entry_points(spirv)), self.options_for(0))
        words = self._own_commands(call)[0][1:]
        try:
            files = [process.find_program(self.program), *words]
            files += linked_libraries(files, self._whole_env)
            stamps = stamps_of(files)
            if stamps != self._stamps or time.monotonic() > self._version_expires:
                self._ask_version(has_changed=stamps != self._stamps)
                self._stamps = stamps
        except InputError as error:
            raise TargetError(self.name, str(error)) from None
        settings = (self._version, words, sorted(self._whole_env.items()))
        return Build(self._version, digest_of(digests_of(files), *settings))

    def _ask_version(self, has_changed: bool) -> None:
        """A program that fails to answer, as when its licence server is away, is not another build."""
        if not self._version_words:
            self._version = self.program
            return
        start = time.monotonic()
        with scratch_folder() as scratch:
            done = process.run(self._version_words, scratch, 10, self._whole_env)
        if has_changed or not done.status:
            self._version = self._masked(done.output).strip().partition("\n")[0][:200] or self.program
            if self._version.startswith("("):  # Such as "(Debian package)".
                self._version = f"{self.family} {self._version}"
        self._version_expires = start + min(60, _VERSION_SHARE * done.seconds)

    def apply(self, call: Call, seconds: float) -> tuple[Result, bytes | None]:
        result, written = self._execute(call, seconds)
        return self._reported(result), written if self.writes else None

    def backtrace(self, call: Call, seconds: float, is_hang: bool) -> str:
        words, read = debugger.watching(is_hang)
        if not words:
            return ""
        with scratch_folder() as scratch:
            (scratch / call.input).write_bytes(call.data)
            child = process.Child([*words, *self._own_commands(call)[0]], scratch, self._whole_env)
            try:
                return self._masked(read(child, scratch, seconds))
            finally:
                child.stop()

    def _execute(self, call: Call, seconds: float) -> tuple[Result, bytes]:
        with scratch_folder() as scratch:
            (scratch / call.input).write_bytes(call.data)
            first, *rest = self._own_commands(call)
            try:
                result = result_of(
                    process.run(first, scratch, seconds, self._edge_map.env | dict(self._whole_env))
                )
                for command in rest if result.status == "ok" else ():
                    process.run(command, scratch, seconds)
            except InputError as error:
                raise TargetError(self.name, str(error)) from None
            result.output, made = result.output.replace(f"{scratch}/", ""), scratch / call.output
            try:
                return result, read_file(made, limits.BUFFER_BYTES) if made.is_file() else b""
            except InputError as error:
                return dataclasses.replace(result, status="invalid_output", message=error.cause), b""


def result_of(done: process.Finished) -> Result:
    result = Result(output=done.output, phase="compile", compile_seconds=done.seconds)
    if done.over_limit:
        result.status, result.message = "hang", done.over_limit
    elif done.status:
        result.status = "crash" if done.has_died else "error"
        result.message = process.describe_exit(done.status)
        result.doubt = process.outside_cause(done.status, done.output)
    return result
