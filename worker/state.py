"""What a worker process keeps between tasks: its database, its targets, and its place among the living."""

import contextlib
import logging
import os
import secrets
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy.exc import DBAPIError, IntegrityError, InterfaceError, InternalError, OperationalError
from sqlalchemy.orm import Session

from harness.findings.queue import pause_after
from harness.system.config import Config
from harness.system.deadline import deadline
from harness.system.files import describe_os_error
from harness.system.tools import check_scratch_space
from harness.targets.base import Build, Target, TargetError
from harness.targets.registry import Targets
from harness.trials.survey import survey_key
from store import database, fleet, leases
from store.models import Work
from store.settings import ServiceSettings

T = TypeVar("T")
log = logging.getLogger(__name__)

#: How often a worker looks whether the drivers and tools that it is not using have changed.
_PROBE_SECONDS = 5
_PASSING_TROUBLE = (OperationalError, InterfaceError, InternalError)
_LONGEST_PAUSE = 3.0


class WorkerState:
    def __init__(
        self, settings: ServiceSettings, config: Config, only: list[str], pulse: Path | None
    ) -> None:
        """With `only`, it takes work for just those targets. Each heartbeat touches `pulse`."""
        self._pulse = pulse
        self.settings = settings
        self.name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
        self.targets = Targets(config)
        self.names = [self.targets[name].name for name in only or self.targets.names()]
        #: The id of each usable target's build.
        self.builds: dict[str, int] = {}
        #: The work in hand, whose lease the heartbeat renews.
        self._work: Work | None = None
        self._stuck_at = 0.0
        self._restart_deadline: Callable[[], object] = lambda: None
        self.is_draining = False
        self._sessions = database.connect(settings.database_url)
        self._errors: dict[str, str] = {}
        self._build_ids: dict[tuple[str, str], int] = {}
        self._survey_keys: dict[str, str] = {}
        #: By target: when it is next looked at, and its outages since it last got work done.
        self._next_probe = dict.fromkeys(self.names, 0.0)
        self._setbacks = Counter[str]()
        self._is_closed = threading.Event()
        #: Held while a task runs or the targets are probed.
        self.busy = threading.Lock()
        self._heartbeat = threading.Thread(target=self._beat, daemon=True)

    def transaction(self, action: Callable[[Session], T]) -> T:
        """Waits for a database that is away, since a result is worth more than the wait."""
        pause, conflicts = 0.2, 0
        while True:
            try:
                with self._sessions.begin() as session:
                    return action(session)
            except (*_PASSING_TROUBLE, IntegrityError) as error:
                # Retention may delete a log between a batch's finding it and naming it.
                conflicts += isinstance(error, IntegrityError)
                if conflicts > 2 or (self.is_draining and pause >= _LONGEST_PAUSE):
                    raise
                log.warning(
                    "the database cannot be used; trying again", extra={"cause": str(error.orig).strip()}
                )
                time.sleep(pause)
                pause = min(_LONGEST_PAUSE, 2 * pause)

    def open(self) -> None:
        self.probe_if_due()
        self.targets.close()
        self.transaction(self._announce)
        self._heartbeat.start()

    def close(self) -> None:
        self.is_draining = True
        self._is_closed.set()
        self._heartbeat.join(5)
        self.targets.close()
        self.transaction(lambda session: fleet.leave(session, self.name))

    @contextlib.contextmanager
    def doing(self, work: Work) -> Iterator[None]:
        """The heartbeat renews its lease meanwhile, but not for ever."""
        try:
            with deadline(self.settings.task_seconds, "the task") as self._restart_deadline:
                self.extend_deadline()
                self._work = work
                yield
        finally:
            self._work = None

    def extend_deadline(self) -> None:
        """For a task that has done one of its many parts."""
        self._restart_deadline()
        self._stuck_at = time.monotonic() + self.settings.task_seconds + self.settings.lease_seconds

    def build_id(self, target: Target, build: Build) -> int:
        """Of a build that the target has just been seen to be. A change is announced at once."""
        name, key = target.name, (target.name, build.digest)
        if key not in self._build_ids:
            self._build_ids[key] = self.transaction(lambda s: fleet.build_id(s, name, target.kind, build))
        if self.builds.get(name) != self._build_ids[key] and name not in self._errors:
            log.info("a target is usable", extra={"target": name, "version": build.version})
            self.builds = self.builds | {name: self._build_ids[key]}
            if self._heartbeat.is_alive():
                self.transaction(self._announce)
        return self._build_ids[key]

    def take_out_of_service(self, name: str, cause: str) -> None:
        """Until a later probe finds it working. Probes come less and less often."""
        self._setbacks[name] += 1
        self._next_probe[name] = time.monotonic() + pause_after(self._setbacks[name])
        if self._errors.get(name) != database.storable(cause):
            log.error("a target is out of service", extra={"target": name, "cause": cause})
            self._errors = self._errors | {name: database.storable(cause)}
            self.builds = {other: id_ for other, id_ in self.builds.items() if other != name}
            self.transaction(self._announce)

    def note_success(self, name: str) -> None:
        del self._setbacks[name]

    def probe_if_due(self) -> None:
        """The caller is `busy`."""
        for name in (name for name in self.names if time.monotonic() >= self._next_probe[name]):
            self._next_probe[name] = time.monotonic() + min(_PROBE_SECONDS, self.settings.lease_seconds)
            target = self.targets[name]
            try:
                if name in self._errors:
                    check_scratch_space()
                    target.check_health()
                build, self._survey_keys[name] = target.build, survey_key(target)
            except TargetError as error:
                self.take_out_of_service(name, error.cause)
            except OSError as error:
                self.take_out_of_service(name, describe_os_error(error))
            else:
                self._errors = {other: cause for other, cause in self._errors.items() if other != name}
                self.build_id(target, build)

    def probe_now(self, name: str) -> None:
        """For a target that is no longer the build that was announced. The caller is `busy`."""
        self._next_probe[name] = 0
        self.probe_if_due()
        self.transaction(self._announce)

    def _announce(self, session: Session) -> None:
        targets: list[dict[str, Any]] = [
            {"name": name, "build_id": id_, "survey_key": self._survey_keys[name]}
            for name, id_ in self.builds.items()
        ]
        targets += [{"name": name, "error": error} for name, error in self._errors.items()]
        fleet.announce(
            session, self.name, socket.gethostname(), targets, self.settings.lease_seconds, self.is_draining
        )

    def _beat(self) -> None:
        while not self._is_closed.wait(self.settings.lease_seconds / 5):
            try:
                if self._work and time.monotonic() > self._stuck_at:
                    log.critical("a task is stuck past its deadline, so the worker ends")
                    os._exit(1)
                with self._sessions.begin() as session:
                    if work := self._work:
                        leases.renew(session, work, self.settings.lease_seconds)
                with self._sessions.begin() as session:
                    self._announce(session)
                if self._pulse:
                    self._pulse.touch()
                if self.busy.acquire(blocking=False):
                    try:
                        self.probe_if_due()
                    finally:
                        self.busy.release()
            except DBAPIError as error:
                log.warning(
                    "the heartbeat did not reach the database", extra={"cause": str(error.orig).strip()}
                )
            except Exception:
                log.exception("the heartbeat failed")
