"""What a result is held to. It is chosen once for a trial, and alone says which values are wrong."""

import dataclasses
from dataclasses import dataclass
from typing import Literal, NamedTuple

from harness.model.result import Result
from harness.model.shader import Expectation, ExpectColor, Shader
from harness.oracle.arbiter import MOST_SPOTS
from harness.oracle.comparison import Baseline, Buffers
from harness.reference import expecting
from harness.reference.lawful import Lawful, Spot


class Answer(NamedTuple):
    """The bytes that one pixel or element typically has."""

    buffer: str
    element: int
    right: bytes


@dataclass(frozen=True)
class Oracle:
    #: "interpreter" wrote the shader's expectations, which allow every lawful result, and "script" has its
    #: author's. "baseline" compares every byte. With "none" no result counts.
    source: Literal["none", "baseline", "script", "interpreter"] = "none"
    #: What the target gave for the original, or what another driver gave.
    baseline: Baseline | None = None
    #: The one value that is expected, if the interpreter's expectations have been narrowed to it.
    answer: Answer | None = None
    #: Whether the target has been seen to take the original, which makes that its control.
    is_qualified: bool = False

    def complaint(self, shader: Shader, result: Result) -> str:
        """What is wrong with the result of a run that ended well, or ""."""
        if self.source == "none" or shader.mode == "compile" or result.is_like_input:
            return ""
        if self.source != "baseline":
            return next(iter(result.failed), "")
        difference = self.baseline and result.buffers and self.baseline.difference(shader, result.buffers)
        return difference.description if difference else ""

    def wrong_spots(self, shader: Shader, actual: Buffers) -> list[Spot]:
        """All that the interpreter expects otherwise, or a few of those that differ from the baseline."""
        if self.answer:
            return [Spot(self.answer.buffer, shader.buffers[self.answer.buffer], self.answer.element)]
        if self.source == "interpreter":
            pixels = (c for c in shader.commands if isinstance(c, ExpectColor))
            return expecting.wrong_spots(shader, actual) + [
                Spot(c.buffer, buffer, c.rectangle[1] * buffer.extent[0] + c.rectangle[0])
                for c in pixels
                if (buffer := shader.buffers[c.buffer]).extent
            ]
        for name in self.baseline.buffers if self.baseline else ():
            assert self.baseline
            wrong = self.baseline.wrong_elements(name, shader.buffers[name], actual[name])
            if len(wrong):
                picks = dict.fromkeys(int(wrong[n * len(wrong) // MOST_SPOTS]) for n in range(MOST_SPOTS))
                return [Spot(name, shader.buffers[name], number) for number in picks]
        return []

    def expected(self, shader: Shader, actual: Buffers) -> Baseline | None:
        """What to show beside a wrong result."""
        if self.answer is None:
            return self.baseline
        (spot,), data = self.wrong_spots(shader, actual), actual[self.answer.buffer]
        return Baseline({spot.name: data[: spot.span.start] + self.answer.right + data[spot.span.stop :]})


def expecting_only(shader: Shader, lawful: Lawful, spot: Spot, wrong: bytes) -> tuple[Shader, Oracle]:
    """The shader with one expectation, which every lawful result meets and this buffer does not."""
    commands = (*(c for c in shader.commands if not isinstance(c, Expectation)), lawful.expectation(wrong))
    oracle = Oracle("interpreter", answer=Answer(spot.name, spot.number, lawful.typical))
    return dataclasses.replace(shader, commands=commands), oracle
