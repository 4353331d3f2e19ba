"""Takes one module through steps, and checks each module that they write."""

import dataclasses
import itertools
from collections.abc import Sequence

from fuzzcore import InputError
from fuzzcore.spirv.binary import read_module
from harness.model import outputs
from harness.model.entry_points import EntryPoint, entry_points, new_names, renamed
from harness.model.result import Result
from harness.system.config import Tools
from harness.system.tools import ENVIRONMENTS, link
from harness.system.validator import LAYOUT_OPTIONS, validate
from harness.targets.base import Artifact, Command, Options, Translated
from harness.targets.steps.step import Call, Step, suffix_of

INPUT, OUTPUT = "variant.spv", "output.spv"
#: A script puts the configured helpers in place of this and of `validating`'s program.
LINKER = "spirv-link"


class Translation:
    """Where a step takes one entry point at a time, each goes through all the steps, and they are linked."""

    def __init__(
        self, steps: Sequence[Step], helpers: Sequence[Step], tools: Tools, spirv: bytes, options: Options
    ) -> None:
        self._steps, self._helpers, self._tools = steps, helpers, tools
        self._spirv, self._options = spirv, options
        is_split = any(step.is_for_one_entry or step.writes not in ("spirv", None) for step in steps)
        self._entries = list(entry_points(spirv))[: None if is_split else 1]
        #: The latest call that was made.
        self._call: Call | None = None

    def _next_call(self, number: int, entry: int, before: Call | None, written: bytes = b"") -> Call:
        """For that step and entry point, given the call of the step before and what it wrote."""
        step, options = self._steps[number], self._steps[number].options_for(0)
        suffix = {"spirv": "spv", "glsl": suffix_of(self._entries[entry]), "msl": "metal", None: "out"}
        stem = "output" if number + 1 == len(self._steps) else f"step-{number + 1}"
        output = f"{stem}{f'-{entry + 1}' * (len(self._entries) > 1)}.{suffix.get(step.writes, step.writes)}"
        if before is None:
            return Call(self._spirv, INPUT, output, self._spirv, self._entries[entry], self._options)
        if not written or step.reads != "spirv":
            return Call(written, before.output, output, before.spirv, before.entry, options)
        return Call(written, before.output, output, written, _followed(before, written), options)

    def run(self, seconds: float, count: int | None = None) -> Translated:
        """With `count`, it stops short of that step."""
        modules, artifacts, said, spent = list[bytes](), list[Artifact](), list[str](), 0.0
        result = Result(phase="compile")
        for entry in range(len(self._entries)):
            written: bytes | None = b""
            self._call = None
            for number, step in enumerate(self._steps):
                call = self._call = self._next_call(number, entry, self._call, written or b"")
                if number == count and entry + 1 == len(self._entries):
                    return Translated(result)
                result, written = step.apply(call, seconds)
                if written and step.writes and result.status == "ok":
                    artifacts.append(Artifact(number, step.writes, written))
                result = self._checked(step, call, result, written)
                result.step, spent = number, spent + result.seconds
                if result.status != "ok":
                    return Translated(result, None, tuple(artifacts))
                said.append(result.output)
                if written is None:
                    break
            modules += [written] if written and self._steps[-1].writes == "spirv" else []
        result = Result(output="".join(said), phase="compile", compile_seconds=spent)
        if len(modules) < len(self._entries):
            return Translated(result, None, tuple(artifacts))
        try:
            return Translated(result, self._linked(modules), tuple(artifacts))
        except InputError as error:
            message = f"its modules for each entry point cannot be linked: {error.cause}"
            return Translated(dataclasses.replace(result, message=message), None, tuple(artifacts))

    def _linked(self, modules: Sequence[bytes]) -> bytes:
        if len(modules) == 1:
            return modules[0]
        return link(self._tools, [renamed(m, e.name) for m, e in zip(modules, self._entries, strict=True)])

    def _checked(self, step: Step, call: Call, result: Result, written: bytes | None) -> Result:
        if result.status == "error" and step in self._helpers and not result.doubt:
            cause = result.signature or outputs.signature(result).message
            return dataclasses.replace(_invalid(result, f"does not compile: {cause}"), signature="")
        if result.status != "ok" or written is None:
            return result
        if step.writes == "spirv":
            return _validated(self._tools, call, written, result)
        return result if written else _invalid(result, "it writes nothing")

    def backtrace(self, step: int, seconds: float, is_hang: bool) -> str:
        self.run(seconds, step)
        return self._steps[step].backtrace(self._call, seconds, is_hang) if self._call else ""

    def commands(self) -> tuple[Command, ...]:
        """The last one validates the last module, if there is one."""
        found, made = list[Command](), list[str]()
        for entry in range(len(self._entries)):
            call = None
            for number, step in enumerate(self._steps):
                found += step.commands(call := self._next_call(number, entry, call))
                is_inner = step.writes == "spirv" and number + 1 < len(self._steps)
                found += [validating(call.output)] * is_inner
            made += [call.output] if call and self._steps[-1].writes == "spirv" else []
        if len(made) > 1:
            found.append((LINKER, *made, "-o", OUTPUT))
        return (*found, *[validating(OUTPUT)] * bool(made))


def validating(file: str) -> Command:
    """For the latest version, since a step may write another than it was given."""
    return ("spirv-val", "--target-env", ENVIRONMENTS[-1], *LAYOUT_OPTIONS, "--allow-localsizeid", file)


def _followed(call: Call, made: bytes) -> EntryPoint:
    """The call's entry point in a module that was made of it."""
    name = new_names(call.spirv, made).get(call.entry)
    alike = (entry for entry in entry_points(made) if entry.model == call.entry.model)
    return call.entry._replace(name=name) if name else next(itertools.chain(alike, entry_points(made)))


def _invalid(result: Result, message: str, doubt: str = "", phase: str = "compile") -> Result:
    return dataclasses.replace(result, status="invalid_output", message=message, doubt=doubt, phase=phase)


def _validated(tools: Tools, call: Call, module: bytes, result: Result) -> Result:
    """Garbage can make a validator crash, or look too new to it. Our own reader then has a say."""
    validity = validate(tools, module)
    error, doubt = validity.error, ""
    if validity.unchecked and not (error := _unreadable(module)):
        if not validate(tools, call.spirv).unchecked:
            error, doubt = validity.unchecked, "the validator passes the input, but cannot check the output"
        elif validity.has_failed:
            return Result("error", validity.unchecked, checker=tools.validator)
    if error:
        return _invalid(result, error, doubt=doubt)
    models = {entry.model for entry in entry_points(call.spirv)}
    if models.isdisjoint(entry.model for entry in entry_points(module)):
        return _invalid(result, "its output lacks the entry point", phase="run")
    return result


def _unreadable(module: bytes) -> str:
    try:
        read_module(module)
    except InputError as error:
        return error.cause
    return ""
