"""The scheduler: makes and announces work, fires schedules, and tidies up. Two may run at once."""

import logging
import signal
import threading
from collections.abc import Callable
from pathlib import Path

from kombu.exceptions import KombuError
from redis import RedisError
from sqlalchemy.exc import DBAPIError

from store import (
    database,
    dispatch,
    fleet,
    groups,
    overview,
    rechecks,
    removal,
    retention,
    schedules,
    submissions,
    surveys,
)
from store.settings import ServiceSettings
from worker import notifying, queue

log = logging.getLogger(__name__)
#: Added to the pause between ticks while every worker has work in reserve. Ticks take the workers' CPU time.
_STOCKED_SECONDS = 0.75


class Scheduler:
    """Each duty has a thread, so that a slow webhook holds up no work."""

    def __init__(self, settings: ServiceSettings, pulse: Path | None = None) -> None:
        """`pulse` is touched after each turn that reached the database, for a health check."""
        self._settings, self._pulse = settings, pulse
        self._sessions, self._app = (
            database.connect(settings.database_url),
            queue.make_app(settings.broker_url),
        )
        self._stop = threading.Event()

    def run(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._stop.set())
        duties = (
            (self._dispatch, 0.25),
            (self._fire, 1),
            (self._recheck, 3),
            (self._report, 1),
            (self._group, 2),
            (self._notify, 1),
            (self._purge, 5),
            (self._tidy, 60),
        )
        for duty in duties:
            threading.Thread(target=self._repeat, args=duty, daemon=True).start()
        self._stop.wait()

    def _repeat(self, duty: Callable[[], bool | None], pause: float) -> None:
        """A duty says True if it has more to do at once."""
        wait = 0.0
        while not self._stop.wait(wait):
            try:
                wait = 0 if duty() else pause
            except (DBAPIError, KombuError, RedisError, OSError) as error:
                log.warning(
                    "a server cannot be used; trying again", extra={"cause": str(error).partition("\n")[0]}
                )
                wait = 1
            except Exception:
                log.exception("a duty failed")
                wait = max(5, pause)

    def _dispatch(self) -> None:
        with self._sessions.begin() as session:
            is_stocked = dispatch.is_stocked(session)
            messages = (
                dispatch.tick(session, self._settings.lease_seconds) if dispatch.take_turn(session) else []
            )
        if self._pulse:
            self._pulse.touch()
        for work_id, name in messages:
            queue.announce(self._app, work_id, name)
        if is_stocked:
            self._stop.wait(_STOCKED_SECONDS)

    def _fire(self) -> None:
        with self._sessions.begin() as session:
            started = schedules.fire_due(session, database.now(session))
        for campaign in started:
            log.info("a schedule fired", extra={"schedule": campaign.schedule_id, "campaign": campaign.id})

    def _recheck(self) -> None:
        with self._sessions.begin() as session:
            dispatch.wait_for_turn(session)
            rechecks.queue(session)

    def _report(self) -> bool:
        with self._sessions.begin() as session:
            return dispatch.report_set_aside(session)

    def _group(self) -> None:
        with self._sessions.begin() as session:
            groups.regroup(session)

    def _notify(self) -> bool:
        return notifying.deliver_one(self._sessions, self._settings.public_url)

    def _purge(self) -> bool:
        with self._sessions.begin() as session:
            return removal.purge_removed(session)

    def _tidy(self) -> bool:
        with self._sessions.begin() as session:
            dispatch.wait_for_turn(session)
            surveys.delete_unused(session, self._settings.retention_days)
        with self._sessions.begin() as session:
            fleet.forget_the_dead(session)
            overview.forget_mended(session)
            submissions.forget_old(session)
            return retention.thin(session, self._settings.retention_days) > 0
