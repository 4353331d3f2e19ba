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
    from harness.system.config import Tools
    from harness.targets.base import Target
    from harness.trials.survey import Survey

_LINE_SECONDS, _SURVEY_LINE_SECONDS = 30, 5


@contextlib.contextmanager
def progress() -> Iterator[Callable[..., None]]:
    """Gives a function that takes the part that is done, from 0 to 1, and some words."""
    console, printed = Console(stderr=True), time.monotonic()
    columns = (TimeElapsedColumn(), BarColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=console, disable=not console.is_terminal, transient=True) as bar:
        task = bar.add_task("", total=1.001)

        def update(done: float, words: str, pause: float = _LINE_SECONDS) -> None:
            nonlocal printed
            bar.update(task, completed=min(1, done), description=words)
            if not console.is_terminal and time.monotonic() > printed + pause:
                printed = time.monotonic()
                say(words)

        yield update


def surveyed(target: "Target", tools: "Tools") -> "Survey":
    """The stored survey of the target's build. If there is none, it is done now."""
    from harness.oracle.memory import default_folder
    from harness.trials.surveys import Surveys

    with progress() as update:

        def on_progress(survey: "Survey") -> None:
            words = f"surveying this build of {target.name} once: {survey.progress:.0%}"
            update(survey.progress, words, _SURVEY_LINE_SECONDS)

        return Surveys(default_folder()).finished(target, tools, on_progress)


@contextlib.contextmanager
def hunt_progress(state: "State") -> Iterator[Callable[[], None]]:
    from harness.trials.survey import summary_of

    request, announced, outages = state.request, set(state.findings), dict.fromkeys(state.lanes, False)
    surveys = {name: lane.survey for name, lane in state.lanes.items()}
    with progress() as update:

        def on_tick() -> None:
            for id_ in sorted(state.findings.keys() - announced):
                announced.add(id_)
                say("new: {target}: {kind}: {signature}".format_map(state.findings[id_].summary))
            for name, lane in state.lanes.items():
                if lane.outage and not outages[name]:
                    say(f"{name} is out of service, and will be tried again: {lane.outage}")
                if lane.survey != surveys[name]:
                    say(f"{name}: {summary_of(lane.surveyed)}")
                outages[name], surveys[name] = bool(lane.outage), lane.survey
            lanes = state.lanes.items()
            if waiting := {
                n: lane.survey_progress for n, lane in lanes if lane.survey_progress and not lane.outage
            }:
                shares = ", ".join(f"{name} {share:.0%}" for name, share in waiting.items())
                update(
                    min(waiting.values()), f"surveying each new build once: {shares}", _SURVEY_LINE_SECONDS
                )
                return
            if request.trials:
                done = state.trials / (request.trials * len(state.lanes))
            else:
                done = state.seconds / (request.seconds or 1)
            words = f"{counted(state.trials, 'trial')} ({state.trials / max(1, state.seconds):.1f}/s)"
            found = counted(len(state.new_findings), "finding")
            if edges := sum(lane.exercised.edges[-1][1] for _, lane in lanes if lane.exercised.edges):
                words += f", {edges:,} edges"
            update(done, f"{words}, {found}, {len(state.waiting)} to triage")

        yield on_tick
