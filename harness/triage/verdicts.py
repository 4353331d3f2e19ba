"""Decides whether a shrunk failure is the target's fault. When in doubt, it is not confirmed."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.oracle.comparison import agree
from harness.oracle.judge import PATIENCE
from harness.oracle.nudging import nudged
from harness.oracle.qualification import depends_on_device
from harness.result import Result
from harness.targets.base import Target
from harness.targets.programs import ProgramTarget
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
    if repeats < len(results) or case.is_flaky:
        return Verdict(
            case, "flaky", f"it does not always fail: {repeats} of the last {len(results)} runs did", actual
        )
    if kind not in ("wrong_result", "hang") or case.failure.phase == "compile":
        return Verdict(case, "confirmed", "a valid module makes it fail every time")
    opinions = {other.name: _opinion(case, other) for other in others}
    if isinstance(target, ProgramTarget) and kind == "wrong_result":
        if verdict := _of_a_tool(case, target, others):
            return dataclasses.replace(verdict, actual=actual, opinions=opinions)
    doubt = _doubt(case, opinions, actual)
    agreeing = " and ".join(name for name, opinion in opinions.items() if opinion == AGREES)
    reason = doubt or f"{agreeing} runs the same variant and {AGREES}"
    return Verdict(case, "unconfirmed" if doubt else "confirmed", reason, actual, opinions)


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
