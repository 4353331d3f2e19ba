"""A bar on a terminal, and now and then a line anywhere else."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from cli.console import say

if TYPE_CHECKING:
    from harness.hunt.hunt import Hunt

_LINE_SECONDS = 30


@contextlib.contextmanager
def progress() -> Iterator[Callable[[float, str], None]]:
    """Gives a function that takes the part that is done, from 0 to 1, and some words."""
    console, printed = Console(stderr=True), time.monotonic()
    columns = (TimeElapsedColumn(), BarColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=console, disable=not console.is_terminal, transient=True) as bar:
        task = bar.add_task("", total=1.001)

        def update(done: float, words: str) -> None:
            nonlocal printed
            bar.update(task, completed=min(1, done), description=words)
            if not console.is_terminal and time.monotonic() > printed + _LINE_SECONDS:
                printed = time.monotonic()
                say(words)

        yield update


@contextlib.contextmanager
def hunt_progress(hunt: "Hunt", trials: int | None, seconds: float | None) -> Iterator[Callable[[], None]]:
    start, ledger, announced = time.monotonic(), hunt.ledger, 0
    with progress() as update:

        def on_tick() -> None:
            nonlocal announced
            elapsed = time.monotonic() - start
            for group in list(ledger.findings)[announced:]:
                say(f"new: {group.target}: {group.kind}: {group.title}")
            announced = len(ledger.findings)
            words = f"{ledger.trials} trials ({ledger.trials / elapsed:.1f}/s), {announced} findings"
            update(
                ledger.trials / trials if trials else elapsed / (seconds or 1),
                f"{words}, {hunt.waiting} to triage",
            )

        yield on_tick
