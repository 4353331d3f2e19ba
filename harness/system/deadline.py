"""Ends our own code when it runs for too long. Children have limits of their own."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

#: For a batch of trials, or the triage of one failure. A hang alone may be given 8 minutes.
TASK_SECONDS = 1800
#: Code that catches every exception may swallow the first, so it is raised again this often.
_REPEAT_SECONDS = 1


class DeadlineError(Exception):
    pass


@contextlib.contextmanager
def deadline(seconds: float, what: str, of_cpu: bool = False) -> Iterator[Callable[[], object]]:
    """Gives a function that starts the time afresh. One deadline of each clock may be open at a time.

    Signals reach only the main thread, so other threads get no deadline.
    """
    if threading.current_thread() is not threading.main_thread():
        yield lambda: None
        return
    timer, number = (
        (signal.ITIMER_VIRTUAL, signal.SIGVTALRM) if of_cpu else (signal.ITIMER_REAL, signal.SIGALRM)
    )

    def expire(*_: object) -> None:
        raise DeadlineError(f"{what} took more than {seconds:g} seconds")

    previous = signal.signal(number, expire)
    signal.setitimer(timer, seconds, _REPEAT_SECONDS)
    try:
        yield lambda: signal.setitimer(timer, seconds, _REPEAT_SECONDS)
    finally:
        signal.setitimer(timer, 0)
        signal.signal(number, previous)
