"""A finding's life: what builds do with its reproducer.

A bug that a live build shows is open. It is fixed once no live build shows it, and one that is later than
every build that did passes. So a rollback reopens a bug, and never fixes one.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from harness.triage.case import Trait
from harness.triage.recheck import Recheck
from store import fleet
from store.database import now, require, storable
from store.models import Build, Check, Event, Finding, OriginalHit, Sighting

FindingState = Literal["new", "confirmed", "reported", "duplicate", "ignored", "fixed"]
STATES: tuple[str, ...] = get_args(FindingState)
OPEN = ("new", "confirmed", "reported")


def add_event(session: Session, finding: Finding, kind: str, text: str, author: str = "") -> Event:
    event = Event(finding_id=finding.id, kind=kind, text=text, author=author)
    session.add(event)
    session.flush()
    return event


def events(session: Session, finding_id: int) -> list[Event]:
    return list(session.scalars(select(Event).filter_by(finding_id=finding_id).order_by(Event.id)))


def checks(session: Session, finding_id: int) -> list[Check]:
    return list(session.scalars(select(Check).filter_by(finding_id=finding_id).order_by(Check.build_id)))


def withdraw(session: Session, finding: Finding, other: int | None, dismissal: str) -> None:
    """For one that was reported unshrunk, and that triage has since found to be another bug, or none."""
    session.execute(update(Check).filter_by(finding_id=finding.id).values(identities=[]))
    session.execute(delete(Sighting).filter_by(finding_id=finding.id, count=0))
    session.execute(delete(OriginalHit).filter_by(finding_id=finding.id))
    finding.traits = []
    if finding.state == "new":
        finding.state, finding.duplicate_of = "duplicate" if other else "ignored", other
        why = f"of finding {other}" if other else f"because {dismissal}"
        add_event(session, finding, "state", f"marked {finding.state} {why}")


def forget_checks(session: Session, finding: Finding, but_for: int = 0) -> None:
    """Its reproducer is run again before an earlier answer is relied on, on any build but that one."""
    stale = update(Check).filter_by(finding_id=finding.id).where(Check.build_id != but_for)
    session.execute(stale.values(is_due=True))


def storable_traits(traits: Iterable[Trait]) -> list[list[str]]:
    return [list(map(storable, trait)) for trait in traits]


def note_hit(session: Session, finding: Finding, build_id: int, identities: Sequence[str]) -> None:
    """The filing policy has seen to it that the hit is this finding's."""
    _record(session, finding, build_id, Recheck("fails", "a trial hit it", tuple(identities)), is_check=False)
    _note_failure(session, finding, require(session, Build, build_id))


def record_check(session: Session, finding: Finding, build_id: int, result: Recheck) -> None:
    """The caller has locked the finding."""
    _record(session, finding, build_id, result, is_check=True)
    if result.answer == "fails":
        finding.traits = finding.traits or storable_traits(result.traits)
        _note_failure(session, finding, require(session, Build, build_id))
        _merge_alike(session, build_id, result.identities)
    elif finding.state in OPEN:
        close_if_fixed(session, finding, fleet.live_builds(session, finding.target))


def _record(session: Session, finding: Finding, build_id: int, result: Recheck, is_check: bool) -> None:
    """The identities that earlier hits have shown on this build stay, for as long as it fails there."""
    check = session.get(Check, (finding.id, build_id), populate_existing=True)
    if check is None:
        session.add(check := Check(finding_id=finding.id, build_id=build_id, identities=[], is_due=True))
    if is_check or check.is_due or check.answer != "fails":
        check.answer, check.reason = result.answer, storable(result.reason)
        check.at, check.is_due = now(session), False
    earlier = check.identities if result.identities else []
    check.identities = list(dict.fromkeys((*earlier, *result.identities)))
    session.flush()


def _named(build: Build) -> str:
    return f"{build.version} (build {build.digest})"


def _note_failure(session: Session, finding: Finding, build: Build) -> None:
    """Only a finding that people chose to ignore stays closed."""
    last_failing = require(session, Build, finding.failing_build_id)
    is_later = fleet.is_later(build, last_failing)
    if is_later:
        finding.failing_build_id = build.id
    original = require(session, Finding, finding.duplicate_of) if finding.duplicate_of else finding
    if original.state != "fixed" or build not in fleet.live_builds(session, finding.target):
        return
    text = f"it fails in {_named(build)}"
    if original is not finding:
        text += f", though finding {original.id} is fixed"
    finding.state, finding.duplicate_of, finding.fixed_build_id = "new", None, None
    finding.before_merge = None
    finding.is_regression, finding.appeared_at = is_later and original is finding, now(session)
    add_event(session, finding, "returned", text)


def close_if_fixed(session: Session, finding: Finding, live: Sequence[Build]) -> None:
    builds = [build for build in live if build.target == finding.target]
    current = select(Check).filter_by(finding_id=finding.id, is_due=False)
    answers = {c.build_id: c for c in session.scalars(current.execution_options(populate_existing=True))}
    if any(build.id not in answers or answers[build.id].answer == "fails" for build in builds):
        return
    last_failing = require(session, Build, finding.failing_build_id)
    for build in builds:
        if answers[build.id].answer == "passes" and fleet.is_later(build, last_failing):
            finding.state, finding.is_regression, finding.fixed_build_id = "fixed", False, build.id
            add_event(session, finding, "fixed", f"{answers[build.id].reason} in {_named(build)}")
            return


def _merge_alike(session: Session, build_id: int, identities: Sequence[str]) -> None:
    """Two findings that turn out to have one identity on one build are merged into the earlier.

    One whose state a person has set is left alone, or a merge that they undid would be done again. So is one
    that has duplicates, since only a duplicate's own original is asked whether it is fixed.
    """
    by_a_person = select(Event.id).where(Event.kind == "state", Event.author != "").limit(1)
    failing = select(Check.finding_id).filter_by(build_id=build_id, answer="fails", is_due=False)
    for identity in identities:
        sharing = failing.where(Check.identities.contains([identity]))
        alike = select(Finding).where(Finding.id.in_(sharing), Finding.state.in_(OPEN))
        rows = session.scalars(alike.order_by(Finding.id).with_for_update(key_share=True)).all()
        for later in (row for row in rows[1:] if row.state == "new"):
            own = select(Finding.id).filter_by(duplicate_of=later.id).limit(1)
            if session.scalar(by_a_person.filter_by(finding_id=later.id)) or session.scalar(own):
                continue
            later.state, later.duplicate_of = "duplicate", rows[0].id
            why = f"marked duplicate of finding {rows[0].id}: they fail in the same way"
            add_event(session, later, "state", why)
