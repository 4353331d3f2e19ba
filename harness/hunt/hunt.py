"""Hands out trials and triage, until the budget is spent or the hunt is stopped."""

import contextlib
import functools
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from harness.findings import queue
from harness.hunt.coverage import Coverage
from harness.hunt.ledger import Ledger
from harness.hunt.plan import Plan
from harness.hunt.pool import WorkerDied, WorkerPool
from harness.hunt.state import Waiting
from harness.hunt.tasks import Bundled, Setback, Surveyed, Tasks
from harness.system.deadline import TASK_SECONDS
from harness.system.files import describe_os_error
from harness.system.tools import scratch_folder
from harness.triage.context import Budget
from harness.trials.loop import Trial

#: Past a hunt's time: how long a stage of triage may take, until when one is started, and when all stops.
_LATE_STAGE_SECONDS, _LATE_START_SECONDS, _LATE_STOP_SECONDS = 15, 30, 75
_SAVE_SECONDS = 5


class _Trials(NamedTuple):
    number: int
    targets: list[str]


class _Check(NamedTuple):
    target: str


@dataclass(frozen=True)
class _Survey:
    target: str


_Job = _Trials | Waiting | _Check | _Survey


@dataclass
class _Health:
    """Of a target, in this process's lifetime."""

    #: Outages with no finished task between them.
    setbacks: int = 0
    next_check: float = 0.0
    #: Trials in a row that made no variant.
    skips: int = 0
    #: Steps of its survey that have failed by a fault of ours.
    survey_faults: int = 0


class Hunt:
    def __init__(self, plan: Plan, ledger: Ledger, jobs: int) -> None:
        self._plan, self._ledger, self.state, self._jobs = plan, ledger, ledger.state, jobs
        self._health = {name: _Health() for name in self.state.lanes}
        self._deadline = time.monotonic() + (plan.request.seconds or math.inf) - self.state.seconds
        #: When each case that had a setback may be tried again.
        self._retry_at: dict[int, float] = {}
        self._saved, self._coverage = -math.inf, Coverage(plan.cache)
        for lane in self.state.lanes.values():
            lane.survey_progress = 0 if plan.request.is_surveyed else None
        #: Set it, from a signal handler too, to end the hunt and keep what it has found.
        self.is_stopped = False

    def run(self, on_tick: Callable[[], None]) -> None:
        try:
            with self._pool() as pool:
                self._keep_busy(pool, on_tick)
            if self.is_stopped and any(
                self._next_trial(name, set()) is not None for name in self.state.lanes
            ):
                self.state.error = f"the hunt was stopped after {self._share_done()}"
            for waiting in list(self.state.waiting.values()):
                self._ledger.report_unfinished(waiting)
            self._coverage.save()
            self._try_baseline(self._plan.request.baseline)
            self.state.has_ended = True
            self._ledger.save()
        except OSError as error:
            self.state.error = f"the hunt could not go on: {describe_os_error(error)}"

    @contextlib.contextmanager
    def _pool(self) -> Iterator[WorkerPool[Any]]:
        with scratch_folder() as scratch:
            pool = WorkerPool[Any](functools.partial(Tasks, self._plan, scratch), self._jobs, TASK_SECONDS)
            with contextlib.closing(pool):
                yield pool

    def _share_done(self) -> str:
        request, state = self._plan.request, self.state
        if request.trials:
            return f"{state.trials} of {request.trials * len(state.lanes)} trials"
        return f"{state.seconds:.0f} of {request.seconds:g} seconds"

    def _try_baseline(self, name: str) -> None:
        """A finding stays new unless its reproducer is seen to fail there."""
        for finding in self.state.findings.values():
            finding.is_in_baseline = False
        if not (left := self.state.new_findings if name else []):
            return
        with self._pool() as pool:
            while (left or pool.busy) and not self.is_stopped:
                while left and pool.idle:
                    finding = left.pop()
                    pool.start(
                        finding, "baseline", self._ledger.folder.path / finding.summary["bundle"], name
                    )
                for finding, answer in pool.finished(0.25):
                    finding.is_in_baseline = answer is True
                    if not isinstance(answer, bool):
                        self.state.error = (
                            self.state.error or f"the baseline {name} could not be used: {answer.cause}"
                        )

    def _keep_busy(self, pool: WorkerPool[_Job], on_tick: Callable[[], None]) -> None:
        last = time.monotonic()
        self._deadline = max(last, self._deadline)
        while (
            not self.is_stopped
            and last < self._deadline + _LATE_STOP_SECONDS
            and (pool.busy or self._has_work())
        ):
            if last > self._saved + _SAVE_SECONDS:
                self._saved = last
                self._ledger.save()
                self._coverage.save()
            while pool.idle and self._hand_out(pool):
                pass
            busy = list(pool.busy.values())
            for job, answer in pool.finished(0.25):
                self._take(job, Setback(answer.cause) if isinstance(answer, WorkerDied) else answer)
            now = time.monotonic()
            if any(isinstance(job, _Survey) for job in busy):
                self._deadline += now - last  # A survey is done once, and takes nothing of the budget.
            else:
                self._add_time(max(0, min(now, self._deadline) - last))
            self.state.busy_seconds += (now - last) * len(busy)
            self.state.triage_seconds += (now - last) * sum(isinstance(job, Waiting) for job in busy)
            last = now
            on_tick()

    def _add_time(self, seconds: float) -> None:
        self.state.seconds += seconds
        for lane in self.state.lanes.values():
            lane.lost_seconds += seconds if lane.outage else 0

    def _has_work(self) -> bool:
        return any(self._wants(name) and not self._is_given_up(name) for name in self.state.lanes)

    def _wants(self, name: str) -> bool:
        """Whether there is something to do on the target, once it is well."""
        return self._next_trial(name, set()) is not None or any(w.target == name for w in self._to_triage())

    def _is_given_up(self, name: str) -> bool:
        """A hunt for a time waits for a target as long as it lasts."""
        may_wait = time.monotonic() < self._deadline < math.inf
        return self._health[name].setbacks >= queue.MOST_ATTEMPTS and not may_wait

    def _next_trial(self, name: str, running: set[int]) -> int | None:
        lane, most = self.state.lanes[name], self._plan.request.trials
        has_run_dry = (
            most is None and self._health[name].skips >= 2 * len(self._plan.originals.corpus) + self._jobs
        )
        has_run_dry = has_run_dry or self._health[name].survey_faults >= queue.MOST_ATTEMPTS
        if has_run_dry or time.monotonic() >= self._deadline:
            return None
        number = min(lane.unfinished.keys() - running, default=lane.next_number)
        return number if most is None or number < most else None

    def _to_triage(self) -> list[Waiting]:
        if time.monotonic() > self._deadline + _LATE_START_SECONDS:
            return []
        return [waiting for waiting in self.state.waiting.values() if not waiting.is_set_aside]

    def _hand_out(self, pool: WorkerPool[_Job]) -> bool:
        """Starts one task, if there is one to start."""
        state, busy, now = self.state, list(pool.busy.values()), time.monotonic()
        for name, lane in state.lanes.items():
            is_due = lane.outage and now >= self._health[name].next_check and not self._is_given_up(name)
            if is_due and _Check(name) not in busy and self._wants(name):
                pool.start(_Check(name), "check", name)
                return True
        well = [name for name, lane in state.lanes.items() if not lane.outage]
        unsurveyed = [
            name
            for name in well
            if state.lanes[name].survey_progress is not None and self._next_trial(name, set()) is not None
        ]
        for name in sorted(unsurveyed, key=lambda name: state.lanes[name].survey_progress or 0):
            if _Survey(name) not in busy:
                pool.start(_Survey(name), "survey", name)
                return True
        trials = [job for job in busy if isinstance(job, _Trials)]
        backlog = Counter(waiting.target for waiting in self._to_triage())
        numbers = {
            name: self._next_trial(name, {job.number for job in trials if name in job.targets})
            for name in well
            if backlog[name] < queue.MOST_WAITING and not unsurveyed
        }
        number = min((number for number in numbers.values() if number is not None), default=None)
        if waiting := self._choose_case(busy, well, is_fuzzing=number is not None):
            bundles = {
                id_: self._ledger.folder.path / f.summary["bundle"] for id_, f in state.findings.items()
            }
            known = [found for found in state.known if found.target == waiting.target]
            pool.start(
                waiting, "triage", self._ledger.folder.case_file(waiting.id), known, bundles, self._budget()
            )
            return True
        if number is None:
            return False
        names = [name for name in numbers if numbers[name] == number]
        for lane in (state.lanes[name] for name in names):
            lane.unfinished.setdefault(number, 0)
            lane.next_number = max(lane.next_number, number + 1)
        pool.start(
            _Trials(number, names),
            "trials",
            number,
            names,
            state.known if self._plan.request.feedback else [],
        )
        return True

    def _choose_case(self, busy: list[_Job], well: list[str], is_fuzzing: bool) -> Waiting | None:
        running, now = [job for job in busy if isinstance(job, Waiting)], time.monotonic()
        due = [w for w in self._to_triage() if w.target in well and now >= self._retry_at.get(w.id, 0)]
        for is_quick in (True, False):
            ready = [waiting for waiting in due if waiting.is_quick == is_quick]
            room = queue.triage_share(self._jobs, is_fuzzing) - sum(w.is_quick == is_quick for w in running)
            lists = (ready, running, [waiting for waiting in ready if waiting.is_named])
            keys, taken, named = ([f"{w.target} {w.key}" for w in cases] for cases in lists)
            if chosen := queue.next_to_triage(keys, taken, min(1, room), set(named)):
                return ready[chosen[0]]
        return None

    def _budget(self) -> Budget:
        usual = Budget.of(self._plan.request.triage_seconds, self._plan.request.seconds)
        left = max(0, self._deadline - time.monotonic()) + _LATE_STAGE_SECONDS
        return Budget(min(usual.shrinking, left), min(usual.reducing, left))

    def _take(self, job: _Job, answer: Any) -> None:
        if isinstance(job, _Check):
            self.state.lanes[job.target].outage, self._saved = "", -math.inf
            if answer:
                self._take_out_of_service(job.target, answer.cause)
        elif isinstance(job, _Survey):
            self._take_survey(job.target, answer)
        elif isinstance(job, Waiting):
            self._take_triage(job, answer)
        else:
            for n, name in enumerate(job.targets):
                self._take_trial(job.number, name, answer if isinstance(answer, Setback) else answer[n])

    def _take_survey(self, name: str, answer: Surveyed | Setback) -> None:
        if isinstance(answer, Surveyed):
            self._ledger.add_survey(name, answer)
        elif answer.is_outage:
            self._take_out_of_service(name, answer.cause)
        else:
            self._health[name].survey_faults += 1
            self._ledger.add_fault(f"the survey of {name}: {answer.cause}")

    def _take_trial(self, number: int, name: str, answer: Trial | Setback) -> None:
        lane, health = self.state.lanes[name], self._health[name]
        if isinstance(answer, Trial):
            self._ledger.add_trial(answer)
            if answer.edges:
                counts = self._coverage.add(answer.build.digest, answer.edges)
                lane.exercised.note_edges(self.state.seconds, *counts)
            health.skips = health.skips + 1 if answer.input.log is None else 0
            if answer.outage:
                self._take_out_of_service(name, answer.outage)
            elif answer.outcome == "ok" and not lane.outage:
                health.setbacks = 0
        elif answer.needs_survey:
            lane.survey_progress = lane.survey_progress or 0
        elif answer.is_outage:
            self._take_out_of_service(name, answer.cause)
        else:
            lane.unfinished[number] += 1
            if lane.unfinished[number] >= queue.MOST_ATTEMPTS:
                del lane.unfinished[number]
                health.skips += 1
                self._ledger.add_fault(f"trial {number} on {name}: {answer.cause}")

    def _take_triage(self, waiting: Waiting, answer: Bundled | Setback) -> None:
        if isinstance(answer, Bundled):
            self._ledger.add_triaged(waiting, *answer)
            self._health[waiting.target].setbacks = 0
            return
        waiting.attempts += 1
        self._retry_at[waiting.id] = time.monotonic() + queue.pause_after(waiting.attempts)
        if answer.is_outage:
            self._take_out_of_service(waiting.target, answer.cause)
        elif waiting.is_set_aside:
            self._ledger.add_fault(f"triage of {self._ledger.folder.case_file(waiting.id)}: {answer.cause}")
        if waiting.is_set_aside:
            self._ledger.report_unfinished(waiting)
            self._ledger.save()

    def _take_out_of_service(self, name: str, cause: str) -> None:
        lane, health = self.state.lanes[name], self._health[name]
        if not lane.outage:
            health.setbacks += 1
            health.next_check = time.monotonic() + queue.pause_after(health.setbacks)
        lane.outage = cause
        self._saved = -math.inf
