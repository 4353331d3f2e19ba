"""Runs modules on a target, and turns what it did into a failure, or into none."""

import contextlib
import dataclasses
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fuzzcore.interpreter.values import Cause
from fuzzcore.reduction.reducer import BudgetSpentError
from harness.model import outputs
from harness.model.control import CONTROL_SECONDS, known_answer_shader
from harness.model.result import Result
from harness.model.shader import Shader
from harness.model.signature import HEAP_DAMAGE, Signature
from harness.oracle.comparison import Baseline
from harness.oracle.oracle import Oracle
from harness.oracle.preparing import compile_only
from harness.reference.drawing import Pixel
from harness.reference.interpretation import Interpretation, interpret
from harness.reference.lawful import Lawful, Spot
from harness.system.config import Tools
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
#: A tool may make a module do more steps, as by unrolling, though not many times more.
_TOOL_STEPS = 4, 20_000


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
    #: What the target computed, for a wrong result.
    actual: dict[str, bytes] | None = None
    #: The number of the target's step that it ended in, from 0.
    step: int = 0

    def is_like(self, other: "Failure | None", is_same_build: bool = True) -> bool:
        """Whether nothing that the target said or did tells them apart."""
        if other is None or (self.kind, bool(self.doubt)) != (other.kind, bool(other.doubt)):
            return False
        return self.signature.is_like(other.signature, is_same_build)

    def blaming(self, stage: str) -> "Failure":
        return dataclasses.replace(self, signature=dataclasses.replace(self.signature, stage=stage))

    @property
    def is_refusal(self) -> bool:
        """By the target, or by the compiler that was given its text."""
        return self.kind == "rejected" or self.message.startswith("does not compile")

    @property
    def is_stuck_compiling(self) -> bool:
        """Unlike a hang of the shader, this is a loop in the target's own code."""
        return self.kind == "hang" and self.phase == "compile"

    @property
    def lacks_backtrace(self) -> bool:
        signature = self.signature
        is_found = signature.is_placed or signature.frames or signature.assertion == HEAP_DAMAGE
        # One that the target's own settings have named has no signal.
        return bool(signature.signal or self.is_stuck_compiling) and not (is_found or self.doubt)


def wrong_result(message: str, actual: dict[str, bytes] | None, output: str = "") -> Failure:
    return Failure("wrong_result", WRONG_RESULT, message, output, "run", actual=actual)


class UnwellError(TargetError):
    """The target fails whatever it is given, in the way that `failure` shows."""

    def __init__(self, error: TargetError, failure: Failure) -> None:
        super().__init__(error.target, error.cause)
        self.failure = failure


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def __call__(self) -> None:
        if time.monotonic() > self._end:
            raise BudgetSpentError


class Comparison(NamedTuple):
    """A target's result beside the interpreter's."""

    expected: Interpretation
    actual: dict[str, bytes]
    #: That of a tool's output, if it ran to its end.
    translated: Interpretation | None = None

    def lawful(self, spot: Spot) -> Lawful:
        return Lawful(self.expected.memory[spot.name], spot)

    def gap(self, spot: Spot) -> int:
        """The greatest difference of a byte from the typical result."""
        if spot.name not in self.actual:
            return 0
        ours, theirs = self.expected.memory[spot.name].data, self.actual[spot.name]
        span = slice(spot.span.start, spot.span.stop)
        return 0 if ours[span] == theirs[span] else max(abs(ours[n] - theirs[n]) for n in spot.span)

    def is_wrong(self, spot: Spot, least_gap: int = 1) -> bool:
        if self.gap(spot) < least_gap:
            return False
        lawful = self.lawful(spot)
        if lawful.doubt or lawful.admits(self.actual[spot.name]):
            return False
        theirs = self.translated and Lawful(self.translated.memory[spot.name], spot)
        if theirs and theirs.doubt:
            return theirs.doubt.cause == Cause.UNDEFINED
        return not (theirs and theirs.meets(lawful))


@dataclass(frozen=True)
class Judge:
    """For one shader, as trials run it, on one target used in one way."""

    target: Target
    tools: Tools
    shader: Shader
    oracle: Oracle
    #: The time limit of a run.
    seconds: float
    options: Options = ()

    def run(self, spirv: bytes, patience: float = 1) -> Result:
        return self.target.run(self.shader.with_spirv(spirv), patience * self.seconds, self.options)

    def failure(self, spirv: bytes, patience: float = 1) -> Failure | None:
        return self.failure_in(self.run(spirv, patience))

    def failure_in(self, result: Result) -> Failure | None:
        if result.status == "unsupported" or (result.checker and result.status != "ok"):
            return None
        if result.status != "ok":
            about = (result.message, result.output, result.phase, result.doubt)
            return Failure(_KINDS[result.status], outputs.signature(result), *about, step=result.step)
        complaint = self.oracle.complaint(self.shader, result)
        return wrong_result(complaint, result.buffers, result.output) if complaint else None

    def compiling(self, is_undefined: bool = False) -> "Judge":
        """For modules that may do anything, and so are given no work."""
        return dataclasses.replace(self, shader=compile_only(self.shader, is_undefined), oracle=Oracle())

    def rebased(self, original: Result) -> "Judge":
        """Another build or driver may lawfully round otherwise, so a variant is held to its own original."""
        baseline = self.oracle.baseline
        if not original.buffers or (baseline and not baseline.difference(self.shader, original.buffers)):
            return self
        return dataclasses.replace(self, oracle=Oracle("baseline", Baseline(original.buffers)))

    def compare(
        self, shader: Shader, expected: Interpretation, pixels: Collection[Pixel] | None = None
    ) -> Comparison | None:
        """For any shader that the interpreter has run. None if the target gives no result for it.

        A tool's output is interpreted. That is quicker than a driver, which has bugs of its own too.
        """
        options = self.options or self.target.options_for(0)
        if self.target.checker:
            if (made := self.target.translate(shader.code.spirv, self.seconds, options).spirv) is None:
                return None
            times, extra = _TOOL_STEPS
            found = interpret(shader.with_spirv(made), pixels, steps=times * expected.steps + extra)
            if not found.stop:
                return Comparison(expected, {name: bytes(s.data) for name, s in found.memory.items()}, found)
            if found.stop.cause != Cause.UNDEFINED:
                return None
            # The tool has made it undefined, and only a driver can say what comes of that.
        result = self.target.run(shader, self.seconds, options)
        return Comparison(expected, result.buffers) if result.buffers and not result.is_like_input else None

    def with_backtrace(self, failure: Failure, spirv: bytes) -> Failure:
        """Runs it again under gdb, if that is installed and the failure did not say where it was."""
        if not failure.lacks_backtrace:
            return failure
        shader, is_hang = self.shader.with_spirv(spirv), failure.kind == "hang"
        seconds = _SAMPLED_AFTER * self.seconds if is_hang else self.seconds + _DEBUGGER_SECONDS
        backtrace = self.target.backtrace(shader, seconds, self.options, failure.step, is_hang)
        return dataclasses.replace(
            failure,
            signature=failure.signature.with_frames(outputs.own_frames(backtrace)),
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
            is_usual = self.options in ((), self.target.options_for(0))
            if failure.kind == "rejected" and self.oracle.is_qualified and is_usual:
                raise TargetError(self.target.name, f"it refuses a shader that it took: {failure.signature}")
            if self.refuses_anything(failure):
                raise TargetError(self.target.name, f"it refuses a known-good shader: {failure.signature}")
        except TargetError as error:
            raise UnwellError(error, failure) from None
        return failure

    def refuses_anything(self, failure: Failure) -> bool:
        """Whether this is a refusal that a shader with nothing in it to refuse gets too."""
        if failure.kind != "rejected":
            return False
        result = self.target.run(known_answer_shader(), CONTROL_SECONDS)
        return result.status == "error" and failure.is_like(self.failure_in(result))

    def rule_out_outage(self, failure: Failure) -> None:
        """Raises as `control` does, but tries the small known-good shader first.

        The unchanged shader may be large, or cost the target its process by failing too.
        """
        check_scratch_space()
        with contextlib.suppress(TargetError):
            self.target.check_health()
            if not self.refuses_anything(failure):
                return
        self.control()
