"""Tells which failures are one bug.

A failure that names its cause is grouped by its signature. The others are grouped by the kinds of step that
their shrunk logs need.
"""

from collections.abc import Sequence
from typing import NamedTuple

from fuzzcore import catalogue
from harness.targets.base import Target
from harness.triage.case import Case

#: These make room, record facts or hide constants for other steps. Few bugs are theirs.
_PREPARING = frozenset(
    {
        *("split_block", "add_loop_preheader", "add_early_terminator_wrapper", "record_synonymous_constants"),
        *("compute_data_synonym_fact_closure", "replace_id_with_synonym", "replace_constant_with_uniform"),
        *(
            "replace_boolean_constant_with_constant_binary",
            "replace_boolean_constant_with_builtin_comparison",
        ),
    }
)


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


def telling_kinds(kinds: Sequence[str]) -> tuple[str, ...]:
    """Without those that only declare or prepare, unless there are no others."""
    families = {kind: catalogue.describe(catalogue.transformations()[kind])["family"] for kind in kinds}
    working = {kind for kind in kinds if families[kind] != "declarations"}
    return tuple(sorted(working - _PREPARING or working or set(kinds)))


def group_of(case: Case) -> Group:
    """For a case that is shrunk, or that names its cause."""
    group = Group(case.target, case.failure.kind, case.failure.signature)
    if case.failure.names_its_cause:
        return group
    kinds = telling_kinds(case.log.kinds)
    return group._replace(kinds=kinds) if kinds else group._replace(shader=case.shader_name)


def same_bug(group: Group, known: Sequence[Group]) -> Group | None:
    """A log that needs more than another's kinds has most often just reached that bug by a longer way."""
    if group in known:
        return group
    for other in known:
        ours, theirs = set(group.kinds), set(other.kinds)
        if other[:3] == group[:3] and ours and theirs and (ours <= theirs or theirs <= ours):
            return other
    return None


class Guess(NamedTuple):
    group: Group
    #: Whether the failure needs every one of the group's kinds, and not just some.
    is_sure: bool


def guess_group(case: Case, target: Target, known: Sequence[Group], patience: float = 1) -> Guess | None:
    """Without shrinking: the known group whose kinds the failure goes away without."""
    if case.failure.names_its_cause:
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
