"""The first stage: the failure has to come again, in a fresh process, while a control passes."""

import dataclasses
from typing import NamedTuple

from harness.model.result import Result
from harness.oracle.judge import PATIENCE, Failure
from harness.targets.base import Target
from harness.triage.case import NOT_TRIAGED, Case, DismissedError
from harness.triage.context import Context

_REPEATS = 2


class Repeats(NamedTuple):
    #: The runs that failed as the case does, and how many did not.
    failed: list[Result]
    missed: int


def repeat(case: Case, target: Target) -> Repeats:
    """A run that ends in another way is not held against the case at once: the machine may have caused it."""
    judge, failed, passed, others = case.judge(target), list[Result](), 0, 0
    wanted = 1 if case.failure.kind == "hang" else _REPEATS
    with target.alone():
        while len(failed) + passed < wanted and others <= _REPEATS:
            target.close()
            result = judge.run(case.variant, PATIENCE)
            if case.failure.is_like(judge.failure_in(result)):
                failed.append(result)
            elif result.status == "ok" and not judge.failure_in(result):
                passed += 1
            else:
                others += 1
                judge.control(PATIENCE)
    return Repeats(failed, wanted - len(failed))


def confirm(case: Case, context: Context) -> Case:
    target = context.target
    build, repeats = target.build, repeat(case, target)
    control = case.judge(target).control(PATIENCE)
    if not repeats.failed and case.build and case.build != build.digest:
        _dismiss_if_passing(case.failure)
        return case.with_status("unconfirmed", "the build that it failed on was replaced before triage")
    case = dataclasses.replace(case, version=build.version, build=build.digest, target_kind=target.kind)
    if repeats.missed:
        return _as_flaky(case, repeats)
    if case.log.steps and control and case.failure.is_like(control):
        case = _on_the_original(case, control, target)
    return case.with_status("unconfirmed", f"it repeats, but {NOT_TRIAGED}") if not case.stages_done else case


def _dismiss_if_passing(failure: Failure) -> None:
    """Time limits, kills and refusals that come and go are the machine's doing. Crashes are not."""
    if failure.kind == "hang":
        raise DismissedError("the variant is slow, but it does end")
    if failure.doubt or failure.kind == "rejected":
        raise DismissedError(f"it did not repeat: {failure.signature}")


def _as_flaky(case: Case, repeats: Repeats) -> Case:
    _dismiss_if_passing(case.failure)
    runs = len(repeats.failed) + repeats.missed
    return case.with_status(
        "flaky", f"it does not always fail: {len(repeats.failed)} of {runs} more runs did"
    )


def _on_the_original(case: Case, control: Failure, target: Target) -> Case:
    """One original that fails must not become a finding for each of its variants."""
    judge = case.judge(target)
    if control.kind == "wrong_result" and case.qualification.grade == "results":
        if case.options in ((), target.options_for(0)):
            raise DismissedError("the original no longer gives the result that it gave")
    if case.failure.signature.frames or case.failure.signature.offset:
        control = judge.with_backtrace(control, case.shader.code.spirv)
        if control.signature.without_stage != case.failure.signature.without_stage:
            return case
    return dataclasses.replace(
        case.without_steps(), failure=dataclasses.replace(control, signature=case.failure.signature)
    )
