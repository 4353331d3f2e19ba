"""Tells which failures are one bug.

A failure that names its cause is grouped by its signature, and an optimiser's by the pass at fault. The
others are grouped by the kinds of step that their shrunk logs need.
"""

import bisect
import dataclasses
from collections.abc import Collection, Sequence
from typing import NamedTuple

from fuzzcore import catalogue
from fuzzcore.transformation import Step
from harness.oracle.signatures import MISMATCHED_TYPES
from harness.targets.base import Target
from harness.targets.optimiser import OptimiserTarget
from harness.triage.case import Case

#: These make room, record facts or hide constants for other steps. Few bugs are theirs.
PREPARING = frozenset(
    {
        *("split_block", "add_loop_preheader", "add_early_terminator_wrapper", "record_synonymous_constants"),
        *("compute_data_synonym_fact_closure", "replace_id_with_synonym", "replace_constant_with_uniform"),
        *(
            "replace_boolean_constant_with_constant_binary",
            "replace_boolean_constant_with_builtin_comparison",
        ),
    }
)
_MOST_EXAMINED = 40
#: Their kinds all hide a value from the compiler, so one can often stand in for another.
_DISGUISING_FAMILIES = ("opaque", "round_trips")


class Group(NamedTuple):
    target: str
    kind: str
    signature: str
    #: Empty for a failure that names its cause, and for one of an unchanged original.
    kinds: tuple[str, ...] = ()
    #: Of an unchanged original that does not name its cause.
    shader: str = ""

    @property
    def title(self) -> str:
        if self.kinds:
            return f"{self.signature} after {', '.join(self.kinds)}"
        return f"{self.signature} on the unchanged {self.shader}" if self.shader else self.signature


def telling_kinds(case: Case) -> tuple[str, ...]:
    """Without the steps that only declare or prepare, unless there are no others.

    A step prepares if another does not apply without it. There are many ways to make a dead block, say, and
    a bug in what is then put there is still one bug.
    """
    steps = case.log.steps
    working = [s for s in steps if catalogue.describe(type(s.transformation))["family"] != "declarations"]
    telling = [step for step in working if step.kind not in PREPARING] or working or steps
    numbers = {step.number for step in telling}

    def prepares(step: Step) -> bool:
        skipped = case.replay(case.log.with_steps(other for other in steps if other is not step)).skipped
        return any(other.number in numbers for other in skipped)

    return tuple(
        sorted({step.kind for step in telling if len(telling) > _MOST_EXAMINED or not prepares(step)})
    )


def signature_of(case: Case) -> str:
    """A stripped program's offset differs from build to build, and between two symptoms of one fault."""
    signature = case.failure.signature
    return f"{signature.partition(' in ')[0]} in {case.guilty_pass}" if case.guilty_pass else signature


def group_of(case: Case) -> Group:
    """For a case that is shrunk, or that names its cause."""
    group = Group(case.target, case.failure.kind, signature_of(case))
    if case.guilty_pass or case.failure.names_its_cause:
        return group
    kinds = telling_kinds(case)
    return group._replace(kinds=kinds) if kinds else group._replace(shader=case.shader_name)


def _differ_in_disguise(ours: set[str], theirs: set[str]) -> bool:
    """Whether two sets share a kind, and otherwise only hide a value in different ways."""
    kinds = catalogue.transformations()
    return not ours.isdisjoint(theirs) and all(
        kind == "add_synonym"
        or (kind in kinds and catalogue.describe(kinds[kind])["family"] in _DISGUISING_FAMILIES)
        for kind in ours ^ theirs
    )


def same_bug(group: Group, known: Sequence[Group], needed: Collection[str] = ()) -> Group | None:
    """A log that needs more than another's kinds has most often just reached that bug by a longer way.

    `needed` has every kind in the shrunk log, those that prepare too.
    """
    if group in known:
        return group
    for other in known:
        ours, theirs = set(group.kinds), set(other.kinds)
        # Miscompiled code may as well loop for ever as give a wrong result.
        is_alike = other[1:3] == group[1:3] or {other.kind, group.kind} == {"wrong_result", "hang"}
        if (
            other.target == group.target
            and is_alike
            and ours
            and theirs
            and (ours <= theirs or theirs <= ours.union(needed) or _differ_in_disguise(ours, theirs))
        ):
            return other
    return None


def with_guilty_pass(case: Case, target: Target) -> Case:
    """An optimiser's passes tell its bugs apart better than our steps do."""
    failure = case.failure
    is_vague = (
        not failure.names_its_cause or "+0x" in failure.signature or failure.signature == MISMATCHED_TYPES
    )
    if not isinstance(target, OptimiserTarget) or not is_vague or case.guilty_pass or case.is_flaky:
        return case
    passes = target.passes_in(case.options)

    def passes_with(count: int) -> bool:
        judge = dataclasses.replace(case.judge(target), options=passes[:count])
        found = judge.failure(case.variant, backtrace=False)
        return found is None or found.kind != failure.kind

    if not passes or passes_with(len(passes)):
        return case
    count = bisect.bisect_left(range(len(passes)), True, 1, key=lambda count: not passes_with(count))
    return dataclasses.replace(case, options=passes[:count], guilty_pass=passes[count - 1])


class Guess(NamedTuple):
    group: Group
    #: Whether the failure needs every one of the group's kinds, and not just some.
    is_sure: bool


def guess_group(case: Case, target: Target, known: Sequence[Group], patience: float = 1) -> Guess | None:
    """Without shrinking: the known group whose kinds the failure goes away without."""
    if case.failure.names_its_cause or case.guilty_pass:
        group = group_of(case)
        return Guess(group, True) if group in known else None
    judge, present = case.judge(target), set(case.log.kinds)
    verdicts: dict[tuple[str, ...], bool] = {}

    def goes_away(*kinds: str) -> bool:
        if kinds not in verdicts:
            log = case.log.with_steps(step for step in case.log.steps if step.kind not in kinds)
            found = judge.failure(case.replay(log).spirv, patience, backtrace=False)
            verdicts[kinds] = found is None or found.kind != case.failure.kind
        return verdicts[kinds]

    likely = None
    for group in known:
        if group[:3] != (case.target, case.failure.kind, case.failure.signature):
            continue
        if group.shader == case.shader_name and not goes_away(*sorted(present)):
            return Guess(group, True)
        if group.kinds and present.issuperset(group.kinds) and goes_away(*group.kinds):
            if all(goes_away(kind) for kind in group.kinds):
                return Guess(group, True)
            likely = likely or Guess(group, False)
    return likely
