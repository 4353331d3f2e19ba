"""What people do to findings."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from fuzzcore import InputError
from store import merging
from store.database import require
from store.errors import ConflictError, StaleError
from store.lifecycle import OPEN, add_event, forget_checks
from store.models import Event, Finding, version_of

_MOST_NAMED = 5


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
        raise StaleError(f"it has been changed since you read it: it is now {_standing(finding)}")
    if tracker_url is not None:
        finding.tracker_url = tracker_url
    state = state or ("duplicate" if duplicate_of else None)
    if state == "duplicate":
        _make_duplicate(session, finding, duplicate_of or finding.duplicate_of, author)
    elif state:
        if finding.duplicate_of:
            merging.separate(session, finding, author)
        finding.state = state
    elif tracker_url and tracker_url != before[1] and finding.state in OPEN:
        finding.state = "reported"
    if finding.state == "reported" and not finding.tracker_url:
        raise InputError(f"finding {finding.id} needs a link to be marked reported", place="tracker_url")
    if finding.state != before[0]:
        finding.fixed_build_id = None
        finding.is_regression &= finding.state in OPEN
        forget_checks(session, finding)
    if before != (finding.state, finding.tracker_url, finding.duplicate_of):
        kind = "fixed" if finding.state == "fixed" != before[0] else "state"
        detail = {
            "reported": f" at {finding.tracker_url}",
            "duplicate": f" of finding {finding.duplicate_of}",
        }
        add_event(session, finding, kind, f"marked {finding.state}{detail.get(finding.state, '')}", author)
    return finding


def _make_duplicate(session: Session, finding: Finding, other_id: int | None, author: str) -> None:
    if other_id is None:
        raise InputError("a duplicate needs the finding that it is a duplicate of", place="duplicate_of")
    if other_id != finding.duplicate_of:
        if finding.duplicate_of:
            merging.separate(session, finding, author)
        merging.join(session, finding, other_id, author)


def _standing(finding: Finding) -> str:
    original = f" of finding {finding.duplicate_of}" if finding.duplicate_of else ""
    return (
        finding.state + original + (f", with the link {finding.tracker_url}" if finding.tracker_url else "")
    )


def versions(session: Session, ids: Collection[int]) -> dict[int, str]:
    edited = select(Finding.id, Finding.state, Finding.tracker_url, Finding.duplicate_of)
    return {id_: version_of(*rest) for id_, *rest in session.execute(edited.where(Finding.id.in_(ids)))}


def as_read(session: Session, ids: Collection[int], read: Mapping[int, str]) -> list[Finding]:
    """Locks them, in order of id. `read` has the versions that were read, of any of them."""
    found = [require(session, Finding, id_, lock=True) for id_ in sorted(set(ids))]
    if stale := [each for each in found if read.get(each.id, each.version) != each.version]:
        named = [f"finding {each.id} is now {_standing(each)}" for each in stale[:_MOST_NAMED]]
        named += [f"and {len(stale) - _MOST_NAMED} more"] * (len(stale) > _MOST_NAMED)
        raise StaleError(f"nothing was done, since some have changed since you read them: {'; '.join(named)}")
    return found


def best_to_keep(chosen: Sequence[Finding]) -> Finding:
    """The earliest that is open, or else the earliest that is no duplicate."""
    return min(chosen, key=lambda each: (each.state not in OPEN, bool(each.duplicate_of), each.id))


def merge(
    session: Session, ids: Collection[int], author: str, into: int | None = None, read: Mapping[int, str] = {}
) -> Finding:
    """The others become duplicates of `into`, which is by default the best to keep."""
    named = {*ids, into} if into else set(ids)
    if len(named) < 2:
        raise InputError("merging takes two findings or more", place="ids")
    chosen = as_read(session, named, read)
    first = require(session, Finding, into) if into else best_to_keep(chosen)
    if first.duplicate_of in named and into:
        unmerge(session, first.id, author)  # The two change places.
    kept = merging.original_of(session, first.id)
    for finding in chosen:
        if finding is not kept and finding.duplicate_of not in named:
            change(session, finding.id, author, duplicate_of=kept.id)
    return kept


def unmerge(session: Session, finding_id: int, author: str) -> Finding:
    finding = require(session, Finding, finding_id, lock=True)
    if not (other := finding.duplicate_of):
        raise ConflictError(f"finding {finding_id} is not a duplicate")
    merging.separate(session, finding, author)
    forget_checks(session, finding)
    text = f"undid its merge into finding {other}: it is {finding.state} again"
    add_event(session, finding, "state", text, author)
    return finding


def add_note(session: Session, finding_id: int, author: str, text: str) -> Event:
    return add_event(session, require(session, Finding, finding_id), "note", text, author)
