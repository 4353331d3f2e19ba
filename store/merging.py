"""Makes a finding a duplicate of another, in a way that hides no open bug and can be undone."""

from dataclasses import asdict, dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session

from fuzzcore import InputError
from store.database import require
from store.errors import ConflictError, NotFoundError
from store.lifecycle import OPEN, add_event
from store.models import Finding


@dataclass
class Before:
    """What a merge changed. It is stored, so add fields with a default."""

    state: str = "new"
    is_regression: bool = False
    fixed_build_id: int | None = None
    #: Its own duplicates, which went along with it.
    duplicates: list[int] = field(default_factory=list)
    #: If it gave its tracker link to the finding that stayed: that one's id and state, and the link.
    lent: tuple[int, str, str] | None = None


def original_of(session: Session, finding_id: int) -> Finding:
    """The finding at the end of its chain of duplicates, locked."""
    try:
        found = require(session, Finding, finding_id, lock=True)
    except NotFoundError as error:
        raise InputError(str(error), place="duplicate_of") from None
    return original_of(session, found.duplicate_of) if found.duplicate_of else found


def join(session: Session, finding: Finding, other_id: int, author: str) -> None:
    """The caller has locked the finding, which is no duplicate."""
    kept = original_of(session, other_id)
    if kept is finding:
        raise InputError("a finding cannot be a duplicate of itself", place="duplicate_of")
    if kept.state == "ignored" and finding.state in OPEN:
        raise ConflictError(
            f"finding {kept.id} is ignored, and would hide finding {finding.id}, which is open: "
            "keep an open one, or mark that one ignored first"
        )
    own = _duplicates(session, finding)
    before = Before(finding.state, finding.is_regression, finding.fixed_build_id, [each.id for each in own])
    for each in (finding, *own):
        each.state, each.duplicate_of = "duplicate", kept.id
    finding.before_merge = asdict(before)
    _lend_link(session, finding, kept, author)


def separate(session: Session, finding: Finding, author: str) -> None:
    """Undoes `join`, but not what has been done to the other findings since."""
    before = Before(**finding.before_merge or {"state": "reported"})
    for each in _duplicates(session, require(session, Finding, finding.duplicate_of or 0)):
        if each.id in before.duplicates:
            each.duplicate_of = finding.id
    finding.state = "new" if before.state == "reported" and not finding.tracker_url else before.state
    finding.is_regression, finding.fixed_build_id = before.is_regression, before.fixed_build_id
    finding.duplicate_of = finding.before_merge = None
    if before.lent:
        _take_link_back(session, finding, *before.lent, author)


def _duplicates(session: Session, finding: Finding) -> list[Finding]:
    query = select(Finding).filter_by(duplicate_of=finding.id).order_by(Finding.id)
    return list(session.scalars(query.with_for_update(key_share=True)))


def _lend_link(session: Session, duplicate: Finding, kept: Finding, author: str) -> None:
    """A closed finding's link leads to a closed issue, so it does not make another bug a reported one."""
    before = Before(**duplicate.before_merge or {})
    if duplicate.tracker_url and before.state in OPEN and not kept.tracker_url:
        before.lent = (kept.id, kept.state, duplicate.tracker_url)
        duplicate.before_merge, kept.tracker_url = asdict(before), duplicate.tracker_url
        kept.state = "reported" if kept.state in OPEN else kept.state
        add_event(
            session, kept, "state", f"took the link of finding {duplicate.id}: {kept.tracker_url}", author
        )


def _take_link_back(
    session: Session, finding: Finding, kept_id: int, state: str, link: str, author: str
) -> None:
    kept = require(session, Finding, kept_id, lock=True)
    if kept.tracker_url == link:
        kept.tracker_url, kept.state = "", state if kept.state == "reported" else kept.state
        add_event(session, kept, "state", f"gave its link back to finding {finding.id}", author)
        for other in _duplicates(session, kept):
            _lend_link(session, other, kept, author)
