"""Cuts the whole module down, original included, and then the target's passes.

Cuts bring in undefined behaviour. So a module is run only if the interpreter can judge it again after each.
"""

import dataclasses

from fuzzcore.analysis.objections import broken_rule
from fuzzcore.reduction.cuts import ALL_CUTTERS
from fuzzcore.reduction.known_values import shrink_workgroups
from fuzzcore.reduction.members import drop_members, flatten_buffers
from fuzzcore.reduction.modules import cutting, size_of, without_new_objections
from fuzzcore.reduction.reducer import Reducer, without_items
from fuzzcore.reduction.simplifications import COARSE_CUTTERS, TIDIERS
from harness.culprits.attribution import attribute
from harness.culprits.cutting import cut_down
from harness.culprits.examples import in_its_own_type, outcome_of, worked_function
from harness.culprits.invocations import needs_different_values
from harness.culprits.surroundings import described
from harness.oracle.interpreted import Sample, is_defined_throughout
from harness.oracle.judge import Deadline
from harness.reference.lawful import Spot
from harness.system.validator import validate
from harness.targets.base import Options, Target
from harness.triage.attributing import prober_for
from harness.triage.case import Case, Reduced, setup_of
from harness.triage.context import Context
from harness.triage.explaining import explained
from harness.triage.searching import Search, patience_for

#: For the passes, when cutting has used up the time.
_PASSES_SECONDS = 20


def reduce(case: Case, context: Context) -> Case:
    target = context.target
    if case.is_flaky:
        return case
    if case.failure.kind == "wrong_result":
        case = _with_test(case, context)
    elif case.failure.kind != "hang" or case.failure.is_stuck_compiling:
        case = _with_smallest_module(case, context)
    case = _with_fewest_passes(case, context)
    reduced = dataclasses.replace(case.reduced, shown_by=_shown_by(case, context))
    if case.setup.commands:
        artifacts = target.translate(case.smallest, patience_for(case) * case.seconds, case.options).artifacts
        fail_on = tuple(dict.fromkeys(target.failing_in(case.failure.output)))
        reduced = dataclasses.replace(reduced, artifacts=artifacts, fail_on=fail_on)
    if case.setup.commands and case.failure.phase == "run" and case.failure.kind != "crash":
        from_variant, translated = (
            spirv and target.translate(spirv, case.seconds, case.options).spirv
            for spirv in (case.variant, reduced.spirv)
        )
        reduced = dataclasses.replace(reduced, from_variant=from_variant, translated=translated)
    setup = setup_of(target, target.build, case.smallest, case.options)
    return explained(dataclasses.replace(case, reduced=reduced, setup=setup), context)


def _with_smallest_module(case: Case, context: Context) -> Case:
    """Some drivers compile at the first draw, so even a crash while running is tried with no work first."""
    found = _cut_down(case, context)
    if found is None and (case.failure.kind, case.failure.phase) == ("crash", "run"):
        found = _cut_down(dataclasses.replace(case, reduced=Reduced(has_to_run=True)), context)
    return _with_fewest_buffers(found, context) if found else case


def _with_fewest_buffers(case: Case, context: Context) -> Case:
    """A driver compiles for a pipeline layout, so even a binding that nothing uses may count."""
    if not case.reduced.spirv or (case.setup.commands and not case.setup.driver):
        return case
    fewer = dataclasses.replace(case, reduced=dataclasses.replace(case.reduced, needs_only_its_buffers=True))
    judge = dataclasses.replace(case.reduced_judge(context.target, context.tools), shader=fewer.smallest_test)
    return fewer if Search(case, judge).shows(case.smallest, is_exact=True) else case


def _cut_down(case: Case, context: Context) -> Case | None:
    """None if the variant itself does not show it to the judge of reduced modules."""
    judge, has_to_run = case.reduced_judge(context.target, context.tools), case.reduced.has_to_run
    search = Search(case, judge)

    def is_safe(spirv: bytes) -> bool:
        shader = judge.shader.with_spirv(spirv)
        if has_to_run:
            return is_defined_throughout(shader)
        return shader.mode != "run" or not Sample(shader).is_stopped

    def shows(spirv: bytes) -> bool:
        return validate(context.tools, spirv).is_valid and is_safe(spirv) and search.shows(spirv)

    if (has_to_run and not is_safe(case.variant)) or not search.shows(case.variant, is_exact=True):
        return None

    test, deadline = without_new_objections(case.variant, shows), Deadline(context.budget.reducing)
    reducer = Reducer(case.variant, test, size_of, check_budget=deadline)
    # Most bugs survive tidying, which lets one cut take a whole expression.
    first = (shrink_workgroups,) * has_to_run
    passes = (
        cutting((*first, *COARSE_CUTTERS), TIDIERS),
        cutting((*first, *ALL_CUTTERS, drop_members, flatten_buffers)),
    )
    all(map(reducer.run, passes))
    if reducer.tighten(lambda spirv: test(spirv) and search.shows(spirv, is_exact=True)):
        all(map(reducer.run, passes))
    reduced = Reduced() if reducer.best is case.variant else Reduced(reducer.best, has_to_run=has_to_run)
    return dataclasses.replace(case, reduced=reduced, others=search.others)


def _with_test(case: Case, context: Context) -> Case:
    verdict = case.verdict
    if verdict is None or verdict.fault != "driver":
        return case
    if culprit := case.culprit:
        reduced = Reduced(case.variant, case.shader, example=culprit.example, outcome=culprit.outcome)
        return dataclasses.replace(case, reduced=reduced)
    spot = Spot(verdict.buffer, case.shader.buffers[verdict.buffer], verdict.element)
    prober = prober_for(case, context, context.budget.reducing)
    found, others = cut_down(prober, case.shader.with_spirv(case.variant), spot)
    if found is None:
        return case
    named = attribute(prober_for(case, context), found.shader, [found.spot], found.comparison.actual)
    if named.proofs and not named.rest:
        found = named.proofs.pop(0)  # With less code around it, it turns out to need none.
    if found.culprit:
        example, outcome = found.culprit.example, found.culprit.outcome
    else:
        found = in_its_own_type(found)
        example, outcome = worked_function(context.tools, found), str(outcome_of(found))
    test, title = found.test[0], f"{described(found.shader)} {outcome}"
    reduced = Reduced(test.code.spirv, test, title, example=example, outcome=outcome)
    others = [other for other in (*others, *named.proofs) if other.culprit != found.culprit]
    return dataclasses.replace(
        case,
        reduced=dataclasses.replace(
            reduced, needs_different_values=needs_different_values(prober.judge, found)
        ),
        culprit=found.culprit,
        others=(*case.others, *map(case.shown_by, others)),
    )


def _shows_with(case: Case, context: Context, options: Options, is_enough: bool) -> bool:
    """On its smallest module and on its variant, or on either if one `is_enough`."""
    judges = {
        case.variant: context.judge(case),
        case.smallest: case.smallest_judge(context.target, context.tools),
    }
    answers = (
        Search(case, dataclasses.replace(judge, options=options)).shows(spirv, is_exact=is_enough)
        for spirv, judge in reversed(judges.items())
    )
    return any(answers) if is_enough else all(answers)


def _with_fewest_passes(case: Case, context: Context) -> Case:
    passes = context.target.passes_in(case.options)
    if not passes or not _shows_with(case, context, passes, is_enough=False):
        return case
    reducer = Reducer(
        passes,
        lambda fewer: bool(fewer) and _shows_with(case, context, fewer, is_enough=False),
        len,
        check_budget=Deadline(_PASSES_SECONDS),
    )
    reducer.run(lambda own: own.drop_chunks(len, without_items))
    fewest = dataclasses.replace(case, options=reducer.best)
    if case.failure.signature.is_placed and not _shows_with(fewest, context, fewest.options, is_enough=True):
        return case
    return _blaming_the_writer(fewest, context) if case.failure.kind == "wrong_result" else fewest


def _blaming_the_writer(case: Case, context: Context) -> Case:
    """A pass may write a constant that breaks the rules, which only a later pass turns into a wrong value."""
    judge = case.smallest_judge(context.target, context.tools)

    def is_spoilt(part: Target, spirv: bytes, options: Options) -> bool:
        if dataclasses.replace(judge, target=part, options=options).failure(spirv, patience_for(case)):
            return True
        made = part.translate(spirv, case.seconds, options).spirv
        return bool(made and broken_rule(made))

    blame = context.target.blame(case.smallest, case.seconds, case.options, is_spoilt)
    return dataclasses.replace(case, failure=case.failure.blaming(blame.stage)) if blame else case


def _shown_by(case: Case, context: Context) -> tuple[str, ...] | None:
    common = context.target.common_options
    return (
        tuple(" ".join(o) for o in common if _shows_with(case, context, o, is_enough=True))
        if common
        else None
    )
