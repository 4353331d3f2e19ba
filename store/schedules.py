"""Campaigns on a cron line. The next due time is in Postgres, so each fires once whoever is running."""

import dataclasses
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError
from sqlalchemy import Select, func, select, update
from sqlalchemy.orm import Session

from fuzzcore import InputError
from harness.trials.sources import trial_seed
from store import campaigns, paging
from store.database import now, require
from store.errors import ConflictError, StaleError
from store.models import Campaign, Corpus, Schedule


def next_run(cron: str, timezone: str, after: datetime) -> datetime:
    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"{timezone!r} is not a time zone such as Europe/Berlin", place="timezone") from None
    try:
        if len(cron.split()) != 5:
            raise CronSimError("it needs five fields: minute, hour, day, month and weekday")
        # In the hour that comes twice, the first answer may be a time that has passed.
        return next(
            t.astimezone(UTC)
            for t in CronSim(cron, after.astimezone(zone))
            if t.timestamp() > after.timestamp()
        )
    except (CronSimError, ValueError) as error:
        raise InputError(str(error), place="cron") from None
    except StopIteration:
        raise InputError("it never comes due", place="cron") from None


def create(session: Session, name: str, cron: str, timezone: str, request: campaigns.Request) -> Schedule:
    schedule = Schedule(
        name=name, cron=cron, timezone=timezone, next_run_at=next_run(cron, timezone, now(session))
    )
    _set_campaign(session, schedule, request)
    session.add(schedule)
    session.flush()
    return schedule


def _set_campaign(session: Session, schedule: Schedule, request: campaigns.Request) -> None:
    """The corpus is kept by its name, so that each run takes the latest revision."""
    corpus: Corpus = campaigns.check(session, request)
    schedule.campaign = dataclasses.asdict(
        dataclasses.replace(request, corpus=corpus.name, generated=request.generated_share)
    )


def change(
    session: Session,
    schedule_id: int,
    name: str | None = None,
    cron: str | None = None,
    timezone: str | None = None,
    enabled: bool | None = None,
    campaign: Mapping[str, Any] | None = None,
    version: str | None = None,
) -> Schedule:
    """`campaign` has the fields that change. Within its `fuzzer`, None gives a setting its default."""
    schedule = require(session, Schedule, schedule_id, lock=True)
    if version not in (None, schedule.version):
        raise StaleError("the schedule has been changed since you read it")
    times = (cron or schedule.cron, timezone or schedule.timezone)
    if times != (schedule.cron, schedule.timezone) or (enabled and not schedule.enabled):
        schedule.next_run_at = next_run(*times, now(session))
        schedule.cron, schedule.timezone = times
    schedule.enabled = schedule.enabled if enabled is None else enabled
    if campaign:
        fields = dict(schedule.campaign)
        if campaign.get("trials") or campaign.get("seconds"):
            fields |= {"trials": None, "seconds": None}
        fuzzer = {k: v for k, v in (fields["fuzzer"] | campaign.get("fuzzer", {})).items() if v is not None}
        _set_campaign(session, schedule, campaigns.Request(**{**fields, **campaign, "fuzzer": fuzzer}))
        schedule.remark = ""
    if name and name != schedule.name:
        _rename(session, schedule, name)
    return schedule


def _rename(session: Session, schedule: Schedule, name: str) -> None:
    """Its runs follow, unless its campaign has a name of its own."""
    if schedule.campaign["name"] in ("", schedule.name):
        schedule.campaign = schedule.campaign | {"name": ""}
        named = update(Campaign).filter_by(schedule_id=schedule.id)
        named = named.where(Campaign.name.startswith(schedule.name, autoescape=True))
        session.execute(
            named.values(name=func.concat(name, func.substr(Campaign.name, len(schedule.name) + 1)))
        )
    schedule.name = name


def next_runs(session: Session, cron: str, timezone: str, count: int = 3) -> list[datetime]:
    """In its own zone."""
    moments = [now(session)]
    for _ in range(count):
        moments.append(next_run(cron, timezone, moments[-1]))
    return [moment.astimezone(ZoneInfo(timezone)) for moment in moments[1:]]


def _active_runs(schedule_id: int) -> Select[int]:
    return select(Campaign.id).filter_by(schedule_id=schedule_id).where(Campaign.state.in_(campaigns.ACTIVE))


def run_now(session: Session, schedule_id: int, only_if_idle: bool = False) -> Campaign:
    """One more run. It leaves the times as they are, and keeps no run from starting at them."""
    schedule = require(session, Schedule, schedule_id, lock=True)
    if only_if_idle and (running := session.scalar(_active_runs(schedule_id).limit(1))):
        raise ConflictError(f"campaign {running} of this schedule is still going")
    schedule.remark = ""
    return campaigns.create(session, _request_at(schedule, now(session), secrets.randbits(32)), schedule.id)


def _local(schedule: Schedule, moment: datetime) -> str:
    return f"{moment.astimezone(ZoneInfo(schedule.timezone)):%Y-%m-%d %H:%M}"


def _request_at(schedule: Schedule, moment: datetime, number: int) -> campaigns.Request:
    request = campaigns.Request(**schedule.campaign)
    name = f"{request.name or schedule.name} {_local(schedule, moment)}"
    return dataclasses.replace(request, name=name, seed=trial_seed(request.seed or schedule.id, number))


def remove(session: Session, schedule_id: int) -> None:
    session.delete(require(session, Schedule, schedule_id))


def page(session: Session, limit: int, cursor: str | None) -> paging.Page[Schedule]:
    return paging.newest_first(session, select(Schedule), Schedule, limit, cursor)


def fire_due(session: Session, moment: datetime) -> list[Campaign]:
    """However many due times were missed, one campaign starts, and none while the last due one is going."""
    started = []
    due = select(Schedule).where(Schedule.enabled, Schedule.next_run_at <= moment)
    for schedule in session.scalars(due.with_for_update(key_share=True, skip_locked=True)).all():
        due_at = schedule.next_run_at
        active = _active_runs(schedule.id).where(Campaign.due_at.is_not(None))
        try:
            schedule.next_run_at, schedule.remark = next_run(schedule.cron, schedule.timezone, moment), ""
            if running := session.scalar(active.limit(1)):
                raise InputError(f"campaign {running} was still going")
            request = _request_at(schedule, due_at, int(due_at.timestamp()))
            started.append(campaigns.create(session, request, schedule.id, due_at))
        except InputError as error:
            schedule.remark = f"no campaign started at {_local(schedule, due_at)}: {error}"
    return started
