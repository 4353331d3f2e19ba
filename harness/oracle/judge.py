"""Turns what a target did with a module into a failure, or into none."""

import dataclasses
from dataclasses import dataclass
from typing import Literal

from harness.model.result import Result
from harness.model.shader import Shader
from harness.oracle import signatures
from harness.oracle.qualification import Qualification
from harness.targets.base import Target

Kind = Literal["crash", "hang", "wrong_result", "invalid_output", "rejected"]
_KINDS: dict[str, Kind] = {
    "crash": "crash",
    "hang": "hang",
    "invalid_output": "invalid_output",
    "error": "rejected",
}
#: A hang is believed only if it outlasts this many time limits.
PATIENCE = 4
_DEBUGGER_SECONDS = 30


@dataclass(frozen=True)
class Failure:
    kind: Kind
    signature: str
    message: str = dataclasses.field(default="", compare=False)
    #: What the target printed, and the backtrace if one was taken.
    output: str = dataclasses.field(default="", compare=False)
    phase: str = dataclasses.field(default="", compare=False)

    @property
    def names_its_cause(self) -> bool:
        """Whether the signature tells one bug from another. If not, the steps that it needs do."""
        is_bare = self.kind == "crash" and (
            " " not in self.signature or self.signature.endswith(("generated code", "DEVICE_LOST"))
        )
        return self.kind not in ("wrong_result", "hang") and not is_bare


@dataclass(frozen=True)
class Judge:
    """For one shader, as its qualification prepares it, on one target used in one way."""

    target: Target
    shader: Shader
    qualification: Qualification
    options: tuple[str, ...] = ()

    def run(self, spirv: bytes, patience: float = 1) -> Result:
        return self.target.run(
            self.shader.with_spirv(spirv), patience * self.qualification.time_limit, self.options
        )

    def failure(self, spirv: bytes, patience: float = 1, backtrace: bool = True) -> Failure | None:
        found = self.failure_in(result := self.run(spirv, patience))
        return self.with_backtrace(found, result, spirv) if found and backtrace else found

    def failure_in(self, result: Result) -> Failure | None:
        if result.status == "unsupported" or (result.checker and result.status != "ok"):
            return None
        if result.status != "ok":
            return Failure(
                _KINDS[result.status],
                signatures.signature(result),
                result.message,
                result.output,
                result.phase,
            )
        if self.shader.mode == "compile":
            return None
        verdict, reference = self.qualification.verdict, self.qualification.reference
        if verdict == "results" and reference and result.buffers:
            if difference := reference.difference(self.shader, result.buffers):
                return Failure("wrong_result", "wrong result", difference.description, result.output, "run")
        elif verdict == "expectations" and result.failed:
            return Failure("wrong_result", "wrong result", result.failed[0], result.output, "run")
        return None

    def with_backtrace(self, failure: Failure, result: Result, spirv: bytes) -> Failure:
        """Runs a crash again under gdb, if that is installed and the crash did not say where it was."""
        if failure.kind != "crash" or signatures.says_where(result) or "DEVICE_LOST" in result.message:
            return failure
        seconds = self.qualification.time_limit + _DEBUGGER_SECONDS
        backtrace = self.target.backtrace(self.shader.with_spirv(spirv), seconds, self.options)
        if not (frames := signatures.top_frames(backtrace)):
            return failure
        return dataclasses.replace(
            failure,
            signature=f"{failure.signature} in {frames}",
            output=f"{failure.output}\n{backtrace}".strip(),
        )
