import dataclasses
import functools
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from sqlalchemy.orm import Session

from api import queries
from api.dependencies import SUBMITTER, Db, Id, SignedForm
from api.pages import campaign_form
from api.pages.forms import attempt, filled, in_words
from api.rendering import relative, render, see
from api.schemas import ScheduleIn, Text
from fuzzcore import InputError, Settings
from store import campaigns, counts, schedules
from store.database import require
from store.models import Schedule

router = APIRouter()


def _list(request: Request, db: Session, cursor: str | None, status: int = 200, **more: Any) -> Response:
    page = schedules.page(db, 50, cursor)
    return render(request, "schedules.html", status, page=page, **campaign_form.choices(db), **more)


@router.get("/schedules")
def schedule_list(request: Request, db: Db, query: queries.Pages) -> Response:
    return _list(request, db, query.cursor)


@router.get("/schedules/times")
def times(db: Db, cron: Text = "", timezone: Text = "UTC") -> Response:
    try:
        moments = schedules.next_runs(db, cron, timezone.strip())
    except InputError as error:
        return PlainTextResponse(in_words(error))
    return PlainTextResponse("\n".join(f"{t:%a %Y-%m-%d %H:%M %Z}, {relative(t)}" for t in moments))


def _schedule_in(db: Session, form: SignedForm) -> ScheduleIn:
    campaign = campaign_form.campaign_in(db, form)
    return ScheduleIn.model_validate(filled(form, "name", "cron", "timezone") | {"campaign": campaign})


@router.post("/schedules", dependencies=SUBMITTER)
def create(request: Request, form: SignedForm, db: Db) -> Response:
    def act() -> Response:
        wanted = _schedule_in(db, form)
        made = schedules.create(db, wanted.name, wanted.cron, wanted.timezone, wanted.campaign.request())
        return see(request, f"/schedules/{made.id}")

    return attempt(db, form, act, functools.partial(_list, request, db, None))


def _page(
    request: Request, db: Session, id_: int, cursor: str | None, status: int = 200, **more: Any
) -> Response:
    schedule = require(db, Schedule, id_)
    runs = campaigns.page(db, campaigns.Filter(schedule=id_), 20, cursor)
    return render(
        request,
        "schedule.html",
        status,
        schedule=schedule,
        wanted=campaigns.Request(**schedule.campaign),
        times=schedules.next_runs(db, schedule.cron, schedule.timezone),
        runs=runs,
        found_in=counts.findings_in(db, [run.id for run in runs.items]),
        problems={run.id: campaigns.problems(db, run) for run in runs.items},
        **{"asks_for_second": False} | more,
    )


@router.get("/schedules/{id}")
def schedule_page(request: Request, id: Id, db: Db, query: queries.Pages) -> Response:
    return _page(request, db, id, query.cursor)


def _form(request: Request, db: Session, id_: int, status: int = 200, **more: Any) -> Response:
    schedule = require(db, Schedule, id_)
    own = {"name": schedule.name, "cron": schedule.cron, "timezone": schedule.timezone}
    wanted = campaigns.Request(**schedule.campaign)
    values = {"given": campaign_form.filled_from(db, wanted, **own), "wanted": wanted} | more
    return render(
        request, "schedule_form.html", status, schedule=schedule, **campaign_form.choices(db), **values
    )


@router.get("/schedules/{id}/edit", dependencies=SUBMITTER)
def edit_page(request: Request, id: Id, db: Db) -> Response:
    return _form(request, db, id)


@router.post("/schedules/{id}", dependencies=SUBMITTER)
def edit(request: Request, id: Id, form: SignedForm, db: Db) -> Response:
    def act() -> Response:
        wanted = _schedule_in(db, form)
        fields = wanted.campaign.model_dump(exclude={"name"})
        # A setting that is left empty goes back to its default.
        fields["fuzzer"] = dict.fromkeys(f.name for f in dataclasses.fields(Settings)) | fields["fuzzer"]
        schedules.change(
            db, id, wanted.name, wanted.cron, wanted.timezone, campaign=fields, **filled(form, "version")
        )
        return see(request, f"/schedules/{id}")

    return attempt(db, form, act, functools.partial(_form, request, db, id))


@router.post("/schedules/{id}/{action}", dependencies=SUBMITTER)
def steer(
    request: Request, id: Id, action: Literal["enable", "disable", "run", "delete"], form: SignedForm, db: Db
) -> Response:
    def act() -> Response:
        if action == "run":
            run = schedules.run_now(db, id, only_if_idle="second" not in form)
            return see(request, f"/campaigns/{run.id}")
        if action == "delete":
            schedules.remove(db, id)
            return see(request, "/schedules")
        return see(request, f"/schedules/{schedules.change(db, id, enabled=action == 'enable').id}")

    def again(status: int, **more: Any) -> Response:
        return _page(request, db, id, None, status, asks_for_second=(action, status) == ("run", 409), **more)

    return attempt(db, form, act, again)
