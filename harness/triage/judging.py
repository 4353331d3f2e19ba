"""The last stage: decides whether the target is at fault. If anything else could be, it is unconfirmed."""

import contextlib
import dataclasses

from fuzzcore.analysis.objections import broken_rule, objections
from fuzzcore.interpreter.values import Cause
from harness.culprits.scenes import squares
from harness.culprits.witness import Culprit
from harness.oracle.arbiter import HEADLINES, Verdict
from harness.oracle.interpreted import Sample
from harness.oracle.judge import PATIENCE
from harness.reference.interpretation import STEPS, interpret
from harness.system.validator import validate
from harness.targets.base import Target, TargetError
from harness.triage.arbitrating import OPINION_SECONDS
from harness.triage.attributing import attributed, spoilers_of
from harness.triage.blaming import steps_at_fault
from harness.triage.case import Case, DismissedError, Judgement, Reduced, Trait
from harness.triage.confirming import repeat
from harness.triage.context import Context
from harness.triage.identity import traits_of

_PASSES, _FAILS = "passes the test", "fails the test too"


def judge(case: Case, context: Context) -> Case:
    case = _repeated(case, context)
    if case.is_flaky:
        return dataclasses.replace(case, judgement=case.judged)
    own = context.target.driver if context.target.checker and case.test else None
    opinions, traits = dict[Target, str](), list[Trait]()
    for other in filter(None, (*context.others, own)):
        opinions[other], shown = _opinion(other, case, context)
        traits += shown
    # Another build of the same driver may share the bug.
    alike = [o.name for o, said in opinions.items() if said == _FAILS and o.family != context.target.family]
    is_borne_out = _PASSES in opinions.values()
    if case.test and case.verdict and alike and not is_borne_out:
        text = f"{case.verdict.text}, but so does {' and '.join(alike)}"
        case = dataclasses.replace(case, verdict=Verdict("unknown", text))
    doubt = _doubt(case, context, is_borne_out)
    proof = (
        "the interpreter proves the result wrong" if case.test else "a valid module makes it fail every time"
    )
    said = {other.name: opinion for other, opinion in opinions.items()}
    about = (said, tuple(traits), _spoiler(case, context), steps_at_fault(case, context))
    judgement = Judgement("unconfirmed" if doubt else "confirmed", doubt or proof, *about)
    return dataclasses.replace(case, judgement=judgement)


def _spoiler(case: Case, context: Context) -> Culprit | None:
    if case.failure.kind != "invalid_output" or not (case.reduced.spirv and context.target.checker):
        return None
    proofs, is_cured = spoilers_of(case, context, case.smallest)
    return proofs[0].culprit if is_cured else None


def _repeated(case: Case, context: Context) -> Case:
    """The test that is handed over has to fail as steadily as the variant did."""
    if case.is_flaky or (case.failure.kind == "hang" and not (case.log.steps or case.reduced.spirv)):
        return case  # It is the run that was confirmed, and another would take as long.
    judge = case.smallest_judge(context.target, context.tools)
    try:
        repeats, again = repeat(case.failure, judge, case.smallest)
    except DismissedError:
        if case.failure.kind != "hang" or not case.reduced.spirv:
            raise
        return _repeated(dataclasses.replace(case, reduced=Reduced()), context)
    case = dataclasses.replace(case, repeats=repeats)
    if again is None:
        return case
    if case.failure.kind == "wrong_result":
        return dataclasses.replace(case, reduced=dataclasses.replace(case.reduced, complaint=again.message))
    output = case.failure.output if again.lacks_backtrace else again.output
    return dataclasses.replace(
        case, failure=dataclasses.replace(case.failure, message=again.message, output=output)
    )


def _opinion(other: Target, case: Case, context: Context) -> tuple[str, list[Trait]]:
    """What another driver makes of the smallest test, and the traits of any bug that it shows there."""
    judge = dataclasses.replace(
        case.smallest_judge(other, context.tools), seconds=OPINION_SECONDS, options=()
    )
    if judge.oracle.source == "baseline" and case.log.steps:
        judge = judge.rebased(other.opinion(case.shader, OPINION_SECONDS))
    result = other.opinion(
        judge.shader.with_spirv(case.smallest), min(OPINION_SECONDS, PATIENCE * case.seconds)
    )
    failure = judge.failure_in(result)
    if failure is None:
        return _PASSES if result.status == "ok" else "cannot run the test", []
    traits: list[Trait] = []
    with contextlib.suppress(TargetError):
        if failure.kind != "hang" and other.family != context.target.family:
            there = case.another(judge.shader.with_spirv(case.smallest), judge.oracle, failure)
            there = dataclasses.replace(there, target=other.name, options=(), reduced=case.reduced)
            traits += (
                t for each in attributed(there, Context(other, context.tools)) for t in traits_of(each)
            )
    return _FAILS if failure.kind == case.failure.kind else f"fails in another way ({failure.kind})", traits


def _doubt(case: Case, context: Context, is_borne_out: bool) -> str:
    """What else could be at fault, or ""."""
    failure, validity = case.failure, validate(context.tools, case.smallest)
    if doubt := failure.doubt or validity.error or validity.unchecked:
        return doubt
    # No compiler may crash on undefined behaviour, but it may refuse it, or fold it into anything.
    is_strict = failure.kind in ("invalid_output", "rejected")
    if objection := min(objections(case.smallest), default="") if is_strict else broken_rule(case.smallest):
        return f"the validator passes the module, but {objection}"
    if case.verdict and case.verdict.fault != "driver":
        return f"{HEADLINES[case.verdict.fault]}: {case.verdict.text}"
    if failure.kind == "wrong_result":
        return "" if case.test else "it shows in no test that the interpreter can follow whole"
    if failure.is_stuck_compiling and not failure.lacks_backtrace:
        return ""
    if failure.kind == "hang" and not case.log.steps and case.oracle.source != "interpreter":
        return "another driver is quick with it, but the target may only be slow"
    if failure.phase != "run" or failure.kind == "invalid_output" or _fails_with_no_work(case, context):
        return ""
    return _doubt_while_running(case, context) or (
        "" if failure.kind != "hang" or is_borne_out else "no other driver gets to its end"
    )


def _fails_with_no_work(case: Case, context: Context) -> bool:
    """Some drivers compile at the first draw. A shader that does no work cannot be to blame."""
    return case.failure.is_like(
        context.judge(case).compiling(is_undefined=True).failure(case.smallest, PATIENCE)
    )


def _doubt_while_running(case: Case, context: Context) -> str:
    """Any invocation could be undefined, so it has to fail in a run of which the interpreter follows all."""
    if doubt := Sample(case.shader, STEPS).undefined:
        raise DismissedError(f"the shader is undefined: {doubt}")
    variant, judge = case.shader.with_spirv(case.variant), context.judge(case)
    for shader in (variant, *squares(variant)) if variant.mode == "run" else ():
        found = interpret(shader)
        doubt = found.gravest(shader.results)
        if doubt and doubt.cause == Cause.UNDEFINED:
            return f"the interpreter finds the variant undefined: {doubt}"
        if found.stop or found.unexplored:
            continue
        smaller = dataclasses.replace(judge, shader=shader)
        if shader is variant or case.failure.is_like(smaller.failure(case.variant, PATIENCE)):
            return ""
    return "it fails while it runs, and the interpreter cannot follow all of that run"
