"""What the interpreter and the other drivers say of a case."""

from collections.abc import Sequence

from fuzzcore.interpreter.values import Cause
from harness.model.result import Result
from harness.oracle.comparison import agree
from harness.oracle.preparing import depends_on_device
from harness.reference.arbiter import Oracle, Verdict, arbitrate
from harness.reference.lawful import Spot
from harness.targets.base import Target
from harness.triage.case import Case

AGREES = "gives the original's result"
OPINION_SECONDS = 30


def verdict_on(case: Case, target: Target, others: Sequence[Target]) -> Verdict:
    """A proof has to survive two more doubts: that a tool's checker is wrong, or the interpreter itself."""
    baseline, actual = case.qualification.baseline, case.actual
    if not (baseline and actual):
        return Verdict("unknown", "there is no result to judge")
    verdict = arbitrate(case.shader, case.variant, baseline, actual)
    if verdict.fault != "driver":
        return verdict
    spot = Spot(verdict.buffer, case.shader.buffers[verdict.buffer], verdict.element)
    is_original = verdict.on_original and case.log.steps
    shader = case.shader if is_original else case.shader.with_spirv(case.variant)
    wrong = (baseline.buffers if is_original else actual)[spot.name]
    right, _ = Oracle(shader).at(spot)
    assert right
    if target.checker:
        made = target.translate(shader.code.spirv, OPINION_SECONDS, case.options).spirv
        lawful, doubt = Oracle(shader.with_spirv(made)).at(spot) if made else (None, None)
        if not (doubt.cause == Cause.UNDEFINED if doubt else lawful and lawful.admits(wrong)):
            return Verdict(
                "unknown", f"{verdict.text}, but the driver that ran the tool's output may be wrong"
            )
    results = {
        other.name: (other.opinion(shader, OPINION_SECONDS).buffers or {}).get(spot.name) for other in others
    }
    alike = [
        other.name
        for other in others
        if (theirs := results[other.name])
        and spot.shown(theirs) == spot.shown(wrong)
        and other.family != target.family
    ]
    if alike and not any(theirs and right.admits(theirs) for theirs in results.values()):
        return Verdict("unknown", f"{verdict.text}, but so does {' and '.join(alike)}")
    return verdict


def opinion_of(other: Target, case: Case) -> str:
    original = other.opinion(case.shader, OPINION_SECONDS)
    if original.status != "ok":
        return f"cannot run the original ({original.status})"
    variant = (
        other.opinion(case.shader.with_spirv(case.variant), OPINION_SECONDS) if case.log.steps else original
    )
    if variant.status != "ok":
        return f"cannot run the variant ({variant.status})"
    if not is_as_it_should_be(case, original, variant):
        return "gives another result for the variant too"
    baseline = case.qualification.baseline
    if case.qualification.grade == "results" and baseline and case.log.steps:
        if not (
            depends_on_device(case.shader) or agree(case.shader, baseline.buffers, original.buffers or {})
        ):
            return "gives another result for the original"
    return AGREES


def is_as_it_should_be(case: Case, original: Result, variant: Result) -> bool:
    if case.qualification.grade == "results":
        return agree(case.shader, original.buffers or {}, variant.buffers or {})
    return case.failure.kind != "wrong_result" or not (original.failed or variant.failed)
