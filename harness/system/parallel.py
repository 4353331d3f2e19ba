"""Work that keeps Python busy, spread over the cores."""

import itertools
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_ORPHAN_POLL_SECONDS = 0.2
#: For fewer tasks, starting processes costs more than it saves.
_WORTH_PROCESSES = 64


def serve_parent(parent: int) -> None:
    """For a child process: the parent decides when to stop, and an orphan must write nothing more."""

    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(_ORPHAN_POLL_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def in_parallel(tasks: Iterable[Callable[[], T]], count: int) -> Iterator[T]:
    """Their results, in order. Only a few are held at a time. `count` is about how many there are."""
    pool: Executor = ThreadPoolExecutor(min(4, CORES))
    if count >= _WORTH_PROCESSES:
        pool = ProcessPoolExecutor(
            min(16, CORES), multiprocessing.get_context("spawn"), serve_parent, (os.getpid(),)
        )
    started = map(pool.submit, tasks)
    try:
        pending: deque[Future[T]] = deque(itertools.islice(started, 32))
        while pending:
            yield pending.popleft().result()
            pending.extend(itertools.islice(started, 1))
    finally:
        pool.shutdown(cancel_futures=True)
