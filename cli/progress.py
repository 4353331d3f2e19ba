"""A bar on a terminal, and now and then a line anywhere else."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from cli.console import say
from harness.model.words import counted

if TYPE_CHECKING:
    from harness.hunt.state import State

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
def hunt_progress(state: "State") -> Iterator[Callable[[], None]]:
    request, announced, outages = state.request, set(state.findings), dict.fromkeys(state.lanes, False)
    with progress() as update:

        def on_tick() -> None:
            for id_ in sorted(state.findings.keys() - announced):
                announced.add(id_)
                say("new: {target}: {kind}: {signature}".format_map(state.findings[id_].summary))
            for name, lane in state.lanes.items():
                if lane.outage and not outages[name]:
                    say(f"{name} is out of service, and will be tried again: {lane.outage}")
                outages[name] = bool(lane.outage)
            if request.trials:
                done = state.trials / (request.trials * len(state.lanes))
            else:
                done = state.seconds / (request.seconds or 1)
            words = f"{counted(state.trials, 'trial')} ({state.trials / max(1, state.seconds):.1f}/s)"
            found = counted(len(state.new_findings), "finding")
            update(done, f"{words}, {found}, {len(state.waiting)} to triage")

        yield on_tick
