"""The task that imports a corpus."""

import functools
import io

from sqlalchemy.orm import Session

from fuzzcore import InputError
from harness.model import pictures, stored
from harness.oracle.accounts import account_of
from harness.oracle.qualification import qualify
from harness.readers import archives
from harness.readers.corpus import Reading, read_unpacked
from harness.readers.entries import Entry
from harness.system.tools import scratch_folder
from store import blobs, corpora, leases, qualifications
from store.models import Work
from worker.state import WorkerState


def import_corpus(worker: WorkerState, work: Work) -> None:
    corpus_id, error = work.subject_id or 0, ""

    def start(session: Session) -> list[tuple[str, bytes]]:
        leases.hold(session, work)
        corpora.clear_files(session, corpus_id)
        return corpora.uploads(session, corpus_id)

    with scratch_folder() as scratch:
        unpacker = archives.Unpacker(scratch)
        try:
            for name, key in worker.transaction(start):
                stream = io.BytesIO(worker.transaction(functools.partial(blobs.get, key=key)))
                (unpacker.add_archive if archives.is_archive(name) else unpacker.add_file)(name, stream)
            for entry in read_unpacked(unpacker, Reading(worker.targets.tools)):
                if worker.is_draining:
                    worker.transaction(lambda session: leases.release(session, work))
                    return
                _add(worker, work, entry)
                worker.extend_deadline()
        except InputError as over_a_limit:
            error = str(over_a_limit)

    def finish(session: Session) -> None:
        leases.finish(session, work)
        corpora.finish_import(session, corpus_id, error)

    worker.transaction(finish)


def _add(worker: WorkerState, work: Work, entry: Entry) -> None:
    """A shader is tried on one driver, to say what it is good for. Each target has its own say later."""
    shader = entry.shader if entry.shader and entry.shader.subjects else None
    picture = found = None
    drivers = [name for name in worker.builds if worker.targets[name].driver is worker.targets[name]]
    drivers = [name for name in drivers if worker.targets[name].runs_shaders]
    driver = min(drivers, key=lambda name: name != "swiftshader", default="")
    if shader and shader.mode == "run" and not shader.cannot_run and driver:
        found = qualify(shader, worker.targets[driver])
        if found.baseline and shader.picture:
            picture = pictures.png(
                found.prepare(shader).buffers[shader.picture], found.baseline.buffers[shader.picture]
            )
    account = account_of(entry, found, driver)
    build_id = worker.build_id(worker.targets[driver], worker.targets[driver].build) if found else 0
    data = stored.dump(shader) if shader else None

    def save(session: Session) -> None:
        leases.hold(session, work)
        corpora.add_file(
            session, work.subject_id or 0, entry.name, account.status, account.reason, data, picture
        )
        if data and found:
            qualifications.put(
                session, blobs.put(session, data), build_id, f"import {work.subject_id}", found
            )

    worker.transaction(save)
