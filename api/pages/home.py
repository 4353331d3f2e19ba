from fastapi import APIRouter, Request, Response

from api.dependencies import Db, PublicUrl, SignedForm, Viewer
from api.queries import Moment, TroubleKey
from api.rendering import render, see
from store import campaigns, counts, findings, overview
from store.database import now

router = APIRouter()
_SHOWN = 15


@router.get("/")
def home(request: Request, token: Viewer, public_url: PublicUrl, db: Db) -> Response:
    since = overview.look(db, token.id)
    recent = campaigns.since(db, since, _SHOWN)
    filters = {"new": findings.Filter(state="open", since=since), "fixed": findings.Filter(fixed_since=since)}
    return render(
        request,
        "home.html",
        since=since,
        is_first=since == overview.NEVER,
        looked_at=now(db),
        news={
            name: findings.page(db, wanted, _SHOWN, None, grouped=True).items
            for name, wanted in filters.items()
        },
        totals={name: findings.totals(db, wanted) for name, wanted in filters.items()},
        troubles=overview.troubles(db, token.id, since, public_url),
        campaigns=recent,
        found_in=counts.findings_in(db, [campaign.id for campaign in recent]),
    )


@router.post("/seen")
def mark_seen(
    request: Request,
    token: Viewer,
    form: SignedForm,
    db: Db,
    until: Moment | None = None,
    trouble: TroubleKey = None,
) -> Response:
    if trouble:
        overview.dismiss(db, token.id, trouble)
    else:
        overview.mark_seen(db, token.id, until)
    return see(request, "/")
