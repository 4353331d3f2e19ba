"""The last stage: cuts the whole module down, original included, and gathers what the bundle needs.

Cuts bring in undefined behaviour. So they are for a failure while compiling, and for a wrong result that the
interpreter can judge again after each.
"""

import bisect
import contextlib
import dataclasses

from fuzzcore.reduction.reducer import reduce_module
from fuzzcore.reduction.simplifications import COARSE_CUTTERS, TIDIERS
from harness.culprits import guilty_pass, prove
from harness.oracle.judge import PATIENCE, Judge
from harness.oracle.preparing import compile_only
from harness.system.validator import validate
from harness.triage.case import Case
from harness.triage.context import Context
from harness.triage.opinions import OPINION_SECONDS
from harness.triage.shrinking import BudgetSpentError, shows, stopping_after


def reduce(case: Case, context: Context) -> Case:
    target, seconds = context.target, case.qualification.time_limit
    if case.failure.kind == "wrong_result":
        case = _with_proof(case, context)
        if target.commands(case.variant, case.options):
            translated, reduced = (
                spirv and target.translate(spirv, seconds, case.options).spirv
                for spirv in (case.variant, case.reduced)
            )
            case = dataclasses.replace(case, translated=translated, reduced_translated=reduced)
    elif (case.failure.kind != "hang" or case.failure.is_stuck_compiling) and case.status != "flaky":
        case = _with_smallest_module(case, context)
    return dataclasses.replace(
        case, commands=target.commands(case.smallest, case.options), shown_by=_shown_by(case, context)
    )


def _with_smallest_module(case: Case, context: Context) -> Case:
    judge = dataclasses.replace(case.judge(context.target), shader=compile_only(case.shader))
    if not shows(case, judge, case.variant, is_exact=True):
        return case
    check_budget, accepted = stopping_after(context.budget.reducing), [case.variant]

    def reduce_further(is_exact: bool) -> None:
        def fails(spirv: bytes) -> bool:
            check_budget()
            if validate(context.tools, spirv).is_valid and shows(case, judge, spirv, is_exact):
                accepted.append(spirv)
            return accepted[-1] is spirv

        with contextlib.suppress(BudgetSpentError):
            # Most bugs survive tidying, which lets one cut take a whole expression.
            reduce_module(reduce_module(accepted[-1], fails, COARSE_CUTTERS, TIDIERS), fails)

    reduce_further(is_exact=False)
    if not shows(case, judge, accepted[-1], is_exact=True):
        # A backtrace for every test costs too much, until the crash has slipped to another place.
        del accepted[
            bisect.bisect(accepted, False, 1, key=lambda m: not shows(case, judge, m, is_exact=True)) :
        ]
        reduce_further(is_exact=True)
    if case.failure.kind == "hang" and not case.failure.is_like(judge.failure(accepted[-1], PATIENCE)):
        return case
    return dataclasses.replace(case, reduced=accepted[-1] if len(accepted) > 1 else None)


def _with_proof(case: Case, context: Context) -> Case:
    """A test that every other driver fails too is not kept: the interpreter may be the one that is wrong."""
    verdict = case.verdict
    if not (verdict and case.is_proven and case.status == "confirmed"):
        return case
    proof = prove(
        case.shader.with_spirv(case.variant),
        verdict.buffer,
        verdict.element,
        context.target,
        case.options,
        context.tools,
        context.budget.reducing,
        case.culprit,
    )
    if proof is None:
        return case
    results = {other: other.opinion(proof.test, OPINION_SECONDS) for other in context.witnesses}
    is_doubted = any(r.failed and other.family != context.target.family for other, r in results.items())
    if is_doubted and not any(r.passed and not r.failed for r in results.values()):
        return case
    # Cuts may have moved the fault to an earlier pass, and the pass is part of what names the bug.
    seconds, signature = case.qualification.time_limit, case.failure.signature
    if signature.stage and (
        blame := guilty_pass(*proof, context.target, case.options, context.tools, seconds)
    ):
        failure = dataclasses.replace(
            case.failure, signature=dataclasses.replace(signature, stage=blame.stage)
        )
        case = dataclasses.replace(case, failure=failure)
    return dataclasses.replace(case, test=proof.test, reduced=proof.test.code.spirv, culprit=proof.culprit)


def _shown_by(case: Case, context: Context) -> tuple[str, ...] | None:
    if not context.target.common_options:
        return None
    whole = case.judge(context.target)
    tests = [(whole, case.variant)]
    if case.reduced:
        qualification = dataclasses.replace(case.qualification, grade="expectations")
        shader = case.test or compile_only(case.shader)
        tests.insert(0, (Judge(context.target, shader, qualification), case.reduced))
    return tuple(
        " ".join(options)
        for options in context.target.common_options
        if any(shows(case, dataclasses.replace(judge, options=options), m, True) for judge, m in tests)
    )
