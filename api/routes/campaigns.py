from typing import Any

from fastapi import APIRouter

from api import queries
from api.dependencies import SUBMITTER, Db, Id
from api.schemas import (
    CampaignDetail,
    CampaignIn,
    CampaignOut,
    CloneIn,
    ExercisedOut,
    Items,
    OutlookOut,
    SurveyOut,
)
from store import campaigns, clocks, counts, outlook, removal, surveys
from store.database import now, require
from store.models import Campaign

router = APIRouter(tags=["campaigns"])


@router.post("/campaigns", status_code=201, response_model=CampaignOut, dependencies=SUBMITTER)
def start_campaign(body: CampaignIn, db: Db) -> Any:
    """Give either `trials` or `seconds`. A corpus that is still importing is waited for."""
    return campaigns.create(db, body.request())


@router.get("/campaigns", response_model=Items[CampaignOut])
def list_campaigns(db: Db, query: queries.Campaigns) -> Any:
    return campaigns.page(db, query.filter(db), query.limit, query.cursor)


@router.delete("/campaigns/{id}", status_code=204, dependencies=SUBMITTER)
def remove_campaign(id: Id, db: Db) -> None:
    """With its trials. The answer is 409 until all its work has ended. Findings stay."""
    removal.remove_campaign(db, id)


@router.get("/campaigns/{id}")
def get_campaign(id: Id, db: Db) -> CampaignDetail:
    campaign, outcomes = require(db, Campaign, id), counts.by_target(db, id)
    detail = CampaignDetail.model_validate(campaign)
    detail.outcomes = {target: dict(found) for target, found in outcomes.items()}
    exercised = counts.exercised(db, campaign)
    detail.exercised = {target: ExercisedOut(**found.to_json()) for target, found in exercised.items()}
    detail.outlook = {
        t: OutlookOut.model_validate(own) for t, own in outlook.of_campaign(db, campaign).items()
    }
    for target, _, survey in surveys.of_campaign(db, id):
        detail.surveys.setdefault(target, []).append(SurveyOut.model_validate(survey))
    detail.fuzzer_faults = sum(found["fuzzer_fault"] for found in outcomes.values())
    detail.findings, detail.warnings = counts.findings_in(db, [id])[id], campaigns.warnings(db, campaign)
    detail.problems, detail.pending = campaigns.problems(db, campaign), campaigns.pending(db, campaign)
    detail.progress, _, detail.trials_per_second, _ = clocks.progress(campaign, now(db))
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
