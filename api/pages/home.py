from datetime import timedelta

from fastapi import APIRouter, Request, Response

from api.dependencies import SUBMITTER, Db, SignedForm
from api.rendering import render, see
from api.schemas import Name
from store import campaigns, counts, fleet, lifecycle, qualifications
from store.database import now

router = APIRouter()
_SHOWN = 15


@router.get("/")
def home(request: Request, db: Db) -> Response:
    since = now(db) - timedelta(hours=24)
    recent = campaigns.since(db, since, _SHOWN)
    return render(
        request,
        "home.html",
        news={kind: lifecycle.news(db, kind, since, _SHOWN) for kind in ("found", "returned", "fixed")},
        campaigns=recent,
        found_in=counts.findings_in(db, [campaign.id for campaign in recent]),
        targets=fleet.targets(db),
    )


@router.get("/workers")
def workers(request: Request, db: Db) -> Response:
    return render(request, "workers.html", workers=fleet.roster(db), targets=fleet.targets(db))


@router.post("/targets/{name}/requalify", dependencies=SUBMITTER)
def requalify(name: Name, form: SignedForm, db: Db) -> Response:
    qualifications.clear(db, name)
    return see("/workers")
