import hashlib
import zlib
from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from store.models import Blob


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
