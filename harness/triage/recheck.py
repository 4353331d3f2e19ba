"""Whether a finding's reproducer shows its bug, perhaps on another build or another target."""

import dataclasses
import shlex
from typing import Literal, NamedTuple

from harness.oracle.judge import PATIENCE, Failure, Judge
from harness.system.config import Tools
from harness.system.environment import shown
from harness.targets.base import Target
from harness.triage.attributing import attributed
from harness.triage.case import Case, Trait
from harness.triage.context import Context
from harness.triage.identity import identities_of, traits_of

#: "fails" is for the same bug alone. Any other failure is "cannot tell".
Answer = Literal["fails", "passes", "cannot tell"]
#: How often it has to pass before we believe it.
_PASSES, _FLAKY_PASSES = 3, 12


class Recheck(NamedTuple):
    answer: Answer
    reason: str
    #: Those that a trial's failure has on this build, if it is this bug.
    identities: tuple[str, ...] = ()
    traits: tuple[Trait, ...] = ()
    #: Whether it fails, and if with a wrong result, with the same one.
    is_unchanged: bool = False


def recheck(case: Case, target: Target, tools: Tools) -> Recheck:
    """Raises `TargetError` if the target is not there, or fails on a known-good shader."""
    target = target.way_named(case.setup.way)
    if case.setup.way and target.way not in ("", case.setup.way):
        return Recheck("cannot tell", f"it was found with {case.setup.way}, which the target has not")
    target.check_health()
    judge = case.judge(target, tools)
    if case.reduced.spirv:
        found = _repeatedly(case, case.reduced_judge(target, tools), case.smallest)
        # The variant is large enough to meet other bugs, so only this very crash counts there.
        if found.answer != "fails" and not case.test:
            found = whole if (whole := _once(case, judge, case.variant)).answer == "fails" else found
    else:
        found = _of_variant(case, judge)
    if found.answer == "fails":
        return found
    if missing := [
        f"{name}={value}" for name, value in shown(case.setup.env).items() if name not in target.env
    ]:
        found = found._replace(
            reason=f"{found.reason}, without the {shlex.join(missing)} that it was found with"
        )
    is_gone = found.answer == "passes" and case.judged.status != "flaky"
    return found if is_gone else found._replace(identities=identities_of(case))


def is_in_baseline(case: Case, baseline: Target, tools: Tools) -> bool:
    """Whether it fails there in the same way, and so is not the doing of a change since."""
    return recheck(case, baseline, tools).is_unchanged


def _of_variant(case: Case, judge: Judge) -> Recheck:
    if case.log.steps and not case.failure.signature.is_placed:
        original = judge.run(case.shader.code.spirv, PATIENCE)
        if case.oracle.source == "baseline":
            judge = judge.rebased(original)
        if other := judge.failure_in(original):
            return Recheck("cannot tell", f"the original fails too, which it did not: {_said(other)}")
    return _repeatedly(case, judge, case.variant)


def _repeatedly(case: Case, judge: Judge, spirv: bytes) -> Recheck:
    times = _FLAKY_PASSES if case.judged.status == "flaky" else _PASSES
    for _ in range(times):
        if (found := _once(case, judge, spirv)).answer != "passes":
            return found
    return Recheck("passes", f"it passed {times} times")


def _once(case: Case, judge: Judge, spirv: bytes) -> Recheck:
    target = judge.target
    target.close()
    with target.alone():
        result = judge.run(spirv, PATIENCE)
    failure = judge.failure_in(result)
    if failure is None:
        if result.status != "ok":
            return Recheck("cannot tell", f"it could not be run: {result.message}")
        if case.failure.kind == "wrong_result" and not result.is_checked:
            return Recheck("cannot tell", "the bug is a wrong result, and the target has no driver to run it")
        return Recheck("passes", "it passed")
    failure = judge.with_backtrace(failure, spirv)
    if not case.failure.is_like(failure, target.build.digest == case.setup.build):
        target.check_health()
        both = f"{_said(failure)}; the bug is {_said(case.failure)}"
        return Recheck("cannot tell", f"it fails in another way: {both}")
    return _failing(case, judge, spirv, failure)


def _failing(case: Case, judge: Judge, spirv: bytes, failure: Failure) -> Recheck:
    """It is attributed as a trial's failure would be, since lines, offsets and passes move between builds."""
    before = case.reduced.complaint if case.test else case.failure.message
    is_unchanged = (
        failure.kind != "wrong_result"
        or before in ("", failure.message)
        or failure.actual == case.failure.actual
    )
    seen = [] if failure.signature.is_placed else [case]
    if is_unchanged and not case.culprit:
        here = case.another(judge.shader.with_spirv(spirv), judge.oracle, failure)
        here = dataclasses.replace(here, target=judge.target.name, options=judge.options)
        found = attributed(here, Context(judge.target, judge.tools))
        if len(found) == 1:
            seen = found if found[0].culprit else seen + found
    identities = tuple(identity for each in seen for identity in identities_of(each))
    traits = tuple(dict.fromkeys(trait for each in seen for trait in traits_of(each)))
    return Recheck("fails", _said(failure), identities, traits, is_unchanged)


def _said(failure: Failure) -> str:
    return failure.message if failure.kind == "wrong_result" else str(failure.signature)
