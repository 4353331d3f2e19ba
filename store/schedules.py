"""Campaigns on a cron line. The next due time is in Postgres, so each fires once whoever is running."""

import dataclasses
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError
from sqlalchemy import select
from sqlalchemy.orm import Session

from fuzzcore import InputError
from harness.trials.sources import trial_seed
from store import campaigns, paging
from store.database import now, require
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
    request: campaigns.Request | None = None,
) -> Schedule:
    schedule = require(session, Schedule, schedule_id, lock=True)
    if cron or timezone or (enabled and not schedule.enabled):
        schedule.cron, schedule.timezone = cron or schedule.cron, timezone or schedule.timezone
        schedule.next_run_at = next_run(schedule.cron, schedule.timezone, now(session))
    schedule.name = name or schedule.name
    schedule.enabled = schedule.enabled if enabled is None else enabled
    if request:
        _set_campaign(session, schedule, request)
    return schedule


def remove(session: Session, schedule_id: int) -> None:
    session.delete(require(session, Schedule, schedule_id))


def page(session: Session, limit: int, cursor: str | None) -> paging.Page[Schedule]:
    return paging.newest_first(session, select(Schedule), Schedule, limit, cursor)


def fire_due(session: Session, moment: datetime) -> list[Campaign]:
    """However many due times were missed, one campaign starts, and none while the last is still going."""
    started = []
    due = select(Schedule).where(Schedule.enabled, Schedule.next_run_at <= moment)
    for schedule in session.scalars(due.with_for_update(key_share=True, skip_locked=True)).all():
        due_at = schedule.next_run_at
        local = f"{due_at.astimezone(ZoneInfo(schedule.timezone)):%Y-%m-%d %H:%M}"
        active = select(Campaign.id).where(
            Campaign.schedule_id == schedule.id, Campaign.state.in_(campaigns.ACTIVE)
        )
        try:
            schedule.next_run_at, schedule.remark = next_run(schedule.cron, schedule.timezone, moment), ""
            if running := session.scalar(active.limit(1)):
                raise InputError(f"campaign {running} was still going")
            request = campaigns.Request(**schedule.campaign)
            seed = trial_seed(request.seed or schedule.id, int(due_at.timestamp()))
            request = dataclasses.replace(request, name=f"{request.name or schedule.name} {local}", seed=seed)
            started.append(campaigns.create(session, request, schedule.id, due_at))
        except InputError as error:
            schedule.remark = f"no campaign started at {local}: {error}"
    return started
