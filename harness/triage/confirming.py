"""The first stage: the failure has to come again and again, in fresh processes, while a control passes."""

import dataclasses

from harness.oracle.judge import PATIENCE, Failure, Judge
from harness.targets.base import TargetError
from harness.triage.case import Case, DismissedError, Judgement, Repeats, setup_of
from harness.triage.context import Context

#: A target that refuses any share of all its runs at random, as for want of a licence, gets through this many
#: repeats and as many controls, twice over, less than once in a million times.
_REPEATS = {"rejected": 5, "crash": 3, "invalid_output": 3, "wrong_result": 2, "hang": 1}


def repeat(failure: Failure, judge: Judge, spirv: bytes) -> tuple[Repeats, Failure | None]:
    """With the last run that failed alike. Raises `TargetError` if the target fails whatever it is given.

    A run that ends in another way is not held against the failure at once: the machine may have caused it.
    """
    wanted, failed, passed, others = _REPEATS[failure.kind], list[Failure](), 0, 0
    with judge.target.alone():
        while len(failed) + passed < wanted and others <= wanted:
            judge.target.close()
            result = judge.run(spirv, PATIENCE)
            if (found := judge.failure_in(result)) and failure.is_like(found):
                failed.append(found)
            elif result.status == "ok" and not found:
                passed += 1
            else:
                others += 1
                judge.control(PATIENCE)
    if len(failed) < wanted:
        # Time limits, kills and refusals that come and go are the machine's doing. Crashes are not.
        if failure.kind == "hang":
            raise DismissedError("the variant is slow, but it does end")
        if failure.doubt or failure.kind == "rejected":
            raise DismissedError(f"it did not repeat: {failure.signature}")
    for _ in failed:
        judge.target.check_health()
        if judge.refuses_anything(failure):
            raise TargetError(judge.target.name, f"it refuses a known-good shader: {failure.signature}")
    return Repeats(len(failed), wanted), failed[-1] if failed else None


def confirm(case: Case, context: Context) -> Case:
    target, judge = context.target, context.judge(case)
    build, (repeats, again) = target.build, repeat(case.failure, judge, case.variant)
    control = judge.control(PATIENCE) if case.log.steps else None
    if again is None and case.setup.build != build.digest:
        reason = "the build that it failed on was replaced before triage"
        return dataclasses.replace(case, judgement=Judgement("unconfirmed", reason))
    setup = setup_of(target, build, case.variant, case.options)
    if setup.build != case.setup.build and again and case.failure.signature.is_placed:
        case = dataclasses.replace(case, failure=again, is_attributed=False)  # Its line may have moved.
    case = dataclasses.replace(case, setup=setup, repeats=repeats)
    return _on_the_original(case, control, judge) if control and again and not case.is_flaky else case


def _on_the_original(case: Case, control: Failure, judge: Judge) -> Case:
    """One original that fails must not become a finding for each of its variants."""
    if case.failure.is_like(control) and case.failure.signature.is_placed:
        control = judge.with_backtrace(control, case.shader.code.spirv)
    if not case.failure.is_like(control) or control.actual != case.failure.actual:
        return case
    return dataclasses.replace(case.without_steps(), failure=control.blaming(case.failure.signature.stage))
