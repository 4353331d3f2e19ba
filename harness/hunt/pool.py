"""Processes that each do one task at a time. One that dies or overruns is replaced."""

import contextlib
import multiprocessing
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, TypeVar

from harness.system.parallel import serve_parent

Label = TypeVar("Label")
#: A task's own deadline raises an exception in it. A process that is still busy this much later is killed.
_GRACE_SECONDS = 30


@dataclass(frozen=True)
class WorkerDied:
    cause: str


def _serve(make_tasks: Callable[[], object], pipe: Connection, parents_end: Connection, parent: int) -> None:
    parents_end.close()
    serve_parent(parent)
    tasks = make_tasks()
    with contextlib.suppress(EOFError, OSError):
        while True:
            method, arguments = pipe.recv()
            pipe.send(getattr(tasks, method)(*arguments))


class WorkerPool(Generic[Label]):
    """A task is a call of a method of the object that `make_tasks` makes in each process."""

    def __init__(self, make_tasks: Callable[[], object], size: int, task_seconds: float) -> None:
        self._make_tasks, self._seconds = make_tasks, task_seconds + _GRACE_SECONDS
        self._processes: dict[Connection, multiprocessing.process.BaseProcess] = {}
        self._started: dict[Connection, float] = {}
        self.idle = [self._spawn() for _ in range(size)]
        #: What the caller said each busy process is doing.
        self.busy: dict[Connection, Label] = {}

    def start(self, label: Label, method: str, *arguments: object) -> None:
        pipe = self.idle.pop()
        self.busy[pipe], self._started[pipe] = label, time.monotonic()
        with contextlib.suppress(OSError):  # It died while idle, which `finished` then finds.
            pipe.send((method, arguments))

    def finished(self, seconds: float) -> list[tuple[Label, Any]]:
        """The label and the answer of each task that ends within that time."""
        ready, found = wait(list(self.busy), seconds), []
        for pipe in list(self.busy):
            if pipe in ready:
                try:
                    answer = pipe.recv()
                except (EOFError, OSError):
                    answer = WorkerDied("a process of the hunt was killed")
            elif time.monotonic() > self._started[pipe] + self._seconds:
                answer = WorkerDied("a process of the hunt was stuck")
            else:
                continue
            found.append((self.busy.pop(pipe), answer))
            if isinstance(answer, WorkerDied):
                self._kill(pipe)
                pipe = self._spawn()
            self.idle.append(pipe)
        return found

    def close(self) -> None:
        for pipe in list(self._processes):
            self._kill(pipe)

    def _spawn(self) -> Connection:
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe()
        arguments = (self._make_tasks, theirs, ours, os.getpid())
        self._processes[ours] = context.Process(target=_serve, args=arguments, daemon=True)
        self._processes[ours].start()
        theirs.close()
        return ours

    def _kill(self, pipe: Connection) -> None:
        process = self._processes.pop(pipe)
        process.kill()
        process.join(_GRACE_SECONDS)
        self._started.pop(pipe, None)
        pipe.close()
