from datetime import datetime
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from api import downloads
from api.dependencies import SUBMITTER, Cursor, Db, Id, SignedForm
from api.pages.forms import REFUSALS, campaign_choices, campaign_in, refusal
from api.rendering import render, see
from api.schemas import Text
from store import campaigns, counts, findings, trials
from store.database import now, require
from store.models import Campaign

router = APIRouter()
_OUTCOMES = (
    "ok",
    "crash",
    "hang",
    "wrong_result",
    "invalid_output",
    "rejected",
    "flaky",
    "inconclusive",
    "skipped",
    "fuzzer_fault",
)


@router.get("/campaigns")
def campaign_list(request: Request, db: Db, cursor: Cursor = None) -> Response:
    page = campaigns.page(db, 50, cursor)
    return render(
        request, "campaigns.html", page=page, found_in=counts.findings_in(db, [c.id for c in page.items])
    )


@router.get("/campaigns/new", dependencies=SUBMITTER)
def campaign_form(request: Request, db: Db) -> Response:
    return render(request, "campaign_form.html", given=request.query_params, **campaign_choices(db))


@router.post("/campaigns", dependencies=SUBMITTER)
def start(request: Request, form: SignedForm, db: Db) -> Response:
    try:
        return see(f"/campaigns/{campaigns.create(db, campaign_in(form).request()).id}")
    except REFUSALS as error:
        return render(request, "campaign_form.html", 422, **campaign_choices(db), **refusal(db, error, form))


@router.post("/campaigns/{id}/{action}", dependencies=SUBMITTER)
def steer(
    id: Id, action: Literal["pause", "resume", "cancel", "retry", "clone"], form: SignedForm, db: Db
) -> Response:
    return see(f"/campaigns/{getattr(campaigns, action)(db, id).id}")


@router.get("/campaigns/{id}")
def campaign_page(request: Request, id: Id, db: Db) -> Response:
    campaign, moment, by_target = require(db, Campaign, id), now(db), counts.by_target(db, id)
    return render(
        request,
        "campaign.html",
        campaign=campaign,
        warnings=campaigns.warnings(db, campaign),
        problems=campaigns.problems(db, campaign),
        can_retry=campaigns.can_retry(db, campaign),
        outcomes=[outcome for outcome in _OUTCOMES if any(found[outcome] for found in by_target.values())],
        by_target=by_target,
        by_shader=counts.by_shader(db, id),
        kinds=counts.by_kind(db, id).most_common(),
        findings=findings.page(db, findings.Filter(campaign=id), 25, None),
        finding_count=counts.findings_in(db, [id])[id],
        **_progress(db, campaign, moment),
    )


def _progress(db: Session, campaign: Campaign, moment: datetime) -> dict[str, Any]:
    points = counts.timeline(db, campaign, moment)
    recent = (
        [rate for _, rate, _ in points[1:] if rate]
        if campaign.is_over
        else [rate for _, rate, _ in points[1:][-7:-1]]
    )
    rate = sum(recent) / len(recent) if recent else points[-1][1] if points else 0
    left: float | None = None
    if campaign.trials:
        total = campaign.trials * len(campaign.lanes)
        done, left = campaign.trials_done / total, (total - campaign.trials_done) / rate if rate else None
    elif campaign.ends_at and campaign.seconds:
        left = max(
            0, (campaign.ends_at - (campaign.finished_at or campaign.paused_at or moment)).total_seconds()
        )
        done = 1 - left / campaign.seconds
    else:
        done = 0
    return {"points": list(zip(*points, strict=True)), "rate": rate, "done": done, "left": left}


@router.get("/campaigns/{id}/trials")
def trial_list(
    request: Request, id: Id, db: Db, outcome: Text | None = None, cursor: Cursor = None
) -> Response:
    page = trials.page(db, id, 100, cursor, outcome)
    return render(
        request,
        "trials.html",
        campaign=require(db, Campaign, id),
        page=page,
        outcome=outcome,
        outcomes=_OUTCOMES,
    )


@router.get("/trials/{id}/{what}")
def trial_file(id: Id, what: Literal["log", "variant", "original", "input"], db: Db) -> Response:
    return downloads.of_trial(db, id, what)
