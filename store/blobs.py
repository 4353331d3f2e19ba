import hashlib
import zlib
from collections.abc import Iterable

from sqlalchemy import ColumnElement, LargeBinary, any_, delete, literal, select
from sqlalchemy.dialects.postgresql import ARRAY, insert
from sqlalchemy.orm import InstrumentedAttribute, Session

from store.models import Base, Blob


def put_all(session: Session, contents: Iterable[bytes]) -> list[bytes]:
    """Gives their keys. They go in by order of key, so that two writers cannot deadlock."""
    keyed = [(hashlib.sha256(data).digest(), data) for data in contents]
    rows = [{"sha256": key, "data": zlib.compress(data, 3)} for key, data in sorted(dict(keyed).items())]
    if rows:
        session.execute(insert(Blob).on_conflict_do_nothing(), rows)
    return [key for key, _ in keyed]


def put(session: Session, data: bytes) -> bytes:
    return put_all(session, [data])[0]


def get(session: Session, key: bytes) -> bytes:
    return zlib.decompress(session.execute(select(Blob.data).where(Blob.sha256 == key)).scalar_one())


def is_among(column: InstrumentedAttribute[bytes], keys: list[bytes]) -> ColumnElement[bool]:
    """With one parameter, since a corpus can have more keys than a statement can take."""
    return column == any_(literal(keys, ARRAY(LargeBinary)))


def delete_unused(session: Session, keys: list[bytes]) -> None:
    references = (key for table in Base.metadata.tables.values() for key in table.foreign_keys)
    users = [key.parent for key in references if key.target_fullname == "blobs.sha256"]
    unused = [~select(column).where(column == Blob.sha256).exists() for column in users]
    session.execute(delete(Blob).where(is_among(Blob.sha256, keys), *unused))
