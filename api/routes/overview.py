from fastapi import APIRouter

from api.dependencies import Db, PublicUrl, Viewer
from api.queries import TroubleKey
from api.schemas import OverviewOut, TroubleOut
from store import findings, overview
from store.database import now

router = APIRouter(tags=["overview"])


@router.get("/overview")
def get_overview(token: Viewer, public_url: PublicUrl, db: Db) -> OverviewOut:
    """What the home page would show this token's holder. Reading it does not count as having looked."""
    since = overview.news_since(token, now(db))
    return OverviewOut(
        since=since,
        new=findings.totals(db, findings.Filter(state="open", since=since)).findings,
        fixed=findings.totals(db, findings.Filter(fixed_since=since)).findings,
        troubles=[
            TroubleOut.model_validate(trouble)
            for trouble in overview.troubles(db, token.id, since, public_url)
        ],
    )


@router.post("/overview/seen", status_code=204)
def mark_seen(token: Viewer, db: Db, trouble: TroubleKey = None) -> None:
    if trouble:
        overview.dismiss(db, token.id, trouble)
    else:
        overview.mark_seen(db, token.id, now(db))
