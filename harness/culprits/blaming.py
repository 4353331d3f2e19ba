"""Finds the stage of a target at which one value first goes wrong."""

from harness.culprits.culprit import Culprit
from harness.culprits.examiner import Examiner
from harness.culprits.scenes import without_expectations
from harness.model.shader import Shader
from harness.reference.interpretation import interpret
from harness.reference.lawful import Spot
from harness.system.config import Tools
from harness.targets.base import Blame, Options, Target


def guilty_pass(
    shader: Shader, culprit: Culprit, target: Target, options: Options, tools: Tools, seconds: float
) -> Blame | None:
    """Only the culprit's spot counts, so another bug in an earlier pass does not take the blame.

    The shader is interpreted whole, which suits a generated program or a reduced test.
    """
    shader = without_expectations(shader)
    spot, expected = Spot(culprit.buffer, shader.buffers[culprit.buffer], culprit.element), interpret(shader)

    def fails(part: Target, spirv: bytes, passes: Options) -> bool:
        outcome = Examiner(part, passes, tools, seconds).examine(shader.with_spirv(spirv), expected)
        return outcome is not None and any(outcome.wrong([spot]))

    return None if expected.stop else target.blame(shader.code.spirv, seconds, options, fails)
