"""The corpora, the qualifications and the feedback that a worker has in memory."""

import functools
from typing import NamedTuple

from sqlalchemy.orm import Session

from harness.oracle.qualification import Qualification, qualify
from harness.targets.base import Target
from harness.trials.feedback import Feedback
from harness.trials.loop import Original
from store import corpora, qualifications
from store.models import File
from worker.state import WorkerState

_CORPORA_KEPT = 2
_FEEDBACKS_KEPT = 16
_QUALIFICATIONS_KEPT = 128


class Loaded(NamedTuple):
    members: list[Original]
    files: dict[str, File]


class CorpusCache:
    def __init__(self, worker: WorkerState) -> None:
        self._worker = worker
        self.corpus = functools.lru_cache(_CORPORA_KEPT)(self._load)
        #: What this worker has learnt, by campaign, corpus and target. It starts afresh with the process.
        self.feedback = functools.lru_cache(_FEEDBACKS_KEPT)(self._new_feedback)
        self._qualified: dict[tuple[bytes, int], Qualification] = {}

    def _load(self, corpus_id: int) -> Loaded:
        def read(session: Session) -> Loaded:
            files = [file for file in corpora.files(session, corpus_id) if file.shader]
            members = [Original(file.name, corpora.shader_of(session, file)) for file in files]
            return Loaded(members, {file.name: file for file in files})

        return self._worker.transaction(read)

    def _new_feedback(self, campaign_id: int, corpus_id: int, target: str) -> Feedback:
        return Feedback([member.name for member in self.corpus(corpus_id).members])

    def qualified(self, loaded: Loaded, member: Original, target: Target) -> Qualification:
        worker, shader = self._worker, loaded.files[member.name].shader
        assert shader
        key = (shader, worker.builds[target.name])
        found = self._qualified.pop(key, None) or worker.transaction(
            lambda session: qualifications.get(session, *key)
        )
        if found is None:
            made = qualify(member.shader, target)
            found = worker.transaction(lambda session: qualifications.put(session, *key, made))
        if found.is_lasting:
            self._qualified[key] = found
        if len(self._qualified) > _QUALIFICATIONS_KEPT:
            del self._qualified[next(iter(self._qualified))]
        return found
