"""What a worker process keeps between tasks: its database, its targets, and its place among the living."""

import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy.exc import DBAPIError, IntegrityError, InterfaceError, InternalError, OperationalError
from sqlalchemy.orm import Session

from harness.system.config import Config
from harness.targets.base import Build, TargetError
from harness.targets.registry import Targets
from store import database, fleet, leases
from store.models import Work
from store.settings import ServiceSettings

T = TypeVar("T")
log = logging.getLogger(__name__)

#: How often a worker looks whether its drivers and tools have changed, or have recovered.
_PROBE_LEASES = 2
_PASSING_TROUBLE = (OperationalError, InterfaceError, InternalError)
_LONGEST_PAUSE = 3.0


class WorkerState:
    def __init__(
        self, settings: ServiceSettings, config: Config, only: list[str], pulse: Path | None
    ) -> None:
        """With `only`, it takes work for just those targets. Each heartbeat touches `pulse`."""
        self._pulse = pulse
        self.settings, self._config = settings, config
        self.name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
        self.targets = Targets(config)
        self.names = [self.targets[name].name for name in only or self.targets.names()]
        #: The id of each usable target's build.
        self.builds: dict[str, int] = {}
        #: The work in hand, whose lease the heartbeat renews.
        self.work: Work | None = None
        self.is_draining = False
        self._sessions = database.connect(settings.database_url)
        self._errors: dict[str, str] = {}
        self._probed: dict[str, Build] = {}
        self._next_probe = 0.0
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
        self._heartbeat.start()

    def close(self) -> None:
        self.is_draining = True
        self._is_closed.set()
        self._heartbeat.join(5)
        self.targets.close()
        self.transaction(lambda session: fleet.leave(session, self.name))

    def take_out_of_service(self, name: str, error: TargetError) -> None:
        """Until a later probe finds it working."""
        log.error("a target is out of service", extra={"target": name, "cause": str(error)})
        self._errors = self._errors | {name: database.storable(str(error))}
        self.builds = {other: id_ for other, id_ in self.builds.items() if other != name}
        self.transaction(self._announce)

    def probe_if_due(self) -> None:
        """The caller is `busy`. The targets in use are replaced only if one has changed."""
        if time.monotonic() < self._next_probe:
            return
        probed, errors = {}, {}
        with Targets(self._config) as fresh:
            for name in self.names:
                try:
                    if name in self._errors:
                        fresh[name].check_health()
                    probed[name] = fresh[name].build
                except TargetError as error:
                    errors[name] = database.storable(str(error))
        if probed != self._probed or errors != self._errors:
            self.targets.close()
            self.targets, self._probed, self._errors = Targets(self._config), probed, errors
            self.builds = self.transaction(
                lambda s: {n: fleet.build_id(s, n, fresh[n].kind, b) for n, b in sorted(probed.items())}
            )
            log.info("targets", extra={"usable": {n: b.version for n, b in probed.items()}, "broken": errors})
        self.transaction(self._announce)
        self._next_probe = time.monotonic() + _PROBE_LEASES * self.settings.lease_seconds

    def _announce(self, session: Session) -> None:
        targets: list[dict[str, Any]] = [{"name": name, "build_id": id_} for name, id_ in self.builds.items()]
        targets += [{"name": name, "error": error} for name, error in self._errors.items()]
        fleet.announce(
            session, self.name, socket.gethostname(), targets, self.settings.lease_seconds, self.is_draining
        )

    def _beat(self) -> None:
        while not self._is_closed.wait(self.settings.lease_seconds / 5):
            try:
                with self._sessions.begin() as session:
                    if work := self.work:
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
