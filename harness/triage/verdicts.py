"""Decides whether a shrunk failure is the target's fault. When in doubt, it is not confirmed."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field

from fuzzcore.interpreter.values import Cause
from harness.model.result import Result
from harness.oracle.comparison import agree
from harness.oracle.judge import PATIENCE
from harness.oracle.nudging import nudged
from harness.oracle.qualification import depends_on_device
from harness.reference.arbiter import HEADLINES, Oracle, Ruling, arbitrate
from harness.reference.lawful import Spot
from harness.targets.base import Target
from harness.targets.program import ProgramTarget
from harness.triage.case import Case, Status

AGREES = "gives the original's result"
_REPEATS = 3
_OPINION_SECONDS = 30


@dataclass(frozen=True)
class Verdict:
    case: Case
    #: None if it turns out to be no failure of this target.
    status: Status | None
    reason: str
    actual: dict[str, bytes] | None = None
    opinions: dict[str, str] = field(default_factory=dict)
    ruling: Ruling | None = None


def decide(case: Case, target: Target, others: Sequence[Target]) -> Verdict:
    judge, kind = case.judge(target), case.failure.kind
    with target.alone():
        results = []
        for _ in range(1 if kind == "hang" else _REPEATS):
            target.close()
            results.append(judge.run(case.variant, PATIENCE))
    failures = [judge.failure_in(result) for result in results]
    repeats = sum(failure is not None and failure.kind == kind for failure in failures)
    if kind == "hang" and not repeats:
        return Verdict(case, None, "the shrunk variant is slow, but it does end")
    if failures[0] and failures[0].kind == kind:
        case = dataclasses.replace(case, failure=judge.with_backtrace(failures[0], results[0], case.variant))
    actual = results[0].buffers if kind == "wrong_result" else None
    ruling = rule(case, target, actual, others) if kind == "wrong_result" else None
    if repeats < len(results) or case.is_flaky:
        reason = f"it does not always fail: {repeats} of the last {len(results)} runs did"
        return Verdict(case, "flaky", reason, actual, ruling=ruling)
    if kind not in ("wrong_result", "hang") or case.failure.phase == "compile":
        return Verdict(case, "confirmed", "a valid module makes it fail every time")
    opinions = {other.name: _opinion(case, other) for other in others}
    if ruling and ruling.fault != "unknown":
        return Verdict(case, *status_by(ruling), actual, opinions, ruling)
    if isinstance(target, ProgramTarget) and kind == "wrong_result":
        if verdict := _of_a_tool(case, target, others):
            return dataclasses.replace(verdict, actual=actual, opinions=opinions, ruling=ruling)
    doubt = _doubt(case, opinions, actual)
    agreeing = " and ".join(name for name, opinion in opinions.items() if opinion == AGREES)
    reason = doubt or f"{agreeing} runs the same variant and {AGREES}"
    return Verdict(case, "unconfirmed" if doubt else "confirmed", reason, actual, opinions, ruling)


def status_by(ruling: Ruling) -> tuple[Status, str]:
    """And its reason, for a ruling that tells."""
    if ruling.fault == "driver":
        return "confirmed", "the interpreter proves the result wrong"
    return "unconfirmed", f"the interpreter finds that {HEADLINES[ruling.fault]}"


def rule(case: Case, target: Target, actual: dict[str, bytes] | None, others: Sequence[Target]) -> Ruling:
    """A proof has to survive two more doubts: that a tool's checker is wrong, or the interpreter itself."""
    reference = case.qualification.reference
    if not (reference and actual):
        return Ruling("unknown", "there is no result to judge")
    ruling = arbitrate(case.shader, case.variant, reference, actual)
    if ruling.fault != "driver":
        return ruling
    spot = Spot(ruling.buffer, case.shader.buffers[ruling.buffer], ruling.element)
    is_original = ruling.on_original and case.log.steps
    shader = case.shader if is_original else case.shader.with_spirv(case.variant)
    wrong = (reference.buffers if is_original else actual)[spot.name]
    if isinstance(target, ProgramTarget):
        made = target.translate(shader.code.spirv, _OPINION_SECONDS, case.options).spirv
        lawful, doubt = Oracle(shader.with_spirv(made)).at(spot) if made else (None, None)
        if not (doubt.cause == Cause.UNDEFINED if doubt else lawful and lawful.admits(wrong)):
            return Ruling("unknown", f"{ruling.text}, but the driver that ran the tool's output may be wrong")
    for other in others:
        theirs = (other.run(shader, _OPINION_SECONDS).buffers or {}).get(spot.name)
        if theirs and spot.shown(theirs) == spot.shown(wrong):
            return Ruling("unknown", f"{ruling.text}, but so does {other.name}")
    return ruling


def _opinion(case: Case, other: Target) -> str:
    original = other.run(case.shader, _OPINION_SECONDS)
    if original.status != "ok":
        return f"cannot run the original ({original.status})"
    variant = other.run(case.shader.with_spirv(case.variant), _OPINION_SECONDS)
    if variant.status != "ok":
        return f"cannot run the variant ({variant.status})"
    if not _as_it_should(case, original, variant):
        return "gives another result for the variant too"
    reference = case.qualification.reference
    if case.qualification.verdict == "results" and reference and case.log.steps:
        if not (
            depends_on_device(case.shader) or agree(case.shader, reference.buffers, original.buffers or {})
        ):
            return "gives another result for the original"
    return AGREES


def _as_it_should(case: Case, original: Result, variant: Result) -> bool:
    if case.qualification.verdict == "results":
        return agree(case.shader, original.buffers or {}, variant.buffers or {})
    return case.failure.kind == "hang" or not (original.failed or variant.failed)


def _of_a_tool(case: Case, tool: ProgramTarget, others: Sequence[Target]) -> Verdict | None:
    """The driver that ran the tool's output may be the one that is wrong. None if it is not."""
    made = tool.translate(case.variant, _OPINION_SECONDS, case.options).spirv
    for other in others if made else ():
        # The output goes first, in a fresh process: what it fails to write could be left from the original.
        other.close()
        output = other.run(case.shader.with_spirv(made or b""), _OPINION_SECONDS)
        original = other.run(case.shader, _OPINION_SECONDS)
        if original.status == output.status == "ok":
            if _as_it_should(case, original, output):
                return Verdict(
                    case,
                    None,
                    f"{other.name} runs the tool's output correctly, so the checking driver is at fault",
                )
            return None
    return Verdict(case, "unconfirmed", "no second driver could run the tool's output")


def _doubt(case: Case, opinions: dict[str, str], actual: dict[str, bytes] | None) -> str:
    if AGREES not in opinions.values():
        said = "; ".join(f"{name} {opinion}" for name, opinion in opinions.items())
        return said or "no second driver is at hand to check it"
    if case.failure.kind == "hang":
        return ""
    if any(step.inexact for step in case.log.steps):
        return "a remaining step may lawfully change the value of a float"
    reference = case.qualification.reference
    if reference and actual and agree(case.shader, reference.buffers, actual):
        if nudged(case.variant, lambda: True, relaxed=False):
            return "each channel is off by at most one, which rounding may explain"
    return ""
