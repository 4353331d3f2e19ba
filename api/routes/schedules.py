from typing import Any

from fastapi import APIRouter

from api.dependencies import SUBMITTER, Cursor, Db, Id, Limit
from api.schemas import Items, ScheduleChange, ScheduleIn, ScheduleOut
from store import schedules
from store.database import require
from store.models import Schedule

router = APIRouter(tags=["schedules"])


@router.post("/schedules", status_code=201, response_model=ScheduleOut, dependencies=SUBMITTER)
def create_schedule(body: ScheduleIn, db: Db) -> Any:
    """Each run gets a fresh seed, and the corpus's latest revision."""
    return schedules.create(db, body.name, body.cron, body.timezone, body.campaign.request())


@router.get("/schedules", response_model=Items[ScheduleOut])
def list_schedules(db: Db, limit: Limit = 100, cursor: Cursor = None) -> Any:
    return schedules.page(db, limit, cursor)


@router.get("/schedules/{id}", response_model=ScheduleOut)
def get_schedule(id: Id, db: Db) -> Any:
    return require(db, Schedule, id)


@router.patch("/schedules/{id}", response_model=ScheduleOut, dependencies=SUBMITTER)
def change_schedule(id: Id, body: ScheduleChange, db: Db) -> Any:
    request = body.campaign.request() if body.campaign else None
    return schedules.change(db, id, body.name, body.cron, body.timezone, body.enabled, request)


@router.delete("/schedules/{id}", status_code=204, dependencies=SUBMITTER)
def delete_schedule(id: Id, db: Db) -> None:
    """Its campaigns stay."""
    schedules.remove(db, id)
