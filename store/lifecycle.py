"""A finding's life: what people say of it, and what later builds do with its reproducer.

It is fixed only by a build later than every build that it failed on, and comes back only in a build no
earlier than the one that fixed it. So workers with different builds cannot flip it back and forth.
"""

from datetime import datetime, timedelta
from typing import Literal, get_args

from sqlalchemy import delete, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from fuzzcore import InputError
from harness.triage.recheck import Recheck
from store import fleet
from store.database import require, storable
from store.errors import NotFoundError
from store.models import Build, Check, Event, Finding, Work

FindingState = Literal["new", "confirmed", "reported", "duplicate", "ignored", "fixed"]
STATES: tuple[str, ...] = get_args(FindingState)
OPEN = ("new", "confirmed", "reported")
_RECHECK = timedelta(hours=24)
_MOST_QUEUED = 20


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


def note_hit(session: Session, finding: Finding, build_id: int) -> None:
    """Grouping by kinds can be wrong, so a hit on a fixed finding only has its reproducer run again."""
    if finding.state != "fixed":
        _record(session, finding, build_id, Recheck("fails", "a trial hit it"), is_check=False)
        finding.failing_build_id = max(finding.failing_build_id, build_id)
    elif _would_be_regression(finding, build_id):
        if finding.kinds:
            session.execute(
                update(Check).filter_by(finding_id=finding.id, build_id=build_id).values(answer="due")
            )
        else:
            record_check(session, finding, build_id, Recheck("fails", "a trial hit it"))


def _would_be_regression(finding: Finding, build_id: int) -> bool:
    return build_id >= (finding.fixed_build_id or finding.failing_build_id + 1)


def record_check(session: Session, finding: Finding, build_id: int, result: Recheck) -> None:
    """The caller has locked the finding."""
    _record(session, finding, build_id, result, is_check=True)
    build = require(session, Build, build_id)
    name = f"{build.version} (build {build.digest})"
    if result.answer == "fails":
        if finding.state == "fixed" and _would_be_regression(finding, build_id):
            finding.state, finding.is_regression, finding.fixed_build_id = "new", True, None
            _add_event(session, finding, "returned", f"it fails again in {name}")
        finding.failing_build_id = max(finding.failing_build_id, build_id)
    elif result.answer == "passes" and finding.state in OPEN and build_id > finding.failing_build_id:
        finding.state, finding.is_regression, finding.fixed_build_id = "fixed", False, build_id
        _add_event(session, finding, "fixed", f"{result.reason} in {name}")


def _record(session: Session, finding: Finding, build_id: int, result: Recheck, is_check: bool) -> None:
    values = {"answer": result.answer, "reason": storable(result.reason), "at": func.now()}
    row = insert(Check).values(finding_id=finding.id, build_id=build_id, **values)
    is_news = None if is_check else Check.answer != "fails"
    session.execute(
        row.on_conflict_do_update(
            index_elements=[Check.finding_id, Check.build_id], set_=values, where=is_news
        )
    )


def queue_rechecks(session: Session) -> None:
    """An open finding runs on each live build once a day. A fixed one runs once on each later build."""
    live = [build for status in fleet.targets(session).values() for build in status.builds]
    orphans = select(Work.id).where(Work.lease.is_(None), Work.build_id.not_in([build.id for build in live]))
    orphans = orphans.with_for_update(skip_locked=True)
    session.execute(delete(Work).where(Work.id.in_(orphans.filter_by(kind="recheck"))))
    # Triage prefers the build that failed, but a campaign must not wait for one that is gone.
    session.execute(update(Work).where(Work.id.in_(orphans.filter_by(kind="triage"))).values(build_id=None))
    for build in live:
        queued = select(Work.subject_id).filter_by(kind="recheck", build_id=build.id)
        room = _MOST_QUEUED - len(session.scalars(queued.filter_by(is_set_aside=False)).all())
        checked = select(Check.finding_id).where(Check.build_id == build.id, Check.answer != "due")
        is_open = Finding.state.in_(OPEN) & Finding.id.not_in(checked.where(Check.at > func.now() - _RECHECK))
        is_later = func.coalesce(Finding.fixed_build_id, Finding.failing_build_id + 1) <= build.id
        is_fixed = (Finding.state == "fixed") & is_later & Finding.id.not_in(checked)
        due = select(Finding.id).where(
            Finding.target == build.target, is_open | is_fixed, Finding.id.not_in(queued)
        )
        for id_ in session.scalars(due.order_by(Finding.id.desc()).limit(max(0, room))).all():
            session.add(
                Work(
                    kind="recheck",
                    target=build.target,
                    subject_id=id_,
                    build_id=build.id,
                    key=f"recheck {id_}",
                )
            )
