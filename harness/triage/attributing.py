"""The second stage: where in the target the failure is. Its cheap part is done as soon as a trial fails."""

import dataclasses

from harness.culprits import Culprit, find_culprits, guilty_pass
from harness.model.signature import MISMATCHED_TYPES
from harness.reference.arbiter import spots_that_differ
from harness.reference.expecting import wrong_spots
from harness.system.config import Tools
from harness.system.validator import needing_the_validator
from harness.targets.base import Options, Target
from harness.triage.case import Case
from harness.triage.context import Context
from harness.triage.fingerprints import fingerprints_of
from harness.triage.narrowing import narrowed_to
from harness.triage.shrinking import patience_for


@needing_the_validator()
def named_cases(case: Case, target: Target, tools: Tools) -> list[Case]:
    """With a backtrace or a pass, or one for each culprit, so that a known bug is counted with no triage."""
    if case.failure.kind == "invalid_output":
        return [with_guilty_pass(case, target, tools)]
    if case.failure.kind != "wrong_result":
        failure = case.judge(target).with_backtrace(case.failure, case.variant)
        return [dataclasses.replace(case, failure=failure)]
    culprits = _culprits(case, target, tools, is_thorough=False)
    return [dataclasses.replace(case, culprit=found) for found in culprits] or [case]


def _culprits(case: Case, target: Target, tools: Tools, is_thorough: bool = True) -> list[Culprit]:
    """In a user's shader, an instruction that is only a victim says less than the steps that led to it."""
    shader, baseline = case.shader.with_spirv(case.variant), case.qualification.baseline
    is_generated = shader.inputs == "generated"
    if case.actual and shader.has_known_answers:
        spots = wrong_spots(shader, case.actual)
    else:
        spots = spots_that_differ(shader, baseline, case.actual) if baseline and case.actual else []
    seconds = case.qualification.time_limit
    found = find_culprits(shader, spots, target, case.options, tools, seconds, is_thorough) if spots else []
    return [culprit for culprit in found if culprit.stands_alone or is_generated]


def attribute(case: Case, context: Context) -> Case:
    target = context.target
    if case.shader.inputs == "generated" and case.failure.kind == "wrong_result":
        case = _with_one_wrong_value(case, context)
    elif case.failure.kind == "wrong_result" and case.culprit is None and not case.log.steps:
        case = with_lone_culprit(case, context)  # One with steps is searched once it is shrunk.
    case = dataclasses.replace(case, failure=case.judge(target).with_backtrace(case.failure, case.variant))
    if case.status == "flaky":
        return case
    case = with_guilty_pass(case, target, context.tools)
    return case if fingerprints_of(case) else _with_suspected_kinds(case, context)


def _with_one_wrong_value(case: Case, context: Context) -> Case:
    """The others may be other bugs, which have cases of their own."""
    if case.culprit is None:
        case = named_cases(case, context.target, context.tools)[0]
    if case.culprit is None or case.actual is None:
        return case
    case = narrowed_to(case, case.culprit.buffer, case.culprit.element)
    is_original_wrong = case.log.steps and case.failure.is_like(
        case.judge(context.target).failure(case.shader.code.spirv)
    )
    return case.without_steps() if is_original_wrong else case


def with_lone_culprit(case: Case, context: Context) -> Case:
    """For a user's shader. It keeps to the culprit that it has, if that is still among them."""
    found = _culprits(case, context.target, context.tools)
    same = (culprit for culprit in found if case.culprit and culprit.key == case.culprit.key)
    return dataclasses.replace(case, culprit=next(same, found[0] if found else None))


def with_guilty_pass(case: Case, target: Target, tools: Tools) -> Case:
    """For a failure that does not say where it is."""
    failure = case.failure
    says_why = (
        failure.kind in ("rejected", "invalid_output") and failure.signature.message != MISMATCHED_TYPES
    )
    if failure.signature.place or says_why:
        return case

    # An output need not be run to see whether it is valid.
    mode = "compile" if failure.kind == "invalid_output" else case.shader.mode
    shader = dataclasses.replace(case.shader, mode=mode)

    def fails(part: Target, spirv: bytes, options: Options) -> bool:
        judge = dataclasses.replace(case.judge(part), shader=shader, options=options)
        return failure.is_like(judge.failure(spirv, patience_for(case)))

    seconds = case.qualification.time_limit
    if case.culprit and case.shader.inputs == "generated":
        blame = guilty_pass(
            shader.with_spirv(case.variant), case.culprit, target, case.options, tools, seconds
        )
    else:
        blame = target.blame(case.variant, seconds, case.options, fails)
    if blame is None:
        return case
    signature = dataclasses.replace(failure.signature, stage=blame.stage)
    return dataclasses.replace(
        case, options=blame.options, failure=dataclasses.replace(failure, signature=signature)
    )


def _with_suspected_kinds(case: Case, context: Context) -> Case:
    """A guess that spares shrinking: the kinds of an open finding, each of which the failure needs."""
    judge, present = case.judge(context.target), set(case.log.kinds)

    def needs(kind: str) -> bool:
        log = case.log.with_steps(step for step in case.log.steps if step.kind != kind)
        return not case.failure.is_like(judge.failure(case.replay(log).spirv, patience_for(case)))

    alike = (f for f in context.findings.known if f.kind == case.failure.kind and not f.is_closed)
    for finding in sorted(alike, key=lambda finding: -finding.hits):
        for kinds in (f.value.split() for f in finding.fingerprints if f.basis == "kinds"):
            if present.issuperset(kinds) and all(map(needs, kinds)):
                return dataclasses.replace(case, suspected_kinds=tuple(kinds))
    return case
