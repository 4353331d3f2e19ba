"""Where each target's bugs are reported."""

from typing import NamedTuple
from urllib.parse import urlencode

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from harness.bundles.issue import issue_body, issue_title, needs_attachment
from harness.triage.case import Case
from store import findings, fleet
from store.models import Finding, Tracker

#: The path of the form for a new issue, and its fields for the title and the text.
_FORMS = {
    "github": ("/issues/new", "title", "body"),
    "gitlab": ("/-/issues/new", "issue[title]", "issue[description]"),
}
#: Trackers refuse an address of about 8,000 characters.
_LONGEST_ADDRESS = 7500


class NewIssue(NamedTuple):
    """The tracker's form, filled in."""

    url: str
    needs_attachment: bool


def put(session: Session, target: str, kind: str, url: str) -> Tracker:
    """`url` is the project's, or that of its list of issues."""
    fleet.check_target(session, target)
    project = url.partition("#")[0].partition("?")[0].rstrip("/")
    for tail in ("/new", "/issues", "/-", ".git"):
        project = project.removesuffix(tail)
    return session.merge(Tracker(target=target, kind=kind, url=project))


def remove(session: Session, target: str) -> None:
    session.execute(delete(Tracker).filter_by(target=target))


def every(session: Session) -> list[Tracker]:
    return list(session.scalars(select(Tracker).order_by(Tracker.target)))


def new_issue(
    session: Session, finding: Finding, loaded: tuple[Case, dict[str, bytes]] | None = None
) -> NewIssue | None:
    """With as much of the issue's text as an address can hold. None if the target has no tracker.

    `loaded` has the finding's reproducer and its bundle, if the caller has read them already.
    """
    tracker = session.get(Tracker, finding.target)
    if tracker is None:
        return None
    case, files = loaded or (
        findings.reproducer(session, finding.id),
        findings.bundle_files(session, finding),
    )
    path, title, body = _FORMS[tracker.kind]
    start = f"{tracker.url}{path}?{urlencode({title: issue_title(case)[:200]})}&"
    text = issue_body(case, files, lambda text: len(start + urlencode({body: text})) <= _LONGEST_ADDRESS)
    return NewIssue(start + urlencode({body: text}), needs_attachment(text))
