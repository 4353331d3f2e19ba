from typing import Any

from fastapi import APIRouter

from api.dependencies import SUBMITTER, Cursor, Db, Id, Limit
from api.schemas import CampaignDetail, CampaignIn, CampaignOut, CloneIn, Items, Text
from store import campaigns, counts
from store.database import require
from store.models import Campaign

router = APIRouter(tags=["campaigns"])


@router.post("/campaigns", status_code=201, response_model=CampaignOut, dependencies=SUBMITTER)
def start_campaign(body: CampaignIn, db: Db) -> Any:
    """Give either `trials` or `seconds`. A corpus that is still importing is waited for."""
    return campaigns.create(db, body.request())


@router.get("/campaigns", response_model=Items[CampaignOut])
def list_campaigns(db: Db, state: Text | None = None, limit: Limit = 100, cursor: Cursor = None) -> Any:
    return campaigns.page(db, limit, cursor, state)


@router.get("/campaigns/{id}")
def get_campaign(id: Id, db: Db) -> CampaignDetail:
    campaign, outcomes = require(db, Campaign, id), counts.by_target(db, id)
    detail = CampaignDetail.model_validate(campaign)
    detail.outcomes = {target: dict(found) for target, found in outcomes.items()}
    detail.fuzzer_faults = sum(found["fuzzer_fault"] for found in outcomes.values())
    detail.findings, detail.warnings = counts.findings_in(db, [id])[id], campaigns.warnings(db, campaign)
    detail.problems = campaigns.problems(db, campaign)
    return detail


@router.post("/campaigns/{id}/pause", response_model=CampaignOut, dependencies=SUBMITTER)
def pause_campaign(id: Id, db: Db) -> Any:
    return campaigns.pause(db, id)


@router.post("/campaigns/{id}/resume", response_model=CampaignOut, dependencies=SUBMITTER)
def resume_campaign(id: Id, db: Db) -> Any:
    return campaigns.resume(db, id)


@router.post("/campaigns/{id}/cancel", response_model=CampaignOut, dependencies=SUBMITTER)
def cancel_campaign(id: Id, db: Db) -> Any:
    return campaigns.cancel(db, id)


@router.post("/campaigns/{id}/retry", response_model=CampaignOut, dependencies=SUBMITTER)
def retry_campaign(id: Id, db: Db) -> Any:
    """Tries its set-aside work again. A campaign that had finished or failed runs until that is done."""
    return campaigns.retry(db, id)


@router.post("/campaigns/{id}/clone", status_code=201, response_model=CampaignOut, dependencies=SUBMITTER)
def clone_campaign(id: Id, db: Db, body: CloneIn | None = None) -> Any:
    """With a fresh seed, unless one is given."""
    return campaigns.clone(db, id, body.seed if body else None)
