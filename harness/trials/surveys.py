"""Where a command with no database keeps surveys, so that each build has only one."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from fuzzcore import InputError
from harness.model import stored
from harness.system.config import Tools
from harness.system.files import replace_file
from harness.targets.base import Target
from harness.trials.survey import Survey, survey_key
from harness.trials.surveying import advance

#: How long a survey goes on before it is saved, and its progress is shown.
STEP_SECONDS = 2


class Surveys:
    def __init__(self, folder: Path, scratch: Path | None = None, not_before: float = 0) -> None:
        """The processes of one hunt share `scratch`. A survey from before `not_before` is done again."""
        self._folders, self._not_before = [folder, *filter(None, [scratch])], not_before
        self._known: dict[str, Survey] = {}

    def so_far(self, target: Target) -> Survey:
        key = survey_key(target)
        if key not in self._known or not self._known[key].is_finished:
            found = [self._known.get(key) or Survey()]
            for folder in self._folders:
                with contextlib.suppress(OSError, InputError):
                    found.append(stored.load(Survey, (folder / f"survey-{key}.json").read_bytes()))
            self._known[key] = max(
                found, key=lambda survey: survey.stages_done * (survey.at >= self._not_before)
            )
        return self._known[key]

    def advanced(self, target: Target, tools: Tools) -> Survey:
        """By one step, unless it is finished."""
        survey, key = self.so_far(target), survey_key(target)
        if not survey.is_finished:
            advance(survey, target, tools, STEP_SECONDS)
            for folder in self._folders[survey.is_doubtful :]:
                with contextlib.suppress(OSError):
                    folder.mkdir(parents=True, exist_ok=True)
                    replace_file(folder / f"survey-{key}.json", stored.dump(survey))
        return survey

    def finished(
        self, target: Target, tools: Tools, on_progress: Callable[[Survey], None] = lambda s: None
    ) -> Survey:
        while not (survey := self.so_far(target)).is_finished:
            on_progress(survey)
            self.advanced(target, tools)
        return survey
