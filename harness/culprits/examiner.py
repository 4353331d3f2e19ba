"""Runs a shader on a target and in the interpreter, and says where the target is wrong."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from fuzzcore.interpreter.values import Cause
from harness.model.shader import Shader
from harness.reference.interpretation import STEPS, Interpretation, interpret
from harness.reference.lawful import Lawful, Spot
from harness.system.config import Tools
from harness.targets.base import Options, Target

#: Even when the time is all but spent, since a run that is cut short costs a driver its process.
_LEAST_RUN_SECONDS = 5.0
#: A tool may make a module do more steps, as by unrolling, though not many times more.
_TOOL_STEPS = 4, 20_000
#: In pixels.
_SMALL = 256


class TimeSpentError(Exception):
    pass


@dataclass(frozen=True)
class Outcome:
    expected: Interpretation
    actual: Mapping[str, bytes | bytearray]
    #: That of a tool's output, if it ran to its end.
    translated: Interpretation | None
    seconds: float

    def lawful(self, spot: Spot) -> Lawful:
        return Lawful(self.expected.memory[spot.name], spot)

    def gap(self, spot: Spot) -> int:
        """The greatest difference of a byte from the typical result."""
        if spot.name not in self.actual:
            return 0
        ours, theirs = self.expected.memory[spot.name].data, self.actual[spot.name]
        span = slice(spot.span.start, spot.span.stop)
        return 0 if ours[span] == theirs[span] else max(abs(ours[n] - theirs[n]) for n in spot.span)

    def wrong(self, spots: Iterable[Spot], least_gap: int = 1) -> Iterator[Spot]:
        for spot in spots:
            if self.gap(spot) < least_gap:
                continue
            lawful = self.lawful(spot)
            if lawful.doubt or lawful.admits(self.actual[spot.name]):
                continue
            theirs = self.translated and Lawful(self.translated.memory[spot.name], spot)
            if not theirs or (
                theirs.doubt.cause == Cause.UNDEFINED if theirs.doubt else not theirs.meets(lawful)
            ):
                yield spot


class Examiner:
    """A tool's output is interpreted. That is quicker than a driver, which has bugs of its own too."""

    def __init__(self, target: Target, options: Options, tools: Tools, seconds: float) -> None:
        self.target, self.options, self.tools = target, options or target.options_for(0), tools
        self._deadline = time.monotonic() + seconds
        #: The limits of one run.
        self.steps, self.run_seconds = 4 * STEPS, max(seconds, _LEAST_RUN_SECONDS)

    @property
    def is_tool(self) -> bool:
        return self.target.checker is not None

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise TimeSpentError

    def interpret(self, shader: Shader) -> Interpretation:
        return interpret(shader, steps=self.steps)

    def buffers(self, shader: Shader) -> Mapping[str, bytes | bytearray]:
        """What the target computes, for a shader that may be too large to interpret whole."""
        if self.is_tool and not any(run.draw and math.prod(run.draw.size) > _SMALL for run in shader.runs):
            outcome = self.examine(shader, self.interpret(shader))
            return outcome.actual if outcome else {}
        return self.target.run(shader, self.run_seconds, self.options).buffers or {}

    def examine(self, shader: Shader, expected: Interpretation) -> Outcome | None:
        """None if the target gives no result, as when it crashes."""
        if not self.is_tool:
            result = self.target.run(shader, self.run_seconds, self.options)
            return Outcome(expected, result.buffers, None, result.seconds) if result.buffers else None
        result, made = self.target.translate(shader.code.spirv, self.run_seconds, self.options)
        if made is None:
            return None
        times, extra = _TOOL_STEPS
        found = interpret(shader.with_spirv(made), steps=times * expected.steps + extra)
        if not found.stop:
            actual = {name: storage.data for name, storage in found.memory.items()}
            return Outcome(expected, actual, found, result.seconds)
        if found.stop.cause != Cause.UNDEFINED:
            return None
        # The tool has made it undefined, and only a driver can say what comes of that.
        result = self.target.run(shader, self.run_seconds, self.options)
        return Outcome(expected, result.buffers, None, result.seconds) if result.buffers else None
