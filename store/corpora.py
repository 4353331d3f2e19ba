from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

import corpus as bundled
from fuzzcore import InputError
from harness.model import stored
from harness.model.shader import Shader
from harness.readers.folders import list_folder
from store import blobs, paging
from store.database import require, storable
from store.errors import NotFoundError
from store.models import Corpus, File, RevisionCount, Upload, Work

BUNDLED = "bundled"


def create(session: Session, name: str, files: Iterable[tuple[str, bytes]]) -> Corpus:
    """A new revision, which a worker then imports."""
    if name.casefold() == BUNDLED:
        raise InputError(
            f"{BUNDLED!r} stands for the shaders that come with shadefuzz; choose another", place="name"
        )
    return _create(session, name, files)


def _create(session: Session, name: str, files: Iterable[tuple[str, bytes]]) -> Corpus:
    counted = insert(RevisionCount).values(name=name, count=1)
    counted = counted.on_conflict_do_update(index_elements=["name"], set_={"count": RevisionCount.count + 1})
    corpus = Corpus(name=name, revision=session.scalar(counted.returning(RevisionCount.count)))
    session.add(corpus)
    session.flush()
    for file, data in files:
        session.add(Upload(corpus_id=corpus.id, name=storable(file), blob=blobs.put(session, data)))
    session.add(Work(kind="import", subject_id=corpus.id))
    session.flush()
    return corpus


def load_bundled(session: Session) -> Corpus:
    """The shaders that we ship. They make a new revision only if they have changed."""
    found = list_folder(Path(bundled.__file__).parent).files
    files = [(name, path.read_bytes()) for name, path in found.items() if path.suffix not in (".py", ".pyc")]
    latest = _latest(session, BUNDLED)
    if latest and [(name, blobs.get(session, key)) for name, key in uploads(session, latest.id)] == files:
        return latest
    return _create(session, BUNDLED, files)


def find(session: Session, name_or_id: str | int) -> Corpus:
    """A name stands for its latest revision that has not failed."""
    if isinstance(name_or_id, int):
        return require(session, Corpus, name_or_id)
    if found := _latest(session, name_or_id):
        return found
    if name_or_id == BUNDLED:
        return load_bundled(session)
    if name_or_id.isascii() and name_or_id.isdigit():
        return require(session, Corpus, int(name_or_id))
    if found := session.scalar(
        select(Corpus).where(Corpus.name == name_or_id).order_by(Corpus.id.desc()).limit(1)
    ):
        return found
    raise NotFoundError(f"there is no corpus named {name_or_id!r}")


def _latest(session: Session, name: str) -> Corpus | None:
    query = select(Corpus).where(Corpus.name == name, Corpus.state != "failed")
    return session.scalar(query.order_by(Corpus.revision.desc()).limit(1))


def page(
    session: Session, limit: int, cursor: str | None, state: str | None = None, q: str | None = None
) -> paging.Page[Corpus]:
    words = (Corpus.name.icontains(word, autoescape=True) for word in (q or "").split()[:10])
    query = select(Corpus).filter_by(**{"state": state} if state else {}).where(*words)
    return paging.newest_first(session, query, Corpus, limit, cursor)


def revisions(session: Session) -> dict[str, dict[int, int]]:
    """The id of each revision that has not failed, by its name and its number. The latest come first."""
    query = select(Corpus.name, Corpus.revision, Corpus.id).where(Corpus.state != "failed")
    found: dict[str, dict[int, int]] = {}
    for name, revision, id_ in session.execute(query.order_by(Corpus.id.desc())):
        found.setdefault(name, {})[revision] = id_
    return found


def uploads(session: Session, corpus_id: int) -> list[tuple[str, bytes]]:
    """Each file's name and the key of its bytes."""
    query = select(Upload.name, Upload.blob).where(Upload.corpus_id == corpus_id).order_by(Upload.id)
    return [(name, key) for name, key in session.execute(query)]


def files(session: Session, corpus_id: int) -> list[File]:
    return list(session.scalars(select(File).where(File.corpus_id == corpus_id).order_by(File.id)))


def generated_file(session: Session) -> File:
    """The one that stands for all generated programs. If two workers each make one, the first is used."""
    file = session.scalar(select(File).where(File.corpus_id.is_(None)).order_by(File.id).limit(1))
    if file is None:
        session.add(file := File(name="generated programs", status="results"))
        session.flush()
    return file


def shader_of(session: Session, file: File) -> Shader:
    assert file.shader
    return stored.load(Shader, blobs.get(session, file.shader))


def clear_files(session: Session, corpus_id: int) -> None:
    """What an import that did not end left behind."""
    session.execute(delete(File).where(File.corpus_id == corpus_id))


def add_file(
    session: Session,
    corpus_id: int,
    name: str,
    status: str,
    reason: str,
    shader: bytes | None = None,
    picture: bytes | None = None,
) -> None:
    file = File(corpus_id=corpus_id, name=storable(name), status=status, reason=storable(reason))
    file.shader, file.picture = (blobs.put(session, data) if data else None for data in (shader, picture))
    session.add(file)


def finish_import(session: Session, corpus_id: int, error: str = "") -> None:
    corpus = require(session, Corpus, corpus_id)
    found = files(session, corpus_id)
    corpus.shaders = sum(file.shader is not None for file in found)
    corpus.refused = sum(file.status == "refused" for file in found)
    corpus.error = storable(
        error or ("" if corpus.shaders else "none of its files is a shader that can be fuzzed")
    )
    corpus.state = "failed" if corpus.error else "ready"
