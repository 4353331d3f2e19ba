"""Whether a reproducer still fails, perhaps on another build or another target."""

import dataclasses
from typing import Literal, NamedTuple

from harness.oracle.comparison import Reference
from harness.oracle.judge import PATIENCE
from harness.oracle.qualification import compile_only
from harness.targets.base import Target
from harness.triage.case import Reproducer

#: How often it has to pass before we believe it.
_PASSES = {"confirmed": 3, "unconfirmed": 3, "flaky": 12}


class Recheck(NamedTuple):
    answer: Literal["fails", "passes", "cannot tell"]
    reason: str


def recheck(found: Reproducer, target: Target) -> Recheck:
    case = found.case
    judge = dataclasses.replace(case.judge(target), options=case.options * (target.kind == found.target_kind))
    if case.failure.kind == "wrong_result" and case.log.steps and case.qualification.verdict == "results":
        # Another build may lawfully round otherwise, so the variant is held to its own original.
        original = judge.run(case.shader.code.spirv, PATIENCE)
        if original.status != "ok" or not original.buffers:
            return Recheck(
                "cannot tell", f"the original does not run: {original.message or 'it gives no result'}"
            )
        stored = case.qualification.reference
        reference = (
            stored
            if stored and not stored.difference(case.shader, original.buffers)
            else Reference(original.buffers)
        )
        judge = dataclasses.replace(
            judge, qualification=dataclasses.replace(case.qualification, reference=reference)
        )
    tests = [(judge, case.variant)] * _PASSES[found.status]
    if found.test:
        checked = dataclasses.replace(case.qualification, verdict="expectations")
        tests.insert(
            0, (dataclasses.replace(judge, shader=found.test, qualification=checked), found.smallest)
        )
    elif found.reduced:
        shader = compile_only(case.shader)
        tests.insert(0, (dataclasses.replace(judge, shader=shader), found.reduced))
    for tester, spirv in tests:
        target.close()
        with target.alone():
            result = tester.run(spirv, PATIENCE)
        failure = tester.failure_in(result)
        if failure and failure.kind == case.failure.kind:
            return Recheck("fails", failure.message if failure.kind == "wrong_result" else failure.signature)
        if failure or result.status != "ok":
            return Recheck(
                "cannot tell", f"it ends in another way: {failure.signature if failure else result.message}"
            )
    return Recheck("passes", f"it passed {len(tests)} times")
