"""The filing policy: what counts as known, what waits, what a hit does to a finding, and triage's share.

It is pure. `hunt` and the store keep the findings, each in its own way, and both do what this module says.
"""

import dataclasses
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from harness.triage.case import Case
from harness.triage.fingerprints import STRONGEST_FIRST, Fingerprint, fingerprints_of

#: Of a finding's reproducer on one build.
Answer = Literal["fails", "passes", "cannot tell"]
#: Lower is better.
Rank = tuple[int, int]

#: The failures with one key that may wait for triage. The rest are counted as untriaged.
MOST_WAITING = 50
#: Work that has failed this often is set aside.
MOST_ATTEMPTS = 5
_HITS_SHRUNK = 3
_SMALL_ENOUGH = 2
_PROVEN, _CONFIRMED, _UNCONFIRMED, _UNSHRUNK, _FLAKY = range(5)


@dataclass(frozen=True)
class Known:
    """A finding, as far as the policy needs it. Its id never changes, whatever its fingerprints do."""

    id: int
    target: str
    kind: str
    fingerprints: tuple[Fingerprint, ...]
    hits: int
    rank: Rank
    #: What its reproducer does on each build where that is known, by the build's digest.
    answers: Mapping[str, Answer] = field(default_factory=dict)
    #: Fixed or ignored. Nobody looks at it, so a guess must not put a new bug there.
    is_closed: bool = False
    #: Of its reproducer.
    shader: str = ""
    kinds: tuple[str, ...] = ()

    def rechecked(self, build: str, answer: Answer, seen: Iterable[Fingerprint]) -> "Known":
        fingerprints = _unique(*self.fingerprints, *seen)
        return dataclasses.replace(self, answers={**self.answers, build: answer}, fingerprints=fingerprints)


class Match(NamedTuple):
    known: Known
    by: Fingerprint


@dataclass(frozen=True)
class Filing:
    """What to do with a case."""

    #: The finding that takes it as a hit. None makes a new one.
    finding: int | None
    #: All that the finding has afterwards.
    fingerprints: tuple[Fingerprint, ...]
    #: Whether the case becomes the finding's reproducer.
    is_kept: bool = False
    #: The finding that it looks like, but whose reproducer does not fail on this build.
    split_from: int | None = None


def rank_of(case: Case) -> Rank:
    fault = case.verdict.fault if case.verdict else None
    return rank(case.status, len(case.log.steps), fault, case.is_triaged)


def rank(status: str, steps: int, fault: str | None, is_triaged: bool) -> Rank:
    """`fault` is the interpreter's, for a wrong result."""
    if not is_triaged:
        return _UNSHRUNK, steps
    if status == "confirmed":
        return _PROVEN if fault in (None, "driver") else _CONFIRMED, steps
    return _UNCONFIRMED if status == "unconfirmed" else _FLAKY, steps


def key_of(case: Case) -> str:
    """Cases with one key could make the same finding, so they are triaged one after another."""
    culprit = case.culprit
    return f"{case.failure.kind}: {culprit.key if culprit else case.failure.signature.without_stage}"


def matches(case: Case, known: Iterable[Known]) -> list[Match]:
    """The findings that the case looks like, whatever the build. The best match comes first."""
    own, found = fingerprints_of(case), []
    for finding in known:
        by = next((f for f in own if _is_matched(case, f, finding)), None)
        if by and finding.target == case.target:
            found.append(Match(finding, by))
    return sorted(found, key=lambda match: (STRONGEST_FIRST.index(match.by.basis), match.known.id))


def _is_matched(case: Case, own: Fingerprint, finding: Known) -> bool:
    if finding.is_closed:
        is_guess = own.basis == "hint" or (own.basis == "kinds" and not case.is_triaged)
        return not is_guess and finding.kind == case.failure.kind and own in finding.fingerprints
    # Miscompiled code may as well loop for ever as give a wrong result.
    is_miscompiled = own.basis == "kinds" and {finding.kind, case.failure.kind} == {"wrong_result", "hang"}
    is_alike = finding.kind == case.failure.kind or is_miscompiled
    return is_alike and any(own.matches(theirs) for theirs in finding.fingerprints)


def owner_of(case: Case, known: Iterable[Known]) -> Match | None:
    """A finding takes no hit from a build on which its own reproducer passes, or has yet to run."""
    for match in matches(case, known):
        answer = match.known.answers.get(case.build)
        if answer == "fails" or (answer and match.known.rank[0] == _FLAKY):
            return match
        if answer == "cannot tell" and match.by.basis in ("place", "message", "culprit"):
            return match
    return None


def as_known_hit(case: Case, known: Iterable[Known]) -> Filing | None:
    """None if the case is worth more triage than it has had.

    A guess is checked ever more rarely, so that a common bug neither starves fuzzing nor hides another.
    """
    match = owner_of(case, known)
    if match is None:
        return None
    hits, (grade, steps) = match.known.hits, match.known.rank
    is_due = hits < _HITS_SHRUNK or hits.bit_count() == 1
    if grade == _UNSHRUNK:
        return None
    if "shrink" in case.stages_done and match.by.basis != "hint" and grade == _PROVEN:
        is_worth_it = len(case.log.steps) < steps
    elif match.by.basis == "hint" or (grade != _PROVEN and case.status != "flaky"):
        is_worth_it = is_due
    else:
        is_worth_it = hits < _HITS_SHRUNK and steps > _SMALL_ENOUGH and grade == _PROVEN
    return None if is_worth_it else hit_of(match, case)


def hit_of(match: Match, case: Case, hints: Iterable[Fingerprint] = ()) -> Filing:
    return Filing(match.known.id, _unique(*_gained(match, fingerprints_of(case)), *hints))


def may_wait(waiting_with_its_key: int) -> bool:
    return waiting_with_its_key < MOST_WAITING


def file(case: Case, known: Sequence[Known], hints: Iterable[Fingerprint] = ()) -> Filing:
    """For a case that triage is done with, or has given up on. `hints` are what it looked like on the way."""
    own, unshrunk = fingerprints_of(case), Fingerprint("unshrunk", key_of(case))
    if match := owner_of(case, known):
        is_better = match.known.kind == case.failure.kind and rank_of(case) < match.known.rank
        if is_better and match.known.rank[0] == _UNSHRUNK and case.is_triaged:
            return Filing(match.known.id, _unique(*own, *hints), is_kept=True)
        gained = _gained(match, own)
        if is_better and match.by.basis == "kinds":
            # The longer log had kinds that the bug does not need, and another bug may.
            gained = (*(f for f in gained if f.basis != "kinds"), match.by)
        return Filing(match.known.id, _unique(*gained, *hints), is_better)
    for finding in known:
        if finding.target == case.target and unshrunk in finding.fingerprints and not finding.is_closed:
            if case.is_triaged:
                return Filing(finding.id, _unique(*own, *hints), is_kept=True)
            return Filing(finding.id, finding.fingerprints)
    alike = next((match.known.id for match in matches(case, known) if match.by.basis != "hint"), None)
    return Filing(None, _unique(*own, *(hints if case.is_triaged else [unshrunk])), True, alike)


def after_hit(finding: Known | None, id_: int, decided: Filing, case: Case) -> Known:
    """What the finding with this id becomes. It is None if it is new."""
    hits = finding.hits + 1 if finding else 1
    if finding and not decided.is_kept:
        return dataclasses.replace(finding, hits=hits, fingerprints=decided.fingerprints)
    about = (id_, case.target, case.failure.kind, decided.fingerprints, hits, rank_of(case))
    return Known(*about, {case.build: "fails"}, shader=case.shader_name, kinds=tuple(case.log.kinds))


def is_worth_reporting_unshrunk(case: Case, known: Sequence[Known]) -> bool:
    """For a case that triage could not finish. The others are counted as untriaged, and stay on disk.

    One time limit that was missed, or one kill from outside, says too little to be called a finding. So does
    a failure that may be any of the findings of its kind, or one that has yet to be run on this build.
    """
    if "confirm" not in case.stages_done and (case.failure.kind == "hang" or case.failure.doubt):
        return False
    if any(not m.known.is_closed and case.build not in m.known.answers for m in matches(case, known)):
        return False
    others = (f for f in known if (f.target, f.kind) == (case.target, case.failure.kind) and not f.is_closed)
    return is_named(case) or not any(finding.answers.get(case.build) == "fails" for finding in others)


def _gained(match: Match, own: Sequence[Fingerprint]) -> tuple[Fingerprint, ...]:
    """Only those that say more than the one that matched. Weaker ones would chain different bugs together."""
    stronger = STRONGEST_FIRST[: STRONGEST_FIRST.index(match.by.basis)]
    is_guess = match.by.basis == "hint"
    return _unique(*match.known.fingerprints, *(f for f in own if f.basis in stronger and not is_guess))


def _unique(*fingerprints: Fingerprint) -> tuple[Fingerprint, ...]:
    return tuple(dict.fromkeys(fingerprints))


def is_named(case: Case) -> bool:
    return any(fingerprint.basis != "hint" for fingerprint in fingerprints_of(case))


def is_quick(case: Case) -> bool:
    """Such a case takes seconds. So it goes first, in a share of its own, and waits for no long reduction."""
    return bool(case.culprit and case.culprit.stands_alone and case.shader.inputs == "generated")


def triage_share(workers: int, is_fuzzing: bool) -> int:
    """How many of the workers may triage at once. A common bug must not starve fuzzing."""
    return (workers + 1) // 2 if is_fuzzing else workers


def next_to_triage(
    waiting: Sequence[str], running: Iterable[str], room: int, named: Container[str] = ()
) -> list[int]:
    """Positions in `waiting`, which has a key for each case, the oldest first. The rarest key goes first.

    A `named` key counts as rare however many have it, since one triage makes them all known.
    """
    counts, taken, chosen = Counter(waiting), set(running), list[int]()
    for n in sorted(range(len(waiting)), key=lambda n: 1 if waiting[n] in named else counts[waiting[n]]):
        if len(chosen) < room and waiting[n] not in taken:
            taken.add(waiting[n])
            chosen.append(n)
    return chosen


def pause_after(attempts: int) -> float:
    """In seconds. A full disk or a licence server needs time, so attempts must not be used up at once."""
    return min(60.0, 2.0 ** min(attempts, 6))
