"""The filing policy: which finding a failure belongs to, and what is done with it. It is pure."""

import dataclasses
import enum
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from harness.triage.case import Case, Trait
from harness.triage.identity import identities_of, queue_key, traits_of

#: Of a reproducer: how far it is from being confirmed, and its steps. Lower is better.
Rank = tuple[int, int]
_GRADES = ("confirmed", "unconfirmed", "flaky", "untriaged")
#: A finding's first hits are all triaged, unless its reproducer could hardly be better.
_HITS_TRIAGED = 3
_GOOD_ENOUGH: Rank = (0, 2)


@dataclass(frozen=True)
class Known:
    """A finding, as far as the policy needs it."""

    id: int
    target: str
    kind: str
    hits: int
    rank: Rank
    #: By a build's digest: those that it has there. There are none where its reproducer passes, and a build
    #: on which that has yet to run is left out.
    identities: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    traits: tuple[Trait, ...] = ()
    #: Of its reproducer.
    shader: str = ""
    kinds: tuple[str, ...] = ()

    @property
    def is_triaged(self) -> bool:
        return _GRADES[self.rank[0]] != "untriaged"

    def seen_on(self, build: str, identities: Iterable[str], traits: tuple[Trait, ...] = ()) -> "Known":
        found = tuple(dict.fromkeys((*self.identities.get(build, ()), *identities)))
        return dataclasses.replace(
            self, identities={**self.identities, build: found}, traits=self.traits or traits
        )


class Action(enum.Enum):
    TRIAGE = "it waits for triage, or goes on with it"
    COUNT = "it is one more hit"
    KEEP = "it becomes the reproducer of its finding, or of a new one"


def rank(status: str, is_triaged: bool, steps: int) -> Rank:
    return _GRADES.index(status if is_triaged else "untriaged"), steps


def rank_of(case: Case) -> Rank:
    return rank(case.judged.status, case.judgement is not None, len(case.log.steps))


def owner_of(case: Case, known: Iterable[Known]) -> Known | None:
    """The earliest finding that has one of the case's identities, on the build that failed."""
    own = set(identities_of(case))
    for finding in sorted(known, key=lambda finding: finding.id):
        # A failure with no identity joins only others that triage could not finish.
        wanted = own or ({queue_key(case)} if case.judgement or not finding.is_triaged else set())
        if finding.target == case.target and wanted.intersection(
            finding.identities.get(case.setup.build, ())
        ):
            return finding
    return None


def action_for(case: Case, owner: Known | None) -> Action:
    if case.judgement:
        return Action.KEEP if owner is None or rank_of(case) < owner.rank else Action.COUNT
    if owner is None or not owner.is_triaged:
        return Action.TRIAGE
    may_improve = owner.rank > (0, len(case.log.steps) if case.shrunk else 0) and owner.rank > _GOOD_ENOUGH
    return Action.TRIAGE if may_improve and owner.hits < _HITS_TRIAGED else Action.COUNT


def to_recheck(case: Case, known: Iterable[Known]) -> list[Known]:
    """The findings that the case may belong to, but whose reproducers have yet to run on its build."""
    traits, is_stripped = set(traits_of(case)), bool(case.failure.signature.offset)
    return [
        finding
        for finding in (sorted(known, key=lambda finding: -finding.hits) if identities_of(case) else ())
        if (finding.target, finding.kind) == (case.target, case.failure.kind)
        and case.setup.build not in finding.identities
        and (is_stripped or not (case.culprit and finding.traits) or traits.intersection(finding.traits))
    ]
