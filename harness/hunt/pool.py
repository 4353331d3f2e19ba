"""Processes that each do one task at a time. A task is a call of a method of the process's `Hand`."""

import multiprocessing
import os
import signal
import tempfile
import traceback
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from fuzzcore import Settings
from harness.bundles.bundle import bundle_files
from harness.oracle.judge import Failure
from harness.oracle.memory import Qualifications
from harness.system.config import Config
from harness.targets.base import TargetError
from harness.targets.registry import Targets
from harness.triage.case import Case, case_of
from harness.triage.grouping import Group
from harness.triage.originals import triage_original
from harness.triage.triage import Budget, Known, Triaged, triage
from harness.trials.feedback import Feedback
from harness.trials.loop import Original, Trial, TrialLoop


@dataclass(frozen=True)
class Plan:
    members: Sequence[Original]
    targets: Sequence[str]
    seed: int
    settings: Settings
    config: Config
    cache: Path
    feedback: bool = False


@dataclass(frozen=True)
class Filed:
    triaged: Triaged | None
    #: The bundle, if triage made a reproducer.
    files: dict[str, bytes] | None = None


@dataclass(frozen=True)
class Mishap:
    message: str
    #: The target that cannot be used any more, if that is what happened. Otherwise the fault is ours.
    target: str = ""


class Hand:
    def __init__(self, plan: Plan, scratch: Path) -> None:
        self._plan, self._targets = plan, Targets(plan.config)
        self._qualified = Qualifications(plan.cache, scratch)
        self._feedback = Feedback([member.name for member in plan.members]) if plan.feedback else None
        self._loop = TrialLoop(
            plan.members, plan.seed, plan.settings, plan.config.tools, self._qualified, self._feedback
        )

    def trials(
        self,
        number: int,
        names: Sequence[str],
        confirmed: Collection[tuple[str, Failure]],
        known: Mapping[Group, Known],
    ) -> list[tuple[Trial, Case | None]]:
        if self._feedback:
            self._feedback.know(about.lesson for about in known.values())
        trials = self._loop.run(number, [self._targets[name] for name in names], confirmed)
        return [(trial, case_of(trial)) for trial in trials]

    def triage(self, case: Case, known: Mapping[Group, Known], budget: Budget) -> Filed:
        return self._filed(triage(case, self._targets, known, budget))

    def original(self, index: int, name: str, known: Mapping[Group, Known], budget: Budget) -> Filed:
        member = self._plan.members[index]
        qualification = self._qualified(member, self._targets[name])
        return self._filed(
            triage_original(member, name, qualification, self._targets, known, budget, self._plan.targets)
        )

    def _filed(self, triaged: Triaged | None) -> Filed:
        if not (triaged and triaged.group and triaged.reproducer):
            return Filed(triaged)
        return Filed(triaged, bundle_files(triaged.reproducer, triaged.title, self._targets.tools))


def _serve(plan: Plan, scratch: Path, pipe: Connection, parents_end: Connection) -> None:
    parents_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # The parent removes it all, however this process ends.
    tempfile.tempdir = str(scratch)
    hand, parent = Hand(plan, scratch), os.getppid()
    while os.getppid() == parent:
        if not pipe.poll(1):
            continue
        method, arguments = pipe.recv()
        try:
            answer = getattr(hand, method)(*arguments)
        except TargetError as error:
            answer = Mishap(str(error), error.target)
        except Exception:
            answer = Mishap(traceback.format_exc())
        pipe.send(answer)


class Crew:
    def __init__(self, plan: Plan, scratch: Path, size: int) -> None:
        self._plan, self._scratch = plan, scratch
        self._processes: dict[Connection, multiprocessing.process.BaseProcess] = {}
        self.idle = [self._hire() for _ in range(size)]
        #: What the caller said each busy process is doing.
        self.busy: dict[Connection, Any] = {}

    def start(self, label: object, method: str, *arguments: object) -> None:
        pipe = self.idle.pop()
        self.busy[pipe] = label
        pipe.send((method, arguments))

    def finished(self, seconds: float) -> list[tuple[Any, Any]]:
        """The label and the answer of each task that ends within that time."""
        found = []
        for pipe in wait(list(self.busy), seconds):
            assert isinstance(pipe, Connection)
            label = self.busy.pop(pipe)
            try:
                found.append((label, pipe.recv()))
            except (EOFError, OSError):
                self._dismiss(pipe)
                found.append((label, Mishap("a process of the hunt was killed")))
                pipe = self._hire()
            self.idle.append(pipe)
        return found

    def close(self) -> None:
        for pipe in list(self._processes):
            self._dismiss(pipe)

    def _hire(self) -> Connection:
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe()
        self._processes[ours] = context.Process(
            target=_serve, args=(self._plan, self._scratch, theirs, ours), daemon=True
        )
        self._processes[ours].start()
        theirs.close()
        return ours

    def _dismiss(self, pipe: Connection) -> None:
        process = self._processes.pop(pipe)
        process.kill()
        process.join()
        pipe.close()
