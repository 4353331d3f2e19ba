"""A small test of a wrong result, and the culprit that it shows."""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fuzzcore.interpreter.values import Cause
from harness.model.shader import Shader
from harness.oracle.judge import Comparison, Judge
from harness.oracle.oracle import Oracle, expecting_only
from harness.reference.drawing import Pixel
from harness.reference.interpretation import interpret
from harness.reference.lawful import Spot
from harness.system.validator import validate


@dataclass(frozen=True)
class Culprit:
    """An instruction, or a short chain of them, that a target gets wrong in a shader of its own."""

    #: Equal only where nothing that was tried tells two faults apart.
    key: str
    #: What is wrong, such as "SMin of two unsigned constants gives the larger".
    title: str
    #: The first relative of its innermost operation, and what that works on. Related faults share them.
    operation: str = ""
    operands: str = ""
    #: For a reader: its inputs and values; words such as "gives 3 instead of 7"; and the rule that it breaks.
    example: str = field(default="", compare=False)
    outcome: str = field(default="", compare=False)
    remark: str = field(default="", compare=False)


class Witness(NamedTuple):
    """A valid, well-defined shader, and a spot at which the target gets it wrong."""

    shader: Shader
    spot: Spot
    comparison: Comparison
    culprit: Culprit | None = None

    @property
    def test(self) -> tuple[Shader, Oracle]:
        """With an expectation that the target fails, and every correct driver meets."""
        lawful, wrong = self.comparison.lawful(self.spot), self.comparison.actual[self.spot.name]
        shader = dataclasses.replace(self.shader, inputs="generated", features=())
        return expecting_only(shader, lawful, self.spot, wrong)

    @property
    def values(self) -> tuple[str, str]:
        """The right one and the wrong one."""
        return str(self.comparison.lawful(self.spot)), self.spot.shown(self.comparison.actual[self.spot.name])


def compared(
    judge: Judge, shader: Shader, steps: int, pixels: Collection[Pixel] | None = None
) -> Comparison | None:
    """None unless it is well defined. A driver is never given an invalid module, which could crash it."""
    expected = interpret(shader, pixels, steps=steps)
    doubt = expected.gravest(shader.results)
    if expected.stop or expected.unexplored or (doubt and doubt.cause >= Cause.UNMODELLED):
        return None
    is_safe = judge.target.checker or _is_valid(judge, shader)
    return judge.compare(shader, expected, pixels) if is_safe else None


def witness(
    judge: Judge, shader: Shader, spots: Sequence[Spot], steps: int, least_gap: int = 1
) -> Witness | None:
    """The interpreter follows all the shader's work, so no pixel that it left out can be undefined."""
    found = compared(judge, shader, steps)
    spot = next((spot for spot in spots if found.is_wrong(spot, least_gap)), None) if found else None
    if found is None or spot is None or (judge.target.checker and not _is_valid(judge, shader)):
        return None
    return Witness(shader, spot, found)


def _is_valid(judge: Judge, shader: Shader) -> bool:
    return all(validate(judge.tools, shader.codes[name].spirv).is_valid for name in shader.subjects)
