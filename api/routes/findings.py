from typing import Any

from fastapi import APIRouter, Response
from sqlalchemy.orm import Session

from api import downloads, queries
from api.dependencies import Db, Id, Submitter
from api.schemas import (
    BulkChange,
    CheckOut,
    DifferencesOut,
    EventOut,
    FindingChange,
    FindingDetail,
    FindingOut,
    Items,
    MergeIn,
    NoteIn,
)
from harness.bundles.differences import differences_of
from store import editing, findings, lifecycle, paging, trackers
from store.database import require
from store.models import Finding

router = APIRouter(tags=["findings"])


@router.get("/findings", response_model=Items[FindingOut])
def list_findings(db: Db, query: queries.Findings) -> Any:
    return findings.page(db, query.filter(db), query.limit, query.cursor, query.sort, query.grouped)


@router.get("/findings.csv", **downloads.documented("csv"))
def export_findings(db: Db, query: queries.Findings) -> Response:
    """All that match, whatever `limit` is."""
    return downloads.table_of(db, query)


@router.get("/findings.zip", **downloads.documented("zip"))
def get_bundles(db: Db, query: queries.Findings) -> Response:
    """The bundles of all that match, each in a folder."""
    return downloads.archive_of(db, query)


@router.patch("/findings", response_model=Items[FindingOut])
def change_findings(body: BulkChange, token: Submitter, db: Db) -> Any:
    """All are changed, or none is."""
    chosen = editing.as_read(db, body.ids, body.versions)
    fields = body.model_dump(exclude={"ids", "versions"})
    return paging.Page([editing.change(db, finding.id, token.name, **fields) for finding in chosen], None)


@router.post("/findings/merge")
def merge_findings(body: MergeIn, token: Submitter, db: Db) -> FindingDetail:
    """Gives the one that is kept. The others become its duplicates. 409 if it would hide an open one."""
    return _detail(db, editing.merge(db, body.ids, token.name, body.into, body.versions))


@router.post("/findings/{id}/unmerge")
def unmerge_finding(id: Id, token: Submitter, db: Db) -> FindingDetail:
    """A duplicate gets back its state, its own duplicates and its link."""
    return _detail(db, editing.unmerge(db, id, token.name))


def _detail(db: Session, finding: Finding) -> FindingDetail:
    detail = FindingDetail.model_validate(finding)
    detail.events = [EventOut.model_validate(event) for event in lifecycle.events(db, finding.id)]
    detail.builds = [CheckOut.model_validate(check) for check in lifecycle.checks(db, finding.id)]
    detail.duplicates = [other.id for other in findings.duplicates(db, finding.id)]
    if new_issue := trackers.new_issue(db, finding):
        detail.new_issue_url, detail.new_issue_needs_attachment = new_issue
    return detail


@router.get("/findings/{id}")
def get_finding(id: Id, db: Db) -> FindingDetail:
    return _detail(db, require(db, Finding, id))


@router.get("/findings/{id}/bundle", **downloads.documented("zip"))
def get_bundle(id: Id, db: Db) -> Response:
    return downloads.of_finding(db, id)


@router.get("/findings/{id}/differences", response_model=DifferencesOut)
def get_differences(id: Id, db: Db) -> Any:
    """The first pixels or elements of a wrong result, with both values."""
    return differences_of(findings.reproducer(db, id))


@router.patch("/findings/{id}")
def change_finding(id: Id, body: FindingChange, token: Submitter, db: Db) -> FindingDetail:
    return _detail(db, editing.change(db, id, token.name, **body.model_dump()))


@router.post("/findings/{id}/notes", status_code=201, response_model=EventOut)
def add_note(id: Id, body: NoteIn, token: Submitter, db: Db) -> Any:
    return editing.add_note(db, id, token.name, body.text)
