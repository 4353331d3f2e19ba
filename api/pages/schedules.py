from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from api.dependencies import SUBMITTER, Cursor, Db, Id, SignedForm
from api.pages.forms import REFUSALS, campaign_choices, campaign_in, filled, refusal
from api.rendering import render, see
from api.schemas import ScheduleIn
from store import schedules

router = APIRouter()


def _list(request: Request, db: Session, cursor: str | None, status: int = 200, **more: Any) -> Response:
    values = {"given": request.query_params} | campaign_choices(db) | more
    return render(request, "schedules.html", status, page=schedules.page(db, 50, cursor), **values)


@router.get("/schedules")
def schedule_list(request: Request, db: Db, cursor: Cursor = None) -> Response:
    return _list(request, db, cursor)


@router.post("/schedules", dependencies=SUBMITTER)
def create(request: Request, form: SignedForm, db: Db) -> Response:
    try:
        wanted = ScheduleIn.model_validate(
            filled(form, "name", "cron", "timezone") | {"campaign": campaign_in(form)}
        )
        schedules.create(db, wanted.name, wanted.cron, wanted.timezone, wanted.campaign.request())
    except REFUSALS as error:
        return _list(request, db, None, 422, **refusal(db, error, form))
    return see("/schedules")


@router.post("/schedules/{id}/{action}", dependencies=SUBMITTER)
def steer(id: Id, action: Literal["enable", "disable", "delete"], form: SignedForm, db: Db) -> Response:
    if action == "delete":
        schedules.remove(db, id)
    else:
        schedules.change(db, id, enabled=action == "enable")
    return see("/schedules")
