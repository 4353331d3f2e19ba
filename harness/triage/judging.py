"""The fourth stage: decides whether the target is at fault. If anything else could be, it is unconfirmed."""

import dataclasses

from harness.oracle.comparison import agree
from harness.oracle.interpreted import Sample
from harness.oracle.judge import PATIENCE
from harness.oracle.nudging import nudged
from harness.oracle.preparing import compile_only
from harness.reference.arbiter import HEADLINES
from harness.reference.interpretation import STEPS
from harness.system.validator import validate
from harness.triage.attributing import with_lone_culprit
from harness.triage.case import Case, DismissedError
from harness.triage.confirming import repeat
from harness.triage.context import Context
from harness.triage.narrowing import narrowed_to, narrowed_to_a_wrong_value
from harness.triage.opinions import AGREES, OPINION_SECONDS, is_as_it_should_be, opinion_of, verdict_on


def judge(case: Case, context: Context) -> Case:
    case = _repeated(case, context)
    if case.failure.kind == "wrong_result":
        case = _with_verdict(case, context)
    if case.status == "flaky":
        return case
    validity = validate(context.tools, case.variant)
    if doubt := case.failure.doubt or validity.error or validity.unchecked:
        return case.with_status("unconfirmed", doubt)
    if case.failure.kind == "wrong_result":
        return _of_wrong_result(_with_opinions(case, context), context)
    if case.failure.kind == "hang":
        return _of_hang(case, context)
    if case.failure.phase == "run" and not _fails_with_no_work(case, context):
        return _of_failure_while_running(case, context)
    return case.with_status("confirmed", "a valid module makes it fail every time")


def _repeated(case: Case, context: Context) -> Case:
    """With what the shrunk variant gives. The control comes last, in case an outage has begun."""
    if case.failure.kind == "hang" and not (case.runs or case.log.steps or case.options):
        return case  # It is the run that was confirmed, and another would take as long.
    judge, repeats = case.judge(context.target), repeat(case, context.target)
    judge.control(PATIENCE)
    if repeats.missed and case.failure.kind == "hang":
        raise DismissedError("the shrunk variant is slow, but it does end")
    if repeats.missed and case.status != "flaky":
        case = case.with_status("flaky", "it does not always fail")
    if not (repeats.failed and (failure := judge.failure_in(repeats.failed[0]))):
        return case
    if failure.kind == "wrong_result":
        failure = dataclasses.replace(failure, signature=case.failure.signature)
        return dataclasses.replace(case, failure=failure, actual=repeats.failed[0].buffers)
    failure = judge.with_backtrace(failure, case.variant)
    if failure.lacks_backtrace and not case.failure.lacks_backtrace:
        return case
    signature = dataclasses.replace(failure.signature, stage=case.failure.signature.stage)
    return dataclasses.replace(case, failure=dataclasses.replace(failure, signature=signature))


def _with_verdict(case: Case, context: Context) -> Case:
    if case.shader.inputs == "generated" and case.culprit and case.actual:
        case = narrowed_to(case, case.culprit.buffer, case.culprit.element)
    elif case.log.steps:
        case = with_lone_culprit(case, context)  # Shrinking may have kept another bug than the first.
    if case.shader.inputs == "made_up":
        case = narrowed_to_a_wrong_value(case)
    verdict, baseline = verdict_on(case, context.target, context.witnesses), case.qualification.baseline
    if verdict.fault == "driver" and verdict.on_original and case.log.steps and baseline:
        # The variant is right, and only shows that the original was not.
        unchanged = dataclasses.replace(case.without_steps(), actual=baseline.buffers)
        case = narrowed_to(unchanged, verdict.buffer, verdict.element)
    return dataclasses.replace(case, verdict=verdict)


def _with_opinions(case: Case, context: Context) -> Case:
    return dataclasses.replace(case, second_opinions={o.name: opinion_of(o, case) for o in context.others})


def _by_opinions(case: Case) -> Case:
    if agreeing := [name for name, opinion in case.second_opinions.items() if opinion == AGREES]:
        return case.with_status("confirmed", f"{' and '.join(agreeing)} runs the same variant and {AGREES}")
    said = "; ".join(f"{name} {opinion}" for name, opinion in case.second_opinions.items())
    return case.with_status("unconfirmed", said or "no second driver is at hand to check it")


def _fails_with_no_work(case: Case, context: Context) -> bool:
    """Some drivers compile at the first draw. A shader that does no work cannot be to blame."""
    idle = dataclasses.replace(
        case.judge(context.target), shader=compile_only(case.shader, is_undefined=True)
    )
    return case.failure.is_like(idle.failure(case.variant, PATIENCE))


def _of_failure_while_running(case: Case, context: Context) -> Case:
    """Qualifying gave the interpreter little time. Now it gets more, and the variant too."""
    if doubt := Sample(case.shader, STEPS).undefined:
        raise DismissedError(f"the shader is undefined: {doubt}")
    sample = Sample(case.shader.with_spirv(case.variant), STEPS)
    if doubt := sample.undefined:
        return case.with_status("unconfirmed", f"{HEADLINES['fuzzer']}: the variant is undefined: {doubt}")
    if sample.is_whole and case.failure.kind != "hang" and case.shader.mode == "run":
        return case.with_status("confirmed", "it fails every time, and the interpreter finds it well defined")
    return _by_opinions(_with_opinions(case, context))


def _of_hang(case: Case, context: Context) -> Case:
    if case.failure.is_stuck_compiling and not case.failure.lacks_backtrace:
        return case.with_status("confirmed", "a valid module keeps it in one function every time")
    if not case.log.steps and case.shader.inputs != "generated":
        return case.with_status(
            "unconfirmed", "another driver is quick with it, but the target may only be slow"
        )
    if case.failure.phase == "compile":
        return case.with_status("confirmed", "a valid module makes it fail every time")
    return _of_failure_while_running(case, context)


def _of_wrong_result(case: Case, context: Context) -> Case:
    verdict = case.verdict
    assert verdict
    if verdict.fault == "driver":
        return case.with_status("confirmed", "the interpreter proves the result wrong")
    if case.shader.inputs == "made_up" and not verdict.is_unsound:
        raise DismissedError(f"on made-up inputs only a proof counts: {verdict.text}")
    if verdict.fault == "shader" and not case.log.steps and not case.qualification.fails_expectations:
        raise DismissedError(f"two correct drivers may differ on it: {verdict.text}")
    if verdict.fault != "unknown":
        return case.with_status("unconfirmed", f"the interpreter finds that {HEADLINES[verdict.fault]}")
    if context.target.checker and not _is_the_output_wrong(case, context):
        return case.with_status("unconfirmed", "no second driver could run the tool's output")
    if case.shader.inputs == "generated":
        return case.with_status("unconfirmed", f"the interpreter's word is not borne out: {verdict.text}")
    judged = _by_opinions(case)
    if judged.status == "confirmed" and (doubt := _lawful_cause(case)):
        return case.with_status("unconfirmed", doubt)
    return judged


def _is_the_output_wrong(case: Case, context: Context) -> bool:
    """The driver that ran the tool's output may be the one that is wrong. False if no other can run it."""
    made = context.target.translate(case.variant, OPINION_SECONDS, case.options).spirv
    for other in context.others if made else ():
        # The output goes first, in a fresh process: what it fails to write could be left from the original.
        other.close()
        output = other.opinion(case.shader.with_spirv(made or b""), OPINION_SECONDS)
        original = other.opinion(case.shader, OPINION_SECONDS)
        if original.status == output.status == "ok":
            if is_as_it_should_be(case, original, output):
                raise DismissedError(
                    f"{other.name} runs the tool's output correctly, so the checking driver is at fault"
                )
            return True
    return False


def _lawful_cause(case: Case) -> str:
    """What else could explain a difference on which the interpreter cannot tell."""
    if not case.log.steps and case.qualification.grade == "results":
        return "another driver gives another result, and either driver or the shader may be at fault"
    if any(step.inexact for step in case.log.steps):
        return "a remaining step may lawfully change the value of a float"
    baseline = case.qualification.baseline
    if baseline and case.actual and agree(case.shader, baseline.buffers, case.actual):
        if nudged(case.variant, lambda: True, relaxed=False):
            return "each channel is off by at most one, which rounding may explain"
    return ""
