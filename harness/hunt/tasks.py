"""What a hunt's processes do."""

import tempfile
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from fuzzcore.generator.policy import Wishes
from harness.bundles.bundle import bundle_files, read_bundle
from harness.hunt.plan import Plan
from harness.model import stored
from harness.oracle.memory import Qualifications
from harness.system.deadline import TASK_SECONDS, deadline
from harness.system.files import describe_os_error, replace_file
from harness.system.tools import check_scratch_space
from harness.targets.base import Target, TargetError
from harness.targets.registry import Targets
from harness.triage.case import Case
from harness.triage.context import Budget
from harness.triage.known import Known
from harness.triage.recheck import is_in_baseline
from harness.triage.triage import Triaged, triage
from harness.trials.feedback import Feedback
from harness.trials.loop import Trial, TrialLoop
from harness.trials.survey import Survey, UnsurveyedError, survey_key
from harness.trials.surveys import Surveys

T = TypeVar("T")
_CHECKPOINT_SECONDS = 1


@dataclass(frozen=True)
class Setback:
    """A task did not get to its end, and is still to do."""

    cause: str
    #: Whether the target or the disk cannot be used for now. Otherwise the fault is ours.
    is_outage: bool = False
    #: Whether it only has to wait for the survey of a new build.
    needs_survey: bool = False


class Bundled(NamedTuple):
    triaged: Triaged
    #: None where triage did not get as far as a reproducer.
    files: dict[str, bytes] | None


class Surveyed(NamedTuple):
    key: str
    #: From 0 to 1. The rest is empty until it is 1.
    progress: float
    counts: dict[str, int]
    cases: list[Case]


def _attempt(task: Callable[[], T]) -> T | Setback:
    try:
        with deadline(TASK_SECONDS, "the task"):
            return task()
    except UnsurveyedError:
        return Setback("its build has changed", needs_survey=True)
    except TargetError as error:
        return Setback(error.cause, is_outage=True)
    except OSError as error:
        return Setback(describe_os_error(error), is_outage=True)
    except Exception:
        return Setback(traceback.format_exc())


class Tasks:
    def __init__(self, plan: Plan, scratch: Path) -> None:
        # The parent removes it all, however this process ends.
        tempfile.tempdir = str(scratch)
        self._targets = Targets(plan.config)
        names = [original.name for original in plan.originals.corpus]
        self._feedback = Feedback(names) if plan.request.feedback else None
        qualified = Qualifications(plan.cache, scratch, plan.requalify_before)
        self._surveys, request = Surveys(plan.cache, scratch, plan.requalify_before), plan.request
        self._is_surveyed, wishes = request.is_surveyed, Wishes(request.avoid, request.favour)
        self._loop = TrialLoop(
            plan.originals, plan.settings, self._targets, qualified, self._feedback, wishes, self._surveyed
        )

    def _surveyed(self, target: Target) -> Survey | None:
        survey = self._surveys.so_far(target) if self._is_surveyed else None
        if survey and not survey.is_finished:
            raise UnsurveyedError
        return survey

    def survey(self, name: str) -> Surveyed | Setback:
        """One step of it."""

        def task() -> Surveyed:
            target = self._targets[name]
            key, survey = survey_key(target), self._surveys.advanced(target, self._targets.tools)
            if not survey.is_finished:
                return Surveyed(key, survey.progress, {}, [])
            return Surveyed(key, 1, survey.counts, survey.cases_on(target))

        return _attempt(task)

    def trials(self, number: int, names: Sequence[str], known: Sequence[Known]) -> list[Trial | Setback]:
        """One answer for each target."""
        if self._feedback:
            self._feedback.know(known)
        return [_attempt(lambda: self._loop.run(number, self._targets[name])) for name in names]  # noqa: B023

    def triage(
        self, path: Path, known: Sequence[Known], bundles: Mapping[int, Path], budget: Budget
    ) -> Bundled | Setback:
        """The case is in that file, which also takes its progress."""
        saved = 0.0

        def on_progress(case: Case) -> None:
            nonlocal saved
            if time.monotonic() > saved + _CHECKPOINT_SECONDS:
                replace_file(path, stored.dump(case))
                saved = time.monotonic()

        def task() -> Bundled:
            case, tools = stored.load(Case, path.read_bytes()), self._targets.tools
            triaged = triage(
                case, self._targets, known, lambda id_: read_bundle(bundles[id_]), budget, on_progress
            )
            return Bundled(triaged, bundle_files(triaged.case, tools) if triaged.case.judgement else None)

        return _attempt(task)

    def baseline(self, bundle: Path, name: str) -> bool | Setback:
        return _attempt(lambda: is_in_baseline(read_bundle(bundle), self._targets[name], self._targets.tools))

    def check(self, name: str) -> Setback | None:
        def task() -> None:
            check_scratch_space()
            self._targets[name].check_health()

        return _attempt(task)
