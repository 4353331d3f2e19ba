"""Says whose fault a wrong result is, from a few of the pixels or elements that differ."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from fuzzcore.interpreter.values import Cause, Doubt
from harness.model.shader import Shader
from harness.oracle.comparison import Buffers
from harness.reference.interpretation import Interpretation, interpret
from harness.reference.lawful import Lawful, Spot

Fault = Literal["driver", "shader", "fuzzer", "unknown"]
HEADLINES: dict[Fault, str] = {
    "driver": "the target is wrong",
    "shader": "the shader is at fault",
    "fuzzer": "shadefuzz is at fault",
    "unknown": "cannot tell",
}
MOST_SPOTS = 6
#: A shader with known answers is sure to end, though it may have hundreds of invocations.
_SECONDS, _KNOWN_ANSWER_SECONDS = 5, 60


@dataclass(frozen=True)
class Verdict:
    """Only a fault of the "driver", which stands for any target, is a proof."""

    fault: Fault
    text: str
    #: Where the target is wrong, and whether that is on the original and not on the variant.
    buffer: str = ""
    element: int = 0
    on_original: bool = False


class Answers:
    """What one shader must give. A draw is interpreted a pixel at a time, and anything else once."""

    def __init__(self, shader: Shader) -> None:
        self._shader, self._at = shader, functools.cache(self._interpret)

    def _interpret(self, pixel: tuple[int, int] | None) -> Interpretation:
        seconds = _KNOWN_ANSWER_SECONDS if self._shader.has_known_answers else _SECONDS
        return interpret(self._shader, [pixel] if pixel else None, seconds=seconds)

    def at(self, spot: Spot) -> tuple[Lawful | None, Doubt | None]:
        """What it may be if the run ends, and why that is not all if it is not."""
        is_drawn = any(run.draw and spot.name in run.draw.colors.values() for run in self._shader.runs)
        found = self._at(spot.pixel if is_drawn else None)
        if found.stop:
            return None, found.stop
        lawful = Lawful(found.memory[spot.name], spot)
        return lawful, lawful.doubt


def arbitrate(
    shader: Shader, variant: bytes, spots: Sequence[Spot], actual: Buffers, baseline: Buffers | None = None
) -> Verdict:
    """`baseline` is the target's result for the original, or another driver's if there is no variant."""
    before = Answers(shader)
    after = Answers(shader.with_spirv(variant)) if variant != shader.code.spirv else before
    verdicts = [
        _at(spot, before, after, baseline[spot.name] if baseline else None, actual[spot.name])
        for spot in spots[:MOST_SPOTS]
    ]
    return _gravest(verdicts) if verdicts else Verdict("unknown", "no pixel or element differs")


def _gravest(verdicts: Sequence[tuple[int, Verdict]]) -> Verdict:
    return min(verdicts, key=lambda ranked: ranked[0])[1]


def _at(
    spot: Spot, before: Answers, after: Answers, expected: bytes | None, actual: bytes
) -> tuple[int, Verdict]:
    """With its rank among the spots' verdicts. Anything undefined spoils a proof from another spot."""
    (old, old_doubt), (new, new_doubt) = before.at(spot), after.at(spot)
    verb = "drew" if spot.pixel else "gave"
    if old_doubt and old_doubt.cause == Cause.UNDEFINED:
        return 0, Verdict("shader", f"{spot} is undefined in the original: {old_doubt}")
    if new_doubt and new_doubt.cause == Cause.UNDEFINED:
        text = f"{spot} is undefined in the variant: {new_doubt}"
        return 1, Verdict("fuzzer" if old else "unknown", text)
    if old and new and not old.meets(new):
        text = f"{spot} must be {old} in the original, but {new} in the variant"
        return 1, Verdict("fuzzer", text)
    if new and not new.admits(actual):
        text = f"{spot} must be {new}; the driver {verb} {spot.shown(actual)}"
        return 2, Verdict("driver", text, spot.name, spot.number, before is after)
    if old and expected and before is not after and not old.admits(expected):
        text = f"{spot} must be {old}; the driver {verb} {spot.shown(expected)} for the original"
        return 3, Verdict("driver", text, spot.name, spot.number, on_original=True)
    if old_doubt or new_doubt or not old:
        return 4, Verdict("unknown", f"{spot} depends on {new_doubt or old_doubt}")
    return 5, Verdict("shader", f"Vulkan lets {spot} be {new}, so {spot.shown(actual)} is lawful")
