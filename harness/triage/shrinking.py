"""Makes the log and the donated functions as small as they can be."""

import contextlib
import dataclasses

from fuzzcore import InputError, Log, Variant
from fuzzcore.reduction.donations import simplify_donations
from fuzzcore.reduction.reducer import BudgetSpentError, Reducer
from fuzzcore.shrinker import StepPasses, module_of, step_count
from harness.oracle.comparison import Baseline
from harness.oracle.judge import Deadline
from harness.oracle.oracle import Oracle
from harness.system.validator import validate
from harness.triage.attributing import narrowed_to, with_guilty_pass
from harness.triage.case import Case, Shrunk
from harness.triage.context import Context
from harness.triage.identity import identities_of
from harness.triage.searching import Search, patience_for


def shrink(case: Case, context: Context) -> Case:
    if not (case.is_flaky or case.failure.signature.stage):
        case = with_guilty_pass(case, context.judge(case))
    if not case.log.steps:
        return dataclasses.replace(case, shrunk=Shrunk(0, is_minimal=True))
    judge, code, deadline = context.judge(case), case.shader.code, Deadline(context.budget.shrinking)
    search, whole = Search(case, judge), case

    def shows(variant: Variant, is_exact: bool = False) -> bool:
        return search.shows(variant.spirv, is_exact) and validate(context.tools, variant.spirv).is_valid

    def keep(variant: Variant) -> None:
        nonlocal case
        case = dataclasses.replace(case.with_log(variant.log), others=search.others)
        context.on_progress(case)

    def shows_with_donations(log: Log) -> bool:
        deadline()
        try:
            variant = case.replay(log)
        except (InputError, LookupError, AssertionError, AttributeError):
            return False  # A cut left the function ill formed, and a log's code is trusted not to be.
        is_valid = not variant.skipped and validate(context.tools, variant.spirv).is_valid
        if is_kept := is_valid and search.shows(variant.spirv, is_exact=True):
            keep(variant)
        return is_kept

    reducer = Reducer(Variant(case.variant, case.log), shows, step_count, module_of, deadline, keep)
    is_minimal = reducer.run(StepPasses(code.spirv, code.uniforms))
    if case.failure.signature.is_placed and reducer.tighten(lambda variant: shows(variant, is_exact=True)):
        is_minimal = reducer.run(StepPasses(code.spirv, code.uniforms))
    shrunk = Shrunk(search.runs, is_minimal)
    if case.failure.kind != "hang":
        with contextlib.suppress(BudgetSpentError):
            simplify_donations(case.log, shows_with_donations)
    if case.failure.kind == "wrong_result" and case.failure.is_like(found := judge.failure(case.variant)):
        assert found
        case = dataclasses.replace(case, failure=found.blaming(case.failure.signature.stage))
    others = (*search.others, *_what_is_left(whole, case, context))
    return dataclasses.replace(case, shrunk=shrunk, others=others)


def _what_is_left(whole: Case, shrunk: Case, context: Context) -> list[Case]:
    """Where failures all look alike, shrinking may have kept one bug of two.

    The other fails without the last kind of step that this one needs, or spoils a value that is now right.
    """
    if identities_of(whole):
        return []
    whole, left = (
        dataclasses.replace(whole, repeats=None, is_attributed=False, others=()),
        list[Case | None](),
    )
    if shrunk.log.steps:
        rest = whole.with_log(
            whole.log.with_steps(s for s in whole.log.steps if s.kind != shrunk.log.kinds[-1])
        )
        found = context.judge(rest).failure(rest.variant, patience_for(whole))
        left += [dataclasses.replace(rest, failure=found)] if found and whole.failure.is_like(found) else []
    if not left and whole.failure.actual and shrunk.failure.actual and not whole.oracle.answer:
        changed = Oracle("baseline", Baseline(shrunk.failure.actual)).wrong_spots(
            whole.shader, whole.failure.actual
        )
        left += (narrowed_to(whole, spot) for spot in changed if not narrowed_to(shrunk, spot))
    return list(filter(None, left))[:1]
