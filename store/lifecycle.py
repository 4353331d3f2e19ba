"""A finding's life: what people say of it, and what builds do with its reproducer.

A bug that a live build shows is open. It is fixed once no live build shows it, and one that is later than
every build that did passes. So a rollback reopens a bug, and never fixes one.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, get_args

from sqlalchemy import func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from fuzzcore import InputError
from harness.triage.recheck import Recheck
from store import fleet
from store.database import require, storable
from store.errors import NotFoundError
from store.models import Build, Check, Event, Finding

FindingState = Literal["new", "confirmed", "reported", "duplicate", "ignored", "fixed"]
STATES: tuple[str, ...] = get_args(FindingState)
OPEN = ("new", "confirmed", "reported")


def _add_event(session: Session, finding: Finding, kind: str, text: str, author: str = "") -> Event:
    event = Event(finding_id=finding.id, kind=kind, text=text, author=author)
    session.add(event)
    session.flush()
    return event


def change(
    session: Session,
    finding_id: int,
    author: str,
    state: str | None,
    tracker_url: str | None,
    duplicate_of: int | None,
) -> Finding:
    finding = require(session, Finding, finding_id, lock=True)
    before = (finding.state, finding.tracker_url, finding.duplicate_of)
    if tracker_url is not None:
        finding.tracker_url = tracker_url
    implied = (
        "duplicate"
        if duplicate_of
        else "reported"
        if tracker_url and finding.state in OPEN
        else finding.state
    )
    finding.state = state or implied
    if finding.state == "reported" and not finding.tracker_url:
        raise InputError("a reported finding needs the tracker's link", place="tracker_url")
    is_duplicate = finding.state == "duplicate"
    finding.duplicate_of = (
        _first_of(session, finding, duplicate_of or finding.duplicate_of) if is_duplicate else None
    )
    if finding.state != before[0]:
        finding.fixed_build_id = None
        finding.is_regression &= finding.state in OPEN
        forget_checks(session, finding)
    if before != (finding.state, finding.tracker_url, finding.duplicate_of):
        detail = (
            f" of finding {finding.duplicate_of}"
            if is_duplicate
            else f" at {finding.tracker_url}" * (finding.state == "reported")
        )
        is_fix = finding.state == "fixed" != before[0]
        _add_event(
            session, finding, "fixed" if is_fix else "state", f"marked {finding.state}{detail}", author
        )
    return finding


def _first_of(session: Session, finding: Finding, other_id: int | None) -> int:
    """The finding at the end of a chain of duplicates."""
    if other_id is None:
        raise InputError("a duplicate needs the finding that it is a duplicate of", place="duplicate_of")
    seen = {finding.id}
    while other_id not in seen:
        seen.add(other_id)
        try:
            other = require(session, Finding, other_id)
        except NotFoundError as error:
            raise InputError(str(error), place="duplicate_of") from None
        if other.duplicate_of is None:
            return other.id
        other_id = other.duplicate_of
    raise InputError("a finding cannot be a duplicate of itself", place="duplicate_of")


def add_note(session: Session, finding_id: int, author: str, text: str) -> Event:
    return _add_event(session, require(session, Finding, finding_id), "note", text, author)


def events(session: Session, finding_id: int) -> list[Event]:
    return list(session.scalars(select(Event).filter_by(finding_id=finding_id).order_by(Event.id)))


def checks(session: Session, finding_id: int) -> list[Check]:
    return list(session.scalars(select(Check).filter_by(finding_id=finding_id).order_by(Check.build_id)))


def news(session: Session, kind: str, since: datetime, limit: int) -> tuple[list[Finding], int]:
    """Findings that were found, returned or fixed since then and still stand so, and their number."""
    happened = select(Event.finding_id).where(Event.kind == kind, Event.at > since)
    query = select(Finding).where(
        Finding.id.in_(happened), Finding.state.in_(["fixed"] if kind == "fixed" else OPEN)
    )
    total = session.scalar(select(func.count()).select_from(query.subquery())) or 0
    return list(
        session.scalars(query.order_by(Finding.status != "confirmed", Finding.id.desc()).limit(limit))
    ), total


def note_found(session: Session, finding: Finding, campaign_id: int, split_from: int | None) -> None:
    text = f"in campaign {campaign_id}"
    if split_from:
        text += f"; it looks like finding {split_from}, whose reproducer does not fail on this build"
    _add_event(session, finding, "found", text)


def withdraw(session: Session, finding: Finding, other: Finding | None, dismissal: str) -> None:
    """For one that was reported unshrunk, and that triage has since found to be another bug, or none."""
    if finding.state == "new":
        finding.state, finding.duplicate_of = ("duplicate", other.id) if other else ("ignored", None)
        why = f"of finding {other.id}" if other else f"because {dismissal}"
        _add_event(session, finding, "state", f"marked {finding.state} {why}")


def forget_checks(session: Session, finding: Finding) -> None:
    """Its reproducer is run again before any earlier answer is relied on."""
    session.execute(update(Check).filter_by(finding_id=finding.id).values(is_due=True))


def note_hit(session: Session, finding: Finding, build_id: int) -> None:
    """The filing policy has seen to it that the hit is this finding's."""
    _record(session, finding, build_id, Recheck("fails", "a trial hit it"), is_check=False)
    _note_failure(session, finding, require(session, Build, build_id))


def record_check(session: Session, finding: Finding, build_id: int, result: Recheck) -> None:
    """The caller has locked the finding."""
    _record(session, finding, build_id, result, is_check=True)
    if result.answer == "fails":
        _note_failure(session, finding, require(session, Build, build_id))
        _gain_fingerprints(session, finding, build_id, result)
    elif finding.state in OPEN:
        close_if_fixed(session, finding, fleet.live_builds(session, finding.target))


def _record(session: Session, finding: Finding, build_id: int, result: Recheck, is_check: bool) -> None:
    values = {"answer": result.answer, "reason": storable(result.reason), "at": func.now(), "is_due": False}
    row = insert(Check).values(finding_id=finding.id, build_id=build_id, **values)
    is_news = None if is_check else (Check.answer != "fails") | Check.is_due
    session.execute(
        row.on_conflict_do_update(
            index_elements=[Check.finding_id, Check.build_id], set_=values, where=is_news
        )
    )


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
    finding.is_regression = is_later and original is finding
    _add_event(session, finding, "returned", text)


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
            _add_event(session, finding, "fixed", f"{answers[build.id].reason} in {_named(build)}")
            return


def _gain_fingerprints(session: Session, finding: Finding, build_id: int, result: Recheck) -> None:
    """Two findings that turn out to fail in one place on one build are merged into the earlier."""
    gained = [[basis, storable(value)] for basis, value in result.fingerprints]
    finding.fingerprints = [*finding.fingerprints, *(f for f in gained if f not in finding.fingerprints)]
    failing = select(Check.finding_id).filter_by(build_id=build_id, answer="fails", is_due=False)
    for place in (found for found in gained if found[0] == "place"):
        alike = select(Finding).where(
            Finding.id.in_(failing), Finding.state.in_(OPEN), Finding.fingerprints.contains([place])
        )
        rows = session.scalars(alike.order_by(Finding.id).with_for_update(key_share=True)).all()
        for later in (row for row in rows[1:] if row.state == "new"):
            later.state, later.duplicate_of = "duplicate", rows[0].id
            _add_event(
                session, later, "state", f"marked duplicate of finding {rows[0].id}: it fails in one place"
            )
