"""Follows up what qualifying a shader found: failures of shaders that we have not changed."""

import dataclasses

from harness.model.shader import Shader
from harness.oracle.comparison import Baseline, agree
from harness.oracle.judge import Failure, Judge, wrong_result
from harness.oracle.oracle import Oracle
from harness.oracle.preparing import depends_on_device
from harness.oracle.qualification import Qualification
from harness.reference.lawful import Spot
from harness.targets.base import Target
from harness.targets.registry import Targets
from harness.triage.attributing import narrowed_to
from harness.triage.case import Case, empty_log, new_case

_SECONDS = 5
_QUICK_SECONDS = 1


def case_of_original(
    name: str, shader: Shader, qualification: Qualification, target: Target, targets: Targets
) -> Case | None:
    """None if nothing is wrong."""
    judge = qualification.judge(shader, target, targets.tools, target.options_for(0))
    others, baseline = targets.second_opinions(target), qualification.baseline
    is_quick = qualification.grade == "too_slow" and any(
        other.opinion(judge.shader, _QUICK_SECONDS).status == "ok" for other in others
    )
    if qualification.grade == "failed" or is_quick or qualification.crash:
        failure = judge.failure(shader.code.spirv) or (
            qualification.crash and judge.failure_in(qualification.crash)
        )
        return _case(name, judge, failure) if failure and not judge.refuses_anything(failure) else None
    if baseline is None:
        return None
    if qualification.wrong_at:
        buffer, element = qualification.wrong_at
        case = _case(name, judge, wrong_result(qualification.reason, baseline.buffers))
        return narrowed_to(case, Spot(buffer, judge.shader.buffers[buffer], element))
    if qualification.fails_expectations:
        is_suspect = "expect_fail" not in name
    else:
        is_exact = qualification.grade == "results" and not qualification.meets_expectations
        is_suspect = is_exact and not depends_on_device(shader)
    for other in filter(None, (target.checker, *others)) if is_suspect else ():
        # The case holds the target to the other's result. The interpreter then says which is right.
        theirs = other.opinion(judge.shader, _SECONDS)
        if theirs.buffers and not theirs.failed and not agree(judge.shader, baseline.buffers, theirs.buffers):
            oracle = Oracle(
                "script" if qualification.fails_expectations else "baseline", Baseline(theirs.buffers)
            )
            difference = Baseline(theirs.buffers).difference(judge.shader, baseline.buffers)
            assert difference
            failure = wrong_result(difference.description, baseline.buffers)
            return _case(name, dataclasses.replace(judge, oracle=oracle), failure)
    return None


def _case(name: str, judge: Judge, failure: Failure) -> Case:
    return new_case(name, judge, judge.target.build, empty_log(judge.shader.code), failure)
