"""The corpora, the qualifications, the surveys and the feedback that a worker has in memory."""

import dataclasses
import functools
from typing import NamedTuple

from sqlalchemy.orm import Session

from harness.model.shader import Shader
from harness.oracle.qualification import Qualification, qualify
from harness.targets.base import Target
from harness.trials.feedback import Feedback
from harness.trials.sources import Original, Originals
from harness.trials.survey import Survey, survey_key
from store import corpora, qualifications, surveys
from store.models import Campaign, File
from worker.state import WorkerState

_CORPORA_KEPT = 2
_CAMPAIGNS_KEPT = 16
_QUALIFICATIONS_KEPT = 128


class Loaded(NamedTuple):
    originals: list[Original]
    files: dict[str, File]


class CorpusCache:
    def __init__(self, worker: WorkerState) -> None:
        self._worker = worker
        self.corpus = functools.lru_cache(_CORPORA_KEPT)(self._load)
        self.originals = functools.lru_cache(_CORPORA_KEPT)(self._new_originals)
        #: What this worker has learnt, by campaign, corpus and target. It starts afresh with the process.
        self.feedback = functools.lru_cache(_CAMPAIGNS_KEPT)(self._new_feedback)
        self._survey = functools.lru_cache(_CAMPAIGNS_KEPT)(self._load_survey)
        self._qualified: dict[tuple[bytes, int, int], Qualification] = {}

    def _load(self, corpus_id: int) -> Loaded:
        def read(session: Session) -> Loaded:
            files = [file for file in corpora.files(session, corpus_id) if file.shader]
            originals = [Original(file.name, corpora.shader_of(session, file)) for file in files]
            return Loaded(originals, {file.name: file for file in files})

        return self._worker.transaction(read)

    def _new_originals(self, corpus_id: int, seed: int, generated: int) -> Originals:
        return Originals(self.corpus(corpus_id).originals, seed, generated)

    def _new_feedback(self, campaign_id: int, corpus_id: int, target: str) -> Feedback:
        return Feedback(list(self.corpus(corpus_id).files))

    def _load_survey(self, campaign_id: int, target: str, key: str) -> Survey:
        found = self._worker.transaction(lambda s: surveys.for_trials(s, campaign_id, target, key))
        return dataclasses.replace(found, cases=[])

    def surveyed(self, campaign: Campaign, target: Target) -> Survey | None:
        """Raises `UnsurveyedError` for a build that the campaign has no survey of yet."""
        return self._survey(campaign.id, target.name, survey_key(target)) if campaign.is_surveyed else None

    def qualified(
        self, campaign_id: int, corpus_id: int, name: str, shader: Shader, target: Target
    ) -> Qualification:
        worker, blob = self._worker, self.corpus(corpus_id).files[name].shader
        assert blob
        key, asker = (blob, worker.build_id(target, target.build)), f"campaign {campaign_id}"
        found = self._qualified.pop((*key, campaign_id), None) or worker.transaction(
            lambda session: qualifications.get(session, *key, asker)
        )
        if found is None:
            made = qualify(shader, target)
            found = worker.transaction(lambda session: qualifications.put(session, *key, asker, made))
        if not found.is_doubtful:
            self._qualified[*key, campaign_id] = found
        if len(self._qualified) > _QUALIFICATIONS_KEPT:
            del self._qualified[next(iter(self._qualified))]
        return found
