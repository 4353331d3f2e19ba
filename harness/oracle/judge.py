"""Turns what a target did with a module into a failure, or into none."""

import contextlib
import dataclasses
from dataclasses import dataclass
from typing import Literal

from harness.model.result import Result
from harness.model.shader import Shader
from harness.model.signature import Signature
from harness.oracle import signatures
from harness.oracle.qualification import Qualification
from harness.system.tools import check_scratch_space
from harness.targets.base import Options, Target, TargetError

Kind = Literal["crash", "hang", "wrong_result", "invalid_output", "rejected"]
_KINDS: dict[str, Kind] = {
    "crash": "crash",
    "hang": "hang",
    "invalid_output": "invalid_output",
    "error": "rejected",
}
WRONG_RESULT = Signature(message="wrong result")
#: A hang is believed only if it outlasts this many time limits.
PATIENCE = 4
_DEBUGGER_SECONDS = 30
#: The share of the time limit after which a compiler that hangs is taken to be in its loop.
_SAMPLED_AFTER = 0.3


@dataclass(frozen=True)
class Failure:
    kind: Kind
    signature: Signature
    message: str = ""
    #: What the target printed, and the backtrace if one was taken.
    output: str = ""
    phase: str = ""
    #: Why it may not be the target's doing, however often it repeats.
    doubt: str = ""

    def is_like(self, other: "Failure | None") -> bool:
        """As far as both tell. One without a backtrace is like any other with its signal."""
        if other is None or (self.kind, bool(self.doubt)) != (other.kind, bool(other.doubt)):
            return False
        ours, theirs = self.signature, other.signature
        if ours.assertion or theirs.assertion:
            return ours.assertion == theirs.assertion
        if ours.function and theirs.function:
            return ours.function == theirs.function
        return (ours.signal, ours.message) == (theirs.signal, theirs.message)

    @property
    def is_stuck_compiling(self) -> bool:
        """Unlike a hang of the shader, this is a loop in the target's own code."""
        return self.kind == "hang" and self.phase == "compile"

    @property
    def may_have_frames(self) -> bool:
        return (self.kind == "crash" and not self.signature.assertion) or self.is_stuck_compiling

    @property
    def lacks_backtrace(self) -> bool:
        return self.may_have_frames and not (self.signature.frames or self.signature.offset)


class UnwellError(TargetError):
    """The target fails whatever it is given, in the way that `failure` shows."""

    def __init__(self, error: TargetError, failure: Failure) -> None:
        super().__init__(error.target, error.cause)
        self.failure = failure


@dataclass(frozen=True)
class Judge:
    """For one shader, as its qualification prepares it, on one target used in one way."""

    target: Target
    shader: Shader
    qualification: Qualification
    options: Options = ()

    def run(self, spirv: bytes, patience: float = 1) -> Result:
        return self.target.run(
            self.shader.with_spirv(spirv), patience * self.qualification.time_limit, self.options
        )

    def failure(self, spirv: bytes, patience: float = 1) -> Failure | None:
        return self.failure_in(self.run(spirv, patience))

    def failure_in(self, result: Result) -> Failure | None:
        if result.status == "unsupported" or (result.checker and result.status != "ok"):
            return None
        if result.status != "ok":
            signature = signatures.signature(result)
            return Failure(
                _KINDS[result.status], signature, result.message, result.output, result.phase, result.doubt
            )
        if self.shader.mode == "compile" or result.is_like_input:
            return None
        grade, baseline = self.qualification.grade, self.qualification.baseline
        if grade == "results" and baseline and result.buffers:
            if difference := baseline.difference(self.shader, result.buffers):
                return Failure("wrong_result", WRONG_RESULT, difference.description, result.output, "run")
        elif grade == "expectations" and result.failed:
            return Failure("wrong_result", WRONG_RESULT, result.failed[0], result.output, "run")
        return None

    def with_backtrace(self, failure: Failure, spirv: bytes) -> Failure:
        """Runs it again under gdb, if that is installed and the failure did not say where it was."""
        if not failure.lacks_backtrace or failure.doubt:
            return failure
        shader, limit = self.shader.with_spirv(spirv), self.qualification.time_limit
        if failure.kind == "hang":
            backtrace = self.target.hang_backtrace(shader, _SAMPLED_AFTER * limit, self.options)
        else:
            backtrace = self.target.backtrace(shader, limit + _DEBUGGER_SECONDS, self.options)
        return dataclasses.replace(
            failure,
            signature=failure.signature.with_frames(signatures.own_frames(backtrace)),
            output=f"{failure.output}\n{backtrace}".strip(),
        )

    def control(self, patience: float = 1) -> Failure | None:
        """How the unchanged shader fails now, if it does and the target is otherwise well.

        Raises `UnwellError` if the target is not, and `OSError` if the disk is full.
        """
        check_scratch_space()
        failure = self.failure(self.shader.code.spirv, patience)
        if failure is None:
            return None
        try:
            self.target.check_health()
            if failure.kind == "rejected" and self._has_qualified:
                raise TargetError(self.target.name, f"it refuses a shader that it took: {failure.signature}")
        except TargetError as error:
            raise UnwellError(error, failure) from None
        return failure

    def rule_out_outage(self, failure: Failure) -> None:
        """Raises as `control` does, but tries the small known-good shader first.

        The unchanged shader may be large, or cost the target its process by failing too.
        """
        check_scratch_space()
        if failure.kind != "rejected":
            with contextlib.suppress(TargetError):
                self.target.check_health()
                return
        self.control()

    @property
    def _has_qualified(self) -> bool:
        """Whether the target has been seen to take the original, used in this way."""
        is_usual = self.options in ((), self.target.options_for(0))
        return is_usual and self.qualification.is_fuzzed and self.shader.inputs != "generated"
