"""Where in the target a failure is. It is found as soon as a trial fails, so a known bug needs no triage."""

import dataclasses

from harness.culprits import attribution
from harness.culprits.invocations import covering_rows, local_size, slot_of, with_rows
from harness.culprits.probing import Prober
from harness.culprits.witness import Witness
from harness.oracle.arbiter import Answers
from harness.oracle.judge import Deadline, Judge, wrong_result
from harness.oracle.oracle import expecting_only
from harness.reference.lawful import Spot
from harness.reference.ranges import with_expectations
from harness.targets.base import Options, Target
from harness.triage.case import Case
from harness.triage.context import Context
from harness.triage.searching import patience_for

_CULPRIT_SECONDS = 30
_FEW_ROWS = 8


def attributed(case: Case, context: Context) -> list[Case]:
    """One for each bug that the run shows."""
    judge = context.judge(case)
    case = dataclasses.replace(case, failure=judge.with_backtrace(case.failure, case.variant))
    if case.failure.kind == "invalid_output":
        case = with_guilty_pass(case, judge)
    if case.failure.actual:
        case = _on_few_rows(case, context)
    found = _by_culprit(case, context) if case.failure.actual else _by_spoiler(case, context)
    return [dataclasses.replace(each, is_attributed=True) for each in found or [case]]


def attribute(case: Case, context: Context) -> Case:
    first, *others = attributed(case, context)
    return dataclasses.replace(first, repeats=case.repeats, others=(*case.others, *others))


def prober_for(case: Case, context: Context, seconds: float = _CULPRIT_SECONDS) -> Prober:
    return Prober(context.judge(case), Deadline(seconds), context.simplified)


def _on_few_rows(case: Case, context: Context) -> Case:
    """With just enough invocations for every slot that was wrong to be so. The interpreter runs each."""
    shader = case.shader
    if case.log.steps or case.oracle.source != "interpreter" or case.oracle.answer:
        return case
    spots = case.oracle.wrong_spots(shader, case.failure.actual or {})
    if not spots or not all(spot.buffer.row_bytes for spot in spots):
        return case
    count, rows = len(spots[0].buffer.data) // spots[0].buffer.row_bytes, covering_rows(spots)
    if count <= _FEW_ROWS or len(rows) > local_size(shader):
        return case
    try:
        narrowed = with_expectations(with_rows(shader.without_expectations(), spots[0], rows)[0])
    except ValueError:
        return case  # It needs its invocations' own numbers to be well defined.
    failure = dataclasses.replace(context.judge(case), shader=narrowed).failure(narrowed.code.spirv)
    still = case.oracle.wrong_spots(narrowed, failure.actual) if failure and failure.actual else []
    is_as_wrong = failure and set(map(slot_of, spots)) <= set(map(slot_of, still))
    return case.another(narrowed, case.oracle, failure) if failure and is_as_wrong else case


def _by_culprit(case: Case, context: Context) -> list[Case]:
    actual, shader = case.failure.actual or {}, case.shader.with_spirv(case.variant)
    spots = case.oracle.wrong_spots(shader, actual)
    found = attribution.attribute(prober_for(case, context), shader, spots, actual)
    cases = [case.shown_by(proof) for proof in found.proofs]
    if found.proofs:
        case = case.another(found.shader, case.oracle, wrong_result("", found.actual))
    elif case.oracle.source != "interpreter":
        return []
    return cases + [one for spot in found.rest if (one := narrowed_to(case, spot))]


def _by_spoiler(case: Case, context: Context) -> list[Case]:
    failure = case.failure
    if failure.phase != "run" or failure.signature.is_placed:
        return []
    proofs, is_cured = spoilers_of(case, context, case.variant)
    return [*([] if is_cured else [case]), *map(case.shown_by, proofs)]


def spoilers_of(case: Case, context: Context, spirv: bytes) -> tuple[list[Witness], bool]:
    """A wrong value can turn into a crash, a hang or an invalid index.

    Gives the module's culprits, and whether their right values cure its failure.
    """
    if case.failure.doubt or case.shader.mode != "run":
        return [], False
    proofs, mended = attribution.spoilers(prober_for(case, context), case.shader.with_spirv(spirv))
    return proofs, bool(proofs) and context.target.run(mended, case.seconds, case.options).status == "ok"


def narrowed_to(case: Case, spot: Spot) -> Case | None:
    """It then expects only what the interpreter gives there. None if the target's value may be lawful."""
    actual = (case.failure.actual or {})[spot.name]
    lawful, doubt = Answers(case.shader).at(spot)
    if lawful is None or doubt or lawful.admits(actual):
        return None
    shader, oracle = expecting_only(case.shader, lawful, spot, actual)
    failure = dataclasses.replace(
        case.failure, message=f"{spot} is {spot.shown(actual)}, and must be {lawful}"
    )
    return dataclasses.replace(case, shader=shader, oracle=oracle, failure=failure)


def with_guilty_pass(case: Case, judge: Judge) -> Case:
    """With the first pass after which it fails, and with no later passes."""

    def fails(part: Target, spirv: bytes, options: Options) -> bool:
        found = dataclasses.replace(judge, target=part, options=options).failure(spirv, patience_for(case))
        return case.failure.is_like(found)

    if case.failure.phase == "compile":
        judge = judge.compiling()
    blame = judge.target.blame(case.variant, judge.seconds, case.options, fails)
    if blame is None:
        return case
    return dataclasses.replace(case, options=blame.options, failure=case.failure.blaming(blame.stage))
