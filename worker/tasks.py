"""The tasks. Each has a lease, calls the harness, and records what it gets."""

import functools
import logging
import time
import traceback
from collections.abc import Callable

from sqlalchemy.orm import Session

from fuzzcore import Settings
from fuzzcore.generator.policy import Wishes
from harness.bundles.bundle import bundle_files
from harness.model import stored
from harness.system.files import describe_os_error
from harness.targets.base import TargetError
from harness.triage.case import Case
from harness.triage.context import Budget
from harness.triage.recheck import is_in_baseline, recheck
from harness.triage.triage import triage
from harness.trials.loop import TrialLoop
from harness.trials.survey import UnsurveyedError
from store import filing, findings, lanes, leases, lifecycle, rechecks, trials
from store.database import now, require
from store.models import Campaign, Finding, Work
from worker.cache import CorpusCache
from worker.importing import import_corpus
from worker.state import WorkerState
from worker.surveying import survey_build

log = logging.getLogger(__name__)

#: A batch that has run this long records what it has and gives the rest back, so that a pause is soon felt.
_BATCH_SECONDS = 15
_CHECKPOINT_SECONDS = 3


class _DrainingError(Exception):
    pass


def _cause_of(outage: TargetError | OSError) -> str:
    return outage.cause if isinstance(outage, TargetError) else describe_os_error(outage)


class Tasks:
    def __init__(self, worker: WorkerState) -> None:
        self._worker, self._cache = worker, CorpusCache(worker)
        self._by_kind: dict[str, Callable[[Work], None]] = {
            "import": functools.partial(import_corpus, worker),
            "survey": functools.partial(survey_build, worker),
            "batch": self._batch,
            "triage": self._triage,
            "recheck": self._recheck,
            "baseline": self._baseline,
        }

    def do(self, work_id: int) -> None:
        worker = self._worker
        with worker.busy:
            worker.probe_if_due()
            lease = (work_id, worker.name, worker.settings.lease_seconds, worker.builds.items())
            work = None if worker.is_draining else worker.transaction(lambda s: leases.acquire(s, *lease))
            if work is None:
                return
            start = time.monotonic()
            about = {"work": work.id, "kind": work.kind, "target": work.target, "campaign": work.campaign_id}
            try:
                self._attempt(work)
                log.info("work done", extra=about | {"seconds": round(time.monotonic() - start, 2)})
            except leases.LeaseLostError:
                log.warning("the lease was lost, so the result is dropped", extra=about)

    def _attempt(self, work: Work) -> None:
        error = ""
        try:
            with self._worker.doing(work):
                self._by_kind[work.kind](work)
            return
        except leases.LeaseLostError:
            raise
        except _DrainingError:
            pass
        except (TargetError, OSError) as outage:
            error = _cause_of(outage)
            if name := work.target or (outage.target if isinstance(outage, TargetError) else ""):
                self._worker.take_out_of_service(name, error)
        except Exception:
            log.exception("work failed", extra={"work": work.id})
            error = traceback.format_exc()
        self._worker.transaction(lambda session: leases.release(session, work, error))

    def _batch(self, work: Work) -> None:
        worker, target = self._worker, self._worker.targets[work.target]
        campaign, moment = worker.transaction(lambda s: (require(s, Campaign, work.campaign_id or 0), now(s)))
        left = (campaign.ends_at - moment).total_seconds() if campaign.ends_at else _BATCH_SECONDS
        stop, files = (
            time.monotonic() + min(_BATCH_SECONDS, left),
            self._cache.corpus(campaign.corpus_id).files,
        )
        batch: list[trials.Done] = []
        try:
            loop = self._loop(campaign, work.target)
            for number in range(work.first, work.first + work.count):
                trial = loop.run(number, target)
                file = None if trial.is_generated else files[trial.input.original.name]
                batch.append(
                    trials.Done(trial, file.id if file else None, worker.build_id(target, trial.build))
                )
                if (outage := trial.outage) or worker.is_draining or time.monotonic() > stop:
                    break
        except UnsurveyedError:
            outage = ""
            worker.probe_now(work.target)
        except (TargetError, OSError) as error:
            outage = _cause_of(error)
        if outage:
            worker.take_out_of_service(work.target, outage)
        else:
            worker.note_success(work.target)

        def record(session: Session) -> None:
            if len(batch) == work.count:
                leases.finish(session, work)
            else:
                leases.release(session, work, done=len(batch))
            trials.record(session, work, batch)
            lanes.note_outage(session, campaign.id, work.target, outage)

        worker.transaction(record)

    def _loop(self, campaign: Campaign, name: str) -> TrialLoop:
        worker, cache, feedback = self._worker, self._cache, None
        settings = Settings.from_json(
            {"capabilities": list(worker.targets[name].capabilities)} | campaign.fuzzer
        )
        if campaign.feedback:
            feedback = cache.feedback(campaign.id, campaign.corpus_id, name)
            feedback.know(worker.transaction(lambda session: filing.known(session, name)))
        originals = cache.originals(campaign.corpus_id, campaign.seed, campaign.generated)
        qualified = functools.partial(cache.qualified, campaign.id, campaign.corpus_id)
        wishes = Wishes(tuple(campaign.avoid), tuple(campaign.favour))
        surveyed = functools.partial(cache.surveyed, campaign)
        return TrialLoop(originals, settings, worker.targets, qualified, feedback, wishes, surveyed)

    def _triage(self, work: Work) -> None:
        worker, saved, target = self._worker, time.monotonic(), self._worker.targets[work.target]
        case = stored.load(Case, worker.transaction(lambda session: leases.checkpoint(session, work)))
        worker.build_id(target, build := target.build)
        known = worker.transaction(lambda s: filing.known(s, work.target, [case.setup.build, build.digest]))

        def on_progress(case: Case) -> None:
            nonlocal saved
            if worker.is_draining or time.monotonic() > saved + _CHECKPOINT_SECONDS:
                saved = time.monotonic()
                worker.transaction(lambda session: leases.save_checkpoint(session, work, stored.dump(case)))
            if worker.is_draining:
                raise _DrainingError

        campaign = worker.transaction(lambda session: session.get(Campaign, work.campaign_id or 0))
        budget = Budget.of(campaign.triage_seconds, campaign.seconds) if campaign else Budget()
        triaged = triage(case, worker.targets, known, self._reproducer, budget, on_progress)
        files = bundle_files(triaged.case, worker.targets.tools) if triaged.case.judgement else None
        worker.build_id(target, target.build)

        def record(session: Session) -> None:
            leases.finish(session, work)
            filing.file(session, work, triaged, files)
            lanes.note_outage(session, work.campaign_id or 0, work.target, "")

        worker.transaction(record)

    def _reproducer(self, finding_id: int) -> Case:
        return self._worker.transaction(lambda session: findings.reproducer(session, finding_id))

    def _recheck(self, work: Work) -> None:
        """It is recorded under the build that ran it, which may not be the one that it was queued for."""
        worker, finding_id, target = self._worker, work.subject_id or 0, self._worker.targets[work.target]
        build = target.build
        build_id, result = (
            worker.build_id(target, build),
            recheck(self._reproducer(finding_id), target, worker.targets.tools),
        )
        is_same_build = target.build == build

        def record(session: Session) -> None:
            leases.finish(session, work)
            if is_same_build:
                filing.lock(session, work.target)
                lifecycle.record_check(
                    session, require(session, Finding, finding_id, lock=True), build_id, result
                )

        worker.transaction(record)

    def _baseline(self, work: Work) -> None:
        targets = self._worker.targets
        is_known = is_in_baseline(self._reproducer(work.subject_id or 0), targets[work.target], targets.tools)

        def record(session: Session) -> None:
            leases.finish(session, work)
            rechecks.record_baseline(session, work, is_known)

        self._worker.transaction(record)
