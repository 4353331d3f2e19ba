"""Asks the interpreter whose fault a wrong result is."""

import dataclasses

from fuzzcore.interpreter.values import Cause
from harness.oracle import arbiter
from harness.oracle.arbiter import Answers, Verdict
from harness.oracle.comparison import agree
from harness.oracle.judge import wrong_result
from harness.reference.lawful import Spot
from harness.triage.attributing import attribute, narrowed_to
from harness.triage.case import Case, ClearedError, DismissedError
from harness.triage.context import Context
from harness.triage.shrinking import shrink

OPINION_SECONDS = 30


def arbitrate(case: Case, context: Context) -> Case:
    if case.failure.kind != "wrong_result":
        return case
    actual, baseline = case.failure.actual or {}, case.oracle.baseline and case.oracle.baseline.buffers
    spots = case.oracle.wrong_spots(case.shader, actual) if actual else []
    verdict = arbiter.arbitrate(case.shader, case.variant, spots, actual, baseline or None)
    if verdict.fault == "shader":
        raise DismissedError(verdict.text)
    if verdict.fault == "driver":
        spot = Spot(verdict.buffer, case.shader.buffers[verdict.buffer], verdict.element)
        if verdict.on_original and case.log.steps and baseline:
            # The variant is right, and only shows that the original was not.
            unchanged = dataclasses.replace(
                case.without_steps(), failure=wrong_result(verdict.text, baseline)
            )
            case = narrowed_to(unchanged, spot) or case
        if context.target.checker and not _is_in_the_output(case, spot, context):
            verdict = Verdict("unknown", f"{verdict.text}, but the driver that ran the output may be wrong")
    if verdict.fault == "unknown" and case.log.steps and (named := attribute(case, context)).culprit:
        # The whole variant had too many instructions to try, and a culprit's test needs no other proof.
        return arbitrate(shrink(named, context), context)
    if verdict.fault == "unknown" and context.target.checker:
        _dismiss_if_the_output_is_right(case, context)
    return dataclasses.replace(case, verdict=verdict)


def _is_in_the_output(case: Case, spot: Spot, context: Context) -> bool:
    """Whether the interpreter gets the wrong value from the tool's output too, or finds that undefined."""
    made = context.target.translate(case.variant, OPINION_SECONDS, case.options).spirv
    lawful, doubt = Answers(case.shader.with_spirv(made)).at(spot) if made else (None, None)
    if doubt:
        return doubt.cause == Cause.UNDEFINED
    return bool(lawful and case.failure.actual and lawful.admits(case.failure.actual[spot.name]))


def _dismiss_if_the_output_is_right(case: Case, context: Context) -> None:
    made = context.target.translate(case.variant, OPINION_SECONDS, case.options).spirv
    for other in context.others if made else ():
        # The output goes first, in a fresh process: what it fails to write could be left from the original.
        other.close()
        output = other.opinion(case.shader.with_spirv(made or b""), OPINION_SECONDS)
        original = other.opinion(case.shader, OPINION_SECONDS)
        if not (output.buffers and original.buffers) or original.failed or output.failed:
            continue
        if case.oracle.source != "baseline" or agree(case.shader, original.buffers, output.buffers):
            raise ClearedError(
                f"{other.name} runs the tool's output correctly, so the checking driver is at fault"
            )
