"""Hands out trials and triage, until the budget is spent or the hunt is stopped."""

import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from harness.bundles.bundle import bundle_files
from harness.hunt.ledger import Ledger
from harness.hunt.pool import Crew, Filed, Mishap, Plan
from harness.system.tools import scratch_folder
from harness.targets.registry import Targets
from harness.triage.case import Case
from harness.triage.grouping import Group, group_of
from harness.triage.triage import MOST_WAITING, Budget, as_it_is, is_worth_shrinking

#: How long past a hunt's time a stage of triage may go on.
_OVERTIME_SECONDS = 15
_SAVE_SECONDS = 5


@dataclass(frozen=True)
class _Job:
    """Triage of a case, or a look at the original with this index."""

    target: str
    case: Case | None = None
    index: int = 0

    @property
    def key(self) -> tuple[str, str, str]:
        """Jobs with one key could make the same finding, so they run one after another."""
        return (
            (self.target, self.case.failure.kind, self.case.failure.signature)
            if self.case
            else (self.target, "", "")
        )


class Hunt:
    def __init__(
        self, plan: Plan, ledger: Ledger, jobs: int, trials: int | None, seconds: float | None
    ) -> None:
        self._plan, self.ledger, self._jobs = plan, ledger, jobs
        self._most_trials = math.inf if trials is None else trials
        self._deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        self._targets = list(plan.targets)
        self._waiting: list[_Job] = []
        self._turns = Counter[tuple[str, str, str]]()
        self._skips_in_a_row = 0
        self._next_number = 0
        self._triaged: set[tuple[str, str, str]] = set()
        #: Set it, from a signal handler too, to end the hunt and keep what it has found.
        self.is_stopped = False

    @property
    def waiting(self) -> int:
        return sum(job.case is not None for job in self._waiting)

    @property
    def _is_fuzzing(self) -> bool:
        has_work = bool(self._targets) and self._skips_in_a_row < 2 * len(self._plan.members) + self._jobs
        is_bounded = self._most_trials < math.inf and bool(self._targets)
        return (
            (has_work or is_bounded)
            and self._next_number < self._most_trials
            and time.monotonic() < self._deadline
        )

    def run(self, on_tick: Callable[[], None]) -> None:
        with scratch_folder() as scratch:
            crew, saved = Crew(self._plan, scratch, self._jobs), -math.inf
            try:
                while not self.is_stopped:
                    self._hand_out(crew)
                    if not crew.busy:
                        break
                    for label, answer in crew.finished(0.25):
                        self._take(label, answer)
                    if time.monotonic() > saved + _SAVE_SECONDS:
                        saved = time.monotonic()
                        self.ledger.save()
                    on_tick()
            finally:
                crew.close()
                self._keep_unfinished([*(job for job in crew.busy.values() if job), *self._waiting])
                self.ledger.save()

    def _hand_out(self, crew: Crew) -> None:
        while crew.idle:
            running = [job for job in crew.busy.values() if job]
            is_late = time.monotonic() >= self._deadline
            # A common bug must not starve fuzzing: half the processes stay with it.
            has_room = not self._is_fuzzing or len(running) < max(1, self._jobs // 2)
            ready = [
                job for job in self._waiting if has_room and all(job.key != other.key for other in running)
            ]
            if is_late:
                ready = [job for job in ready if job.case and job.key not in self._triaged]
            if ready:
                # Nor may it hide a rare one: the signature with the fewest turns goes first.
                job = min(ready, key=lambda job: self._turns[job.key])
                self._waiting = [other for other in self._waiting if other is not job]
                self._turns[job.key] += 1
                task = ("triage", job.case) if job.case else ("original", job.index, job.target)
                crew.start(job, task[0], *task[1:], self.ledger.known, self._budget())
            elif self._is_fuzzing:
                crew.start(
                    None, "trials", self._next_number, self._targets, self.ledger.confirmed, self.ledger.known
                )
                self._next_number += 1
            else:
                return

    def _budget(self) -> Budget:
        left, usual = max(0, self._deadline - time.monotonic()) + _OVERTIME_SECONDS, Budget()
        return Budget(min(usual.shrinking, left), min(usual.reducing, left))

    def _take(self, job: _Job | None, answer: Any) -> None:
        if isinstance(answer, Mishap):
            if answer.target:
                self.ledger.out_of_service[answer.target] = answer.message
                self._targets = [name for name in self._targets if name != answer.target]
            else:
                self.ledger.add_fault(answer.message)
                self._skips_in_a_row += 1
        elif job:
            self._file(job, answer)
        else:
            for trial, case in answer:
                self.ledger.add_trial(trial)
                if trial.specimen.number < len(self._plan.members):
                    self._waiting.append(_Job(trial.target, index=trial.specimen.number))
                if case:
                    self._queue(_Job(trial.target, case))
            is_idle = all(trial.specimen.log is None for trial, _ in answer)
            self._skips_in_a_row = self._skips_in_a_row + 1 if is_idle else 0

    def _queue(self, job: _Job) -> None:
        assert job.case
        group = group_of(job.case) if job.case.failure.names_its_cause else None
        finding = self.ledger.findings.get(group) if group else None
        if group and finding and not is_worth_shrinking(finding.known, True, job.case.is_flaky):
            self.ledger.add_hit(group, None, None)
        elif sum(other.key == job.key for other in self._waiting) < MOST_WAITING:
            self._waiting.append(job)
        else:
            self._count_untriaged(job.case)

    def _file(self, job: _Job, filed: Filed) -> None:
        triaged = filed.triaged
        self._triaged.add(job.key)
        if triaged and triaged.group:
            self.ledger.add_hit(triaged.group, triaged.reproducer, filed.files, triaged.narrowed)
            self.ledger.save()
        elif job.case and triaged:
            self.ledger.remarks[f"{job.target}: {triaged.remark}"] += 1
            counts = self.ledger.outcomes[job.target]
            counts["flaky" if job.case.is_flaky else job.case.failure.kind] -= 1
            counts["inconclusive"] += 1

    def _count_untriaged(self, case: Case) -> None:
        if case.failure.names_its_cause and group_of(case) in self.ledger.findings:
            self.ledger.add_hit(group_of(case), None, None)
        else:
            self.ledger.untriaged += 1

    def _keep_unfinished(self, jobs: list[_Job]) -> None:
        """The first of each signature gets a bundle, though it is not shrunk."""
        with Targets(self._plan.config) as targets:
            for job in jobs:
                if job.case and job.target in self._targets and job.key not in self._triaged:
                    group = Group(*job.key)
                    self._triaged.add(job.key)
                    found = as_it_is(job.case, targets[job.target])
                    self.ledger.add_hit(group, found, bundle_files(found, group.title, targets.tools))
                elif job.case:
                    self._count_untriaged(job.case)
