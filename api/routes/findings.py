from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from sqlalchemy.orm import Session

from api import downloads
from api.dependencies import Cursor, Db, Id, Limit, Submitter
from api.schemas import CheckOut, EventOut, FindingChange, FindingDetail, FindingOut, Items, NoteIn, Text
from store import findings, lifecycle
from store.database import require
from store.models import Campaign, Finding

router = APIRouter(tags=["findings"])


@router.get("/findings")
def list_findings(
    db: Db,
    campaign: Annotated[int | None, Query(ge=1, lt=2**63)] = None,
    target: Text | None = None,
    kind: Text | None = None,
    status: Text | None = None,
    state: Annotated[Text | None, Query(description="A state, or `open`.")] = None,
    q: Annotated[
        Text | None, Query(description="Words in the signature, shader, steps, link or notes.")
    ] = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Items[FindingOut]:
    if campaign:
        require(db, Campaign, campaign)
    found = Items[FindingOut].model_validate(
        findings.page(db, findings.Filter(campaign, target, kind, status, state, q), limit, cursor)
    )
    first = findings.first_campaigns(db, [finding.id for finding in found.items])
    for finding in found.items:
        finding.first_campaign_id = first.get(finding.id)
    return found


def _detail(db: Session, finding: Finding) -> FindingDetail:
    detail = FindingDetail.model_validate(finding)
    detail.first_campaign_id = findings.first_campaigns(db, [finding.id]).get(finding.id)
    detail.events = [EventOut.model_validate(event) for event in lifecycle.events(db, finding.id)]
    detail.builds = [CheckOut.model_validate(check) for check in lifecycle.checks(db, finding.id)]
    return detail


@router.get("/findings/{id}")
def get_finding(id: Id, db: Db) -> FindingDetail:
    return _detail(db, require(db, Finding, id))


@router.get("/findings/{id}/bundle", **downloads.documented("zip"))
def get_bundle(id: Id, db: Db) -> Response:
    return downloads.of_finding(db, id)


@router.patch("/findings/{id}")
def change_finding(id: Id, body: FindingChange, token: Submitter, db: Db) -> FindingDetail:
    return _detail(db, lifecycle.change(db, id, token.name, body.state, body.tracker_url, body.duplicate_of))


@router.post("/findings/{id}/notes", status_code=201, response_model=EventOut)
def add_note(id: Id, body: NoteIn, token: Submitter, db: Db) -> Any:
    return lifecycle.add_note(db, id, token.name, body.text)
