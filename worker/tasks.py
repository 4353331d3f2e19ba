"""The tasks. Each has a lease, calls the harness, and records what it gets."""

import functools
import logging
import time
import traceback
from collections.abc import Callable

from sqlalchemy.orm import Session

from fuzzcore import Settings
from harness import stored
from harness.bundles.bundle import CASE_FILE, bundle_files
from harness.targets.base import TargetError
from harness.triage.case import Case, Reproducer, case_of
from harness.triage.originals import triage_original
from harness.triage.recheck import recheck
from harness.triage.triage import Budget, Triaged, triage
from harness.trials import TrialLoop
from store import findings, leases, lifecycle, trials
from store.database import now, require
from store.models import Campaign, Finding, Trial, Work
from worker.importing import import_corpus
from worker.shelf import Shelf
from worker.station import Station

log = logging.getLogger(__name__)

#: A batch that has run this long records what it has and gives the rest back, so that a pause is soon felt.
_BATCH_SECONDS = 15
_CHECKPOINT_SECONDS = 3


class _DrainingError(Exception):
    pass


class Tasks:
    def __init__(self, station: Station) -> None:
        self._station, self._shelf = station, Shelf(station)
        self._by_kind: dict[str, Callable[[Work], None]] = {
            "import": functools.partial(import_corpus, station),
            "batch": self._batch,
            "triage": self._triage,
            "originals": self._originals,
            "recheck": self._recheck,
        }

    def do(self, work_id: int) -> None:
        station = self._station
        with station.busy:
            station.probe_if_due()
            lease = (work_id, station.name, station.settings.lease_seconds, station.builds.items())
            work = (
                None
                if station.is_draining
                else station.transaction(lambda session: leases.acquire(session, *lease))
            )
            if work is None:
                return
            station.work, start = work, time.monotonic()
            about = {"work": work.id, "kind": work.kind, "target": work.target, "campaign": work.campaign_id}
            try:
                self._attempt(work)
                log.info("work done", extra=about | {"seconds": round(time.monotonic() - start, 2)})
            except leases.LeaseLostError:
                log.warning("the lease was lost, so the result is dropped", extra=about)
            finally:
                station.work = None

    def _attempt(self, work: Work) -> None:
        error = ""
        try:
            self._by_kind[work.kind](work)
            return
        except leases.LeaseLostError:
            raise
        except _DrainingError:
            pass
        except TargetError as broken:
            self._station.take_out_of_service(work.target or broken.target, broken)
        except Exception:
            log.exception("work failed", extra={"work": work.id})
            error = traceback.format_exc()
        self._station.transaction(lambda session: leases.release(session, work, error))

    def _batch(self, work: Work) -> None:
        station = self._station
        campaign, known, moment = station.transaction(
            lambda s: (
                require(s, Campaign, work.campaign_id or 0),
                findings.confirmed(s, work.target),
                now(s),
            )
        )
        left = (campaign.ends_at - moment).total_seconds() if campaign.ends_at else _BATCH_SECONDS
        stop, target = time.monotonic() + min(_BATCH_SECONDS, left), station.targets[work.target]
        loaded = self._shelf.corpus(campaign.corpus_id)
        settings = Settings.from_json({"capabilities": list(target.capabilities)} | campaign.fuzzer)
        feedback = (
            self._shelf.feedback(campaign.id, campaign.corpus_id, work.target) if campaign.feedback else None
        )
        if feedback:
            found = station.transaction(lambda session: findings.known(session, work.target))
            feedback.know(about.lesson for about in found.values())
        qualified = functools.partial(self._shelf.qualified, loaded)
        loop = TrialLoop(loaded.members, campaign.seed, settings, station.targets.tools, qualified, feedback)
        batch: list[trials.Done] = []
        for number in range(work.first, work.first + work.count):
            (trial,) = loop.run(number, [target], known)
            batch.append(trials.Done(trial, loaded.files[trial.specimen.member.name].id, case_of(trial)))
            if station.is_draining or time.monotonic() > stop:
                break

        def record(session: Session) -> None:
            if len(batch) == work.count:
                leases.finish(session, work)
            else:
                leases.release(session, work, done=len(batch))
            trials.record(session, work, station.builds[work.target], batch)

        station.transaction(record)

    def _triage(self, work: Work) -> None:
        station, saved = self._station, time.monotonic()
        data, known = station.transaction(
            lambda s: (leases.checkpoint(s, work), findings.known(s, work.target))
        )

        def on_progress(case: Case) -> None:
            nonlocal saved
            if station.is_draining or time.monotonic() > saved + _CHECKPOINT_SECONDS:
                saved = time.monotonic()
                station.transaction(lambda session: leases.save_checkpoint(session, work, stored.dump(case)))
            if station.is_draining:
                raise _DrainingError

        triaged = triage(stored.load(Case, data), station.targets, known, Budget(), on_progress)
        files = self._files(triaged)

        def record(session: Session) -> None:
            leases.finish(session, work)
            trial = require(session, Trial, work.subject_id or 0)
            if triaged.group:
                findings.file(session, triaged, files, trial.campaign_id, trial.build_id, trial)
            else:
                trials.clear(session, trial, triaged.remark)

        station.transaction(record)

    def _originals(self, work: Work) -> None:
        """One at a time, each recorded with the progress, so that none is counted twice."""
        station, target = self._station, self._station.targets[work.target]
        campaign = station.transaction(lambda session: require(session, Campaign, work.campaign_id or 0))
        loaded = self._shelf.corpus(campaign.corpus_id)
        for member in loaded.members[work.first : work.first + work.count]:
            if station.is_draining:
                raise _DrainingError
            known = station.transaction(lambda session: findings.known(session, work.target))
            found = self._shelf.qualified(loaded, member, target)
            triaged = triage_original(
                member, work.target, found, station.targets, known, Budget(), campaign.targets
            )
            station.transaction(functools.partial(self._record_original, work, triaged, self._files(triaged)))
        station.transaction(lambda session: leases.finish(session, work))

    def _record_original(
        self, work: Work, triaged: Triaged | None, files: dict[str, bytes] | None, session: Session
    ) -> None:
        held = leases.hold(session, work)
        held.first, held.count = held.first + 1, held.count - 1
        if triaged and triaged.group:
            findings.file(
                session, triaged, files, work.campaign_id or 0, self._station.builds[work.target], None
            )

    def _recheck(self, work: Work) -> None:
        station, finding_id = self._station, work.subject_id or 0
        data = station.transaction(
            lambda s: findings.bundle(s, require(s, Finding, finding_id)).read(CASE_FILE)
        )
        result = recheck(stored.load(Reproducer, data), station.targets[work.target])

        def record(session: Session) -> None:
            leases.finish(session, work)
            finding = require(session, Finding, finding_id, lock=True)
            lifecycle.record_check(session, finding, station.builds[work.target], result)

        station.transaction(record)

    def _files(self, triaged: Triaged | None) -> dict[str, bytes] | None:
        if triaged and triaged.group and triaged.reproducer:
            return bundle_files(triaged.reproducer, triaged.title, self._station.targets.tools)
        return None
