"""The tasks. Each has a lease, calls the harness, and records what it gets."""

import functools
import logging
import time
import traceback
from collections.abc import Callable

from sqlalchemy.orm import Session

from fuzzcore import Settings
from harness.bundles.bundle import CASE_FILE, bundle_files
from harness.model import stored
from harness.targets.base import TargetError
from harness.triage.case import Case, Reproducer, case_of
from harness.triage.originals import triage_original
from harness.triage.recheck import recheck
from harness.triage.triage import Budget, Triaged, triage
from harness.trials.loop import TrialLoop
from store import findings, leases, lifecycle, trials
from store.database import now, require
from store.models import Campaign, Finding, Trial, Work
from worker.cache import CorpusCache
from worker.importing import import_corpus
from worker.state import WorkerState

log = logging.getLogger(__name__)

#: A batch that has run this long records what it has and gives the rest back, so that a pause is soon felt.
_BATCH_SECONDS = 15
_CHECKPOINT_SECONDS = 3


class _DrainingError(Exception):
    pass


class Tasks:
    def __init__(self, worker: WorkerState) -> None:
        self._worker, self._cache = worker, CorpusCache(worker)
        self._by_kind: dict[str, Callable[[Work], None]] = {
            "import": functools.partial(import_corpus, worker),
            "batch": self._batch,
            "triage": self._triage,
            "originals": self._originals,
            "recheck": self._recheck,
        }

    def do(self, work_id: int) -> None:
        worker = self._worker
        with worker.busy:
            worker.probe_if_due()
            lease = (work_id, worker.name, worker.settings.lease_seconds, worker.builds.items())
            work = (
                None
                if worker.is_draining
                else worker.transaction(lambda session: leases.acquire(session, *lease))
            )
            if work is None:
                return
            worker.work, start = work, time.monotonic()
            about = {"work": work.id, "kind": work.kind, "target": work.target, "campaign": work.campaign_id}
            try:
                self._attempt(work)
                log.info("work done", extra=about | {"seconds": round(time.monotonic() - start, 2)})
            except leases.LeaseLostError:
                log.warning("the lease was lost, so the result is dropped", extra=about)
            finally:
                worker.work = None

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
            self._worker.take_out_of_service(work.target or broken.target, broken)
        except Exception:
            log.exception("work failed", extra={"work": work.id})
            error = traceback.format_exc()
        self._worker.transaction(lambda session: leases.release(session, work, error))

    def _batch(self, work: Work) -> None:
        worker = self._worker
        campaign, known, moment = worker.transaction(
            lambda s: (
                require(s, Campaign, work.campaign_id or 0),
                findings.confirmed(s, work.target),
                now(s),
            )
        )
        left = (campaign.ends_at - moment).total_seconds() if campaign.ends_at else _BATCH_SECONDS
        stop, target = time.monotonic() + min(_BATCH_SECONDS, left), worker.targets[work.target]
        loaded = self._cache.corpus(campaign.corpus_id)
        settings = Settings.from_json({"capabilities": list(target.capabilities)} | campaign.fuzzer)
        feedback = (
            self._cache.feedback(campaign.id, campaign.corpus_id, work.target) if campaign.feedback else None
        )
        if feedback:
            found = worker.transaction(lambda session: findings.known(session, work.target))
            feedback.know(about.lesson for about in found.values())
        qualified = functools.partial(self._cache.qualified, loaded)
        loop = TrialLoop(loaded.members, campaign.seed, settings, worker.targets.tools, qualified, feedback)
        batch: list[trials.Done] = []
        for number in range(work.first, work.first + work.count):
            (trial,) = loop.run(number, [target], known)
            batch.append(trials.Done(trial, loaded.files[trial.specimen.member.name].id, case_of(trial)))
            if worker.is_draining or time.monotonic() > stop:
                break

        def record(session: Session) -> None:
            if len(batch) == work.count:
                leases.finish(session, work)
            else:
                leases.release(session, work, done=len(batch))
            trials.record(session, work, worker.builds[work.target], batch)

        worker.transaction(record)

    def _triage(self, work: Work) -> None:
        worker, saved = self._worker, time.monotonic()
        data, known = worker.transaction(
            lambda s: (leases.checkpoint(s, work), findings.known(s, work.target))
        )

        def on_progress(case: Case) -> None:
            nonlocal saved
            if worker.is_draining or time.monotonic() > saved + _CHECKPOINT_SECONDS:
                saved = time.monotonic()
                worker.transaction(lambda session: leases.save_checkpoint(session, work, stored.dump(case)))
            if worker.is_draining:
                raise _DrainingError

        triaged = triage(stored.load(Case, data), worker.targets, known, Budget(), on_progress)
        files = self._files(triaged)

        def record(session: Session) -> None:
            leases.finish(session, work)
            trial = require(session, Trial, work.subject_id or 0)
            if triaged.group:
                findings.file(session, triaged, files, trial.campaign_id, trial.build_id, trial)
            else:
                trials.clear(session, trial, triaged.remark)

        worker.transaction(record)

    def _originals(self, work: Work) -> None:
        """One at a time, each recorded with the progress, so that none is counted twice."""
        worker, target = self._worker, self._worker.targets[work.target]
        campaign = worker.transaction(lambda session: require(session, Campaign, work.campaign_id or 0))
        loaded = self._cache.corpus(campaign.corpus_id)
        for member in loaded.members[work.first : work.first + work.count]:
            if worker.is_draining:
                raise _DrainingError
            known = worker.transaction(lambda session: findings.known(session, work.target))
            found = self._cache.qualified(loaded, member, target)
            triaged = triage_original(
                member, work.target, found, worker.targets, known, Budget(), campaign.targets
            )
            worker.transaction(functools.partial(self._record_original, work, triaged, self._files(triaged)))
        worker.transaction(lambda session: leases.finish(session, work))

    def _record_original(
        self, work: Work, triaged: Triaged | None, files: dict[str, bytes] | None, session: Session
    ) -> None:
        held = leases.hold(session, work)
        held.first, held.count = held.first + 1, held.count - 1
        if triaged and triaged.group:
            findings.file(
                session, triaged, files, work.campaign_id or 0, self._worker.builds[work.target], None
            )

    def _recheck(self, work: Work) -> None:
        worker, finding_id = self._worker, work.subject_id or 0
        data = worker.transaction(
            lambda s: findings.bundle(s, require(s, Finding, finding_id)).read(CASE_FILE)
        )
        result = recheck(stored.load(Reproducer, data), worker.targets[work.target])

        def record(session: Session) -> None:
            leases.finish(session, work)
            finding = require(session, Finding, finding_id, lock=True)
            lifecycle.record_check(session, finding, worker.builds[work.target], result)

        worker.transaction(record)

    def _files(self, triaged: Triaged | None) -> dict[str, bytes] | None:
        if triaged and triaged.group and triaged.reproducer:
            return bundle_files(triaged.reproducer, triaged.title, self._worker.targets.tools)
        return None
