"""What people do to findings."""

from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from fuzzcore import InputError
from store.database import require
from store.errors import ConflictError, NotFoundError
from store.lifecycle import OPEN, add_event, forget_checks
from store.models import Event, Finding


def change(
    session: Session,
    finding_id: int,
    author: str,
    state: str | None = None,
    tracker_url: str | None = None,
    duplicate_of: int | None = None,
    version: str | None = None,
) -> Finding:
    """With no state, a new link or an original implies one. `version` is the one that was read."""
    finding = require(session, Finding, finding_id, lock=True)
    before = (finding.state, finding.tracker_url, finding.duplicate_of)
    if version not in (None, finding.version):
        link = f", with the link {finding.tracker_url}" if finding.tracker_url else ""
        raise ConflictError(f"it has been changed since you read it: it is now {finding.state}{link}")
    if tracker_url is not None:
        finding.tracker_url = tracker_url
    if state or duplicate_of:
        finding.state = state or "duplicate"
    elif tracker_url and tracker_url != before[1] and finding.state in OPEN:
        finding.state = "reported"
    if finding.state == "reported" and not finding.tracker_url:
        raise InputError(f"finding {finding.id} needs a link to be marked reported", place="tracker_url")
    detail = f" at {finding.tracker_url}" if finding.state == "reported" else ""
    if finding.state == "duplicate":
        finding.duplicate_of = _first_of(session, finding, duplicate_of or finding.duplicate_of)
        detail = f" of finding {finding.duplicate_of}"
        for own in session.scalars(select(Finding).filter_by(duplicate_of=finding.id)).all():
            own.duplicate_of = finding.duplicate_of
    else:
        finding.duplicate_of = None
    if finding.state != before[0]:
        finding.fixed_build_id = None
        finding.is_regression &= finding.state in OPEN
        forget_checks(session, finding)
    if before != (finding.state, finding.tracker_url, finding.duplicate_of):
        kind = "fixed" if finding.state == "fixed" != before[0] else "state"
        add_event(session, finding, kind, f"marked {finding.state}{detail}", author)
    return finding


def merge(session: Session, ids: Collection[int], author: str, into: int | None = None) -> Finding:
    """The others become duplicates of `into`, which is by default the earliest that is no duplicate."""
    if len({*ids, into} - {None}) < 2:
        raise InputError("merging takes two findings or more", place="ids")
    chosen = [require(session, Finding, id_, lock=True) for id_ in sorted(set(ids))]
    kept = require(session, Finding, into) if into else min(chosen, key=lambda f: bool(f.duplicate_of))
    while kept.duplicate_of:
        kept = require(session, Finding, kept.duplicate_of)
    for finding in chosen:
        if finding is not kept:
            change(session, finding.id, author, duplicate_of=kept.id)
    return kept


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
    return add_event(session, require(session, Finding, finding_id), "note", text, author)
