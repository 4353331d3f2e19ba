"""Follows up what qualifying a shader found: failures of shaders that we have not changed."""

import dataclasses

from harness.model.shader import Shader
from harness.oracle.comparison import Baseline, agree
from harness.oracle.judge import WRONG_RESULT, Failure, Judge
from harness.oracle.preparing import depends_on_device
from harness.oracle.qualification import Qualification
from harness.targets.base import Target
from harness.targets.registry import Targets
from harness.triage.case import Case, empty_log, new_case
from harness.triage.narrowing import narrowed_to

_SECONDS = 5
_QUICK_SECONDS = 1


def case_of_original(
    name: str, shader: Shader, qualification: Qualification, target: Target, targets: Targets
) -> Case | None:
    """None if nothing is wrong."""
    judge = Judge(target, qualification.prepare(shader), qualification, target.options_for(0))
    others, baseline = targets.second_opinions(target), qualification.baseline
    if qualification.grade == "failed" or (
        qualification.grade == "too_slow" and _is_quick(judge.shader, others)
    ):
        failure = judge.failure(shader.code.spirv)
        return _case(name, judge, judge.with_backtrace(failure, shader.code.spirv)) if failure else None
    if baseline is None:
        return None
    if qualification.wrong_at:
        failure = Failure("wrong_result", WRONG_RESULT, qualification.reason, phase="run")
        return narrowed_to(_case(name, judge, failure, baseline.buffers), *qualification.wrong_at)
    if qualification.fails_expectations:
        return None if "expect_fail" in name else _disagreement(name, judge, [target.checker, *others])
    if qualification.grade == "results" and not qualification.meets_expectations:
        return None if depends_on_device(shader) else _disagreement(name, judge, [target.checker, *others])
    return None


def _case(name: str, judge: Judge, failure: Failure, actual: dict[str, bytes] | None = None) -> Case:
    return new_case(name, judge, judge.target.build, empty_log(judge.shader.code), failure, actual)


def _is_quick(shader: Shader, others: list[Target]) -> bool:
    return any(other.opinion(shader, _QUICK_SECONDS).status == "ok" for other in others)


def _disagreement(name: str, judge: Judge, others: list[Target | None]) -> Case | None:
    """Another driver gives another result for an exact original, or meets expectations that the target fails.

    The case holds the target to that result. Triage then asks the interpreter which of the two is right.
    """
    shader, qualification = judge.shader, judge.qualification
    assert qualification.baseline
    ours = qualification.baseline.buffers
    for other in filter(None, others):
        theirs = other.opinion(shader, _SECONDS)
        if (
            theirs.status != "ok"
            or theirs.failed
            or not theirs.buffers
            or agree(shader, ours, theirs.buffers)
        ):
            continue
        expected = Baseline(theirs.buffers)
        difference = expected.difference(shader, ours)
        assert difference
        held = dataclasses.replace(qualification, baseline=expected)
        if qualification.fails_expectations:
            held = dataclasses.replace(held, grade="expectations")
        failure = Failure("wrong_result", WRONG_RESULT, difference.description, phase="run")
        return _case(name, dataclasses.replace(judge, qualification=held), failure, ours)
    return None
