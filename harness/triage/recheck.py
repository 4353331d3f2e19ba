"""Whether a finding's reproducer shows its bug, perhaps on another build or another target."""

import dataclasses
import shlex
from typing import NamedTuple

from harness.culprits import prove
from harness.oracle.comparison import Baseline
from harness.oracle.interpreted import Sample
from harness.oracle.judge import PATIENCE, Failure, Judge
from harness.oracle.preparing import compile_only
from harness.system.config import Tools
from harness.targets.base import Target
from harness.triage.case import Case
from harness.triage.filing import Answer
from harness.triage.fingerprints import Fingerprint, fingerprints_of

_PROVING_SECONDS = 10
#: How often it has to pass before we believe it.
_PASSES = {"confirmed": 3, "unconfirmed": 3, "flaky": 12}


class Recheck(NamedTuple):
    #: "fails" is for the same bug alone. Any other failure is "cannot tell".
    answer: Answer
    reason: str
    #: Where the bug is in this build, if it fails.
    fingerprints: tuple[Fingerprint, ...] = ()


def recheck(case: Case, target: Target, tools: Tools) -> Recheck:
    """Raises `TargetError` if the target is not there, or fails on a known-good shader."""
    target.check_health()
    judge = Judge(
        target, case.shader, case.qualification, case.options if target.kind == case.target_kind else ()
    )
    answers = []
    if case.reduced:
        qualification = dataclasses.replace(case.qualification, grade="expectations")
        small = dataclasses.replace(
            judge, shader=case.test or compile_only(case.shader), qualification=qualification
        )
        answers.append(_once(case, small, case.reduced))
        if answers[0].answer == "fails" and case.test and not case.culprit:
            return answers[0]._replace(fingerprints=_by_culprit(case, small, tools))
    if not answers or answers[0].answer != "fails":
        answers.append(_of_variant(case, judge))
    best = min(answers, key=lambda found: ("fails", "cannot tell", "passes").index(found.answer))
    missing = [f"{name}={value}" for name, value in case.env.items() if name not in target.env]
    if missing and best.answer != "fails":
        return best._replace(
            reason=f"{best.reason}, without the {shlex.join(missing)} that it was found with"
        )
    return best


def _by_culprit(case: Case, judge: Judge, tools: Tools) -> tuple[Fingerprint, ...]:
    """A bundle of the first release has a reduced test, but does not name its culprit."""
    actual = judge.run(case.smallest, PATIENCE).buffers
    spot = actual and Sample(judge.shader).wrong_spot(actual)
    if not spot:
        return ()
    proof = prove(judge.shader, spot.name, spot.number, judge.target, judge.options, tools, _PROVING_SECONDS)
    return tuple(fingerprints_of(dataclasses.replace(case, culprit=proof.culprit))) if proof else ()


def _of_variant(case: Case, judge: Judge) -> Recheck:
    failure, baseline = case.failure, case.qualification.baseline
    if case.log.steps and not failure.signature.place:
        original = judge.run(case.shader.code.spirv, PATIENCE)
        if failure.kind == "wrong_result" and case.qualification.grade == "results" and original.buffers:
            # Another build may lawfully round otherwise, so the variant is held to its own original.
            if not baseline or baseline.difference(case.shader, original.buffers):
                qualification = dataclasses.replace(case.qualification, baseline=Baseline(original.buffers))
                judge = dataclasses.replace(judge, qualification=qualification)
        elif other := judge.failure_in(original):
            return Recheck("cannot tell", f"the original fails too, which it did not: {_said(other)}")
    for _ in range(_PASSES[case.status]):
        if (found := _once(case, judge, case.variant)).answer != "passes":
            return found
    return Recheck("passes", f"it passed {_PASSES[case.status]} times")


def _once(case: Case, judge: Judge, spirv: bytes) -> Recheck:
    target = judge.target
    target.close()
    with target.alone():
        result = judge.run(spirv, PATIENCE)
    failure = judge.failure_in(result)
    if failure is None:
        if result.status != "ok":
            return Recheck("cannot tell", f"it could not be run: {result.message}")
        if case.failure.kind == "wrong_result" and result.buffers is None and not result.passed:
            return Recheck("cannot tell", "the bug is a wrong result, and the target has no driver to run it")
        return Recheck("passes", "it passed")
    failure = judge.with_backtrace(failure, spirv)
    if not _is_same_bug(case, failure, target.build.digest == case.build):
        target.check_health()
        return Recheck(
            "cannot tell", f"it fails in another way: {_said(failure)}; the bug is {_said(case.failure)}"
        )
    seen = fingerprints_of(dataclasses.replace(case, failure=failure))
    return Recheck("fails", _said(failure), tuple(f for f in seen if f.basis in ("place", "offset")))


def _is_same_bug(case: Case, failure: Failure, is_same_build: bool) -> bool:
    """An offset can be compared only within a build. Across builds, the signal has to do."""
    ours, theirs = case.failure.signature.offset, failure.signature.offset
    if ours and theirs:
        if is_same_build and ours != theirs:
            return False
    return case.failure.is_like(failure)


def _said(failure: Failure) -> str:
    return failure.message if failure.kind == "wrong_result" else str(failure.signature)
