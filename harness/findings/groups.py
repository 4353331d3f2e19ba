"""Shows findings that look related together. A group has no state, so it suppresses nothing."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from harness.triage.case import Trait

_REASONS = {
    "operation": "the same innermost operation",
    "place": "the same place",
    "message": "the same message",
    "surroundings": "the same constructs",
    "step": "the same last step",
    "flaky": "the same failure that comes and goes",
}


class Member(NamedTuple):
    #: The id of the group's earliest finding.
    group: int
    #: Why this one is in the group. Empty for a finding that is alone.
    reason: str = ""


def grouped(targets: Mapping[int, str], traits: Mapping[int, Iterable[Trait]]) -> dict[int, Member]:
    """By each finding's id. Two are in one group if a chain of shared traits leads from one to the other."""
    having: dict[Trait, list[int]] = {}
    for id_ in sorted(targets):
        for trait in dict.fromkeys(traits[id_]):
            having.setdefault(trait, []).append(id_)
    found: dict[int, Member] = {}
    for first in (id_ for id_ in sorted(targets) if id_ not in found):
        reached = [first]
        found[first] = Member(first)
        for id_ in reached:
            for trait in traits[id_]:
                for other in (other for other in having.pop(trait, ()) if other not in found):
                    reached.append(other)
                    found[other] = Member(first, _reason(trait, targets[id_] != targets[other]))
        if len(reached) > 1:
            found[first] = found[reached[1]]
    return found


def _reason(trait: Trait, is_across_targets: bool) -> str:
    what = (
        " on ".join(filter(None, (trait.value, trait.detail))) if trait.basis == "operation" else trait.value
    )
    reason = f"{_REASONS[trait.basis]}: {what}"
    return f"a reproducer also fails on {trait.target}, with {reason}" if is_across_targets else reason
