from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query

from api import queries
from api.dependencies import SUBMITTER, Db, Id
from api.schemas import CampaignOut, Items, Name, ScheduleChange, ScheduleIn, ScheduleOut
from store import schedules
from store.database import require
from store.models import Schedule

router = APIRouter(tags=["schedules"])


@router.post("/schedules", status_code=201, response_model=ScheduleOut, dependencies=SUBMITTER)
def create_schedule(body: ScheduleIn, db: Db) -> Any:
    """Each run gets a fresh seed, and the corpus's latest revision."""
    return schedules.create(db, body.name, body.cron, body.timezone, body.campaign.request())


@router.get("/schedules", response_model=Items[ScheduleOut])
def list_schedules(db: Db, query: queries.Pages) -> Any:
    return schedules.page(db, query.limit, query.cursor)


@router.get("/schedules/times")
def list_times(
    db: Db, cron: Annotated[Name, Query(examples=["0 22 * * *"])], timezone: Name = "UTC"
) -> list[datetime]:
    """The next three times at which a cron line comes due."""
    return schedules.next_runs(db, cron, timezone)


@router.get("/schedules/{id}", response_model=ScheduleOut)
def get_schedule(id: Id, db: Db) -> Any:
    return require(db, Schedule, id)


@router.patch("/schedules/{id}", response_model=ScheduleOut, dependencies=SUBMITTER)
def change_schedule(id: Id, body: ScheduleChange, db: Db) -> Any:
    return schedules.change(db, id, **body.model_dump(exclude_unset=True))


@router.post("/schedules/{id}/run", status_code=201, response_model=CampaignOut, dependencies=SUBMITTER)
def run_schedule(id: Id, db: Db, only_if_idle: bool = False) -> Any:
    """One more run, now. With `only_if_idle`, 409 while one is going. `/campaigns?schedule=` lists them."""
    return schedules.run_now(db, id, only_if_idle)


@router.delete("/schedules/{id}", status_code=204, dependencies=SUBMITTER)
def delete_schedule(id: Id, db: Db) -> None:
    """Its campaigns stay."""
    schedules.remove(db, id)
