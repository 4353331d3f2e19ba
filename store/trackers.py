"""Where each target's bugs are reported."""

from urllib.parse import quote, urlencode

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from store import findings, fleet
from store.models import Finding, Tracker

#: The path of the form for a new issue, and its fields for the title and the text.
_FORMS = {
    "github": ("/issues/new", "title", "body"),
    "gitlab": ("/-/issues/new", "issue[title]", "issue[description]"),
}
#: Trackers refuse an address of about 8,000 characters.
_MOST_QUOTED = 5000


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


def new_issue_url(session: Session, finding: Finding) -> str:
    """It has as many of the report's sections as fit. Empty if the target has no tracker."""
    tracker = session.get(Tracker, finding.target)
    if tracker is None:
        return ""
    sections = findings.bundle(session, finding).read("report.md").decode().split("\n## ")
    while len(sections) > 1 and len(quote("\n## ".join(sections), safe="")) > _MOST_QUOTED:
        sections.pop()
    path, title, body = _FORMS[tracker.kind]
    fields = {
        title: f"{finding.target}: {finding.signature}"[:200],
        body: "\n## ".join(sections)[:_MOST_QUOTED],
    }
    return f"{tracker.url}{path}?{urlencode(fields)}"
