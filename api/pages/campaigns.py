import functools
from dataclasses import replace
from typing import Annotated, Any, Literal, get_args

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy.orm import Session

from api import downloads, queries
from api.dependencies import SUBMITTER, Db, Id, SignedForm
from api.pages import campaign_form
from api.pages.forms import attempt, filled
from api.rendering import render, see
from api.schemas import CampaignState, Key
from store import campaigns, clocks, counts, findings, fleet, outlook, removal, surveys, trials
from store.database import now, require
from store.models import Campaign

router = APIRouter()
_OUTCOMES = get_args(queries.Outcome)


@router.get("/campaigns")
def campaign_list(request: Request, db: Db, query: queries.Campaigns) -> Response:
    page = campaigns.page(db, query.filter(db), 50, query.cursor)
    return render(
        request,
        "campaigns.html",
        page=page,
        found_in=counts.findings_in(db, [campaign.id for campaign in page.items]),
        query=query,
        states=get_args(CampaignState),
        targets=list(fleet.targets(db)),
    )


def _form(request: Request, db: Session, status: int = 200, **more: Any) -> Response:
    return render(request, "campaign_form.html", status, **campaign_form.choices(db), **more)


@router.get("/campaigns/new", dependencies=SUBMITTER)
def new_campaign(request: Request, db: Db, clone: Annotated[Key | None, Query()] = None) -> Response:
    if clone is None:
        return _form(request, db, given=request.query_params)
    return _form(
        request, db, given=campaign_form.filled_from(db, campaigns.request_of(require(db, Campaign, clone)))
    )


@router.post("/campaigns", dependencies=SUBMITTER)
def start(request: Request, form: SignedForm, db: Db) -> Response:
    def act() -> Response:
        wanted = campaign_form.campaign_in(db, form, **filled(form, "name"))
        return see(request, f"/campaigns/{campaigns.create(db, wanted.request()).id}")

    return attempt(db, form, act, functools.partial(_form, request, db))


@router.post("/campaigns/{id}/{action}", dependencies=SUBMITTER)
def steer(
    request: Request,
    id: Id,
    action: Literal["pause", "resume", "cancel", "retry", "remove"],
    form: SignedForm,
    db: Db,
) -> Response:
    def act() -> Response:
        if action == "remove":
            removal.remove_campaign(db, id)
            return see(request, "/campaigns")
        return see(request, f"/campaigns/{getattr(campaigns, action)(db, id).id}")

    return attempt(db, form, act, functools.partial(_page, request, db, id))


def _lacks_worker(db: Session, campaign: Campaign) -> bool:
    live = {name for name, status in fleet.targets(db).items() if status.workers}
    return not live.issuperset(campaign.targets)


def _page(request: Request, db: Session, id_: int, status: int = 200, **more: Any) -> Response:
    campaign, moment = require(db, Campaign, id_), now(db)
    # Before the findings, so that triage that ends in between leaves the page live.
    pending, by_target = campaigns.pending(db, campaign), counts.by_target(db, id_)
    unknown = findings.Filter(campaign=id_, in_baseline=False)
    lists = {novelty: replace(unknown, novelty=novelty) for novelty in get_args(findings.Novelty)}
    lists["baseline"] = replace(unknown, in_baseline=True)
    exercised, start = (
        counts.exercised(db, campaign),
        (campaign.started_at or campaign.created_at).timestamp(),
    )
    return render(
        request,
        "campaign.html",
        status,
        campaign=campaign,
        pending=pending,
        warnings=campaigns.warnings(db, campaign),
        problems=[] if pending else campaigns.problems(db, campaign, with_pending=False),
        can_retry=campaigns.can_retry(db, campaign),
        outcomes=[outcome for outcome in _OUTCOMES if any(found[outcome] for found in by_target.values())],
        by_target=by_target,
        by_shader=counts.by_shader(db, id_),
        kinds=counts.by_kind(db, id_).most_common(),
        exercised=exercised,
        curves={
            target: [[start + seconds for seconds, _ in own.edges], [count for _, count in own.edges]]
            for target, own in exercised.items()
            if own.edges
        },
        surveys=surveys.of_campaign(db, id_),
        found={name: findings.page(db, each, 25, None, "-hits", True).items for name, each in lists.items()},
        totals={name: findings.totals(db, each) for name, each in lists.items()},
        outlook=outlook.of_campaign(db, campaign),
        failing=findings.of_originals(db, campaign_id=id_),
        lacks_worker=not campaign.is_over and _lacks_worker(db, campaign),
        progress=clocks.progress(campaign, moment),
        points=list(zip(*counts.timeline(db, campaign, moment), strict=True)),
        **more,
    )


@router.get("/campaigns/{id}")
def campaign_page(request: Request, id: Id, db: Db) -> Response:
    return _page(request, db, id)


@router.get("/campaigns/{id}/trials")
def trial_list(request: Request, id: Id, db: Db, query: queries.Trials) -> Response:
    return render(
        request,
        "trials.html",
        campaign=require(db, Campaign, id),
        page=trials.page(db, id, 100, query.cursor, query.outcome),
        outcome=query.outcome,
        outcomes=_OUTCOMES,
    )


@router.get("/trials/{id}/{what}")
def trial_file(id: Id, what: Literal["log", "variant", "original", "input"], db: Db) -> Response:
    return downloads.of_trial(db, id, what)
