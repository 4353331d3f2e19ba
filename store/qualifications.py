from datetime import timedelta

from sqlalchemy import func, or_, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from fuzzcore.version import VERSION
from harness.model import stored
from harness.oracle.qualification import Qualification
from store import blobs
from store.database import storable
from store.models import Qualified

#: An answer that a busy machine may have caused is asked for again by the next night's campaign.
_DOUBTFUL = timedelta(hours=12)


def get(session: Session, shader: bytes, build_id: int) -> Qualification | None:
    is_current = or_(Qualified.expires_at.is_(None), Qualified.expires_at > func.now())
    key = session.scalar(
        select(Qualified.blob).filter_by(shader=shader, build_id=build_id, version=VERSION).where(is_current)
    )
    return stored.load(Qualification, blobs.get(session, key)) if key else None


def put(session: Session, shader: bytes, build_id: int, found: Qualification) -> Qualification:
    """Gives the one that counts, which is another worker's if that came first."""
    values = {
        "verdict": found.verdict,
        "reason": storable(found.reason),
        "blob": blobs.put(session, stored.dump(found)),
        "expires_at": None if found.is_lasting else func.now() + _DOUBTFUL,
    }
    row = insert(Qualified).values(shader=shader, build_id=build_id, version=VERSION, **values)
    key = [Qualified.shader, Qualified.build_id, Qualified.version]
    session.execute(
        row.on_conflict_do_update(index_elements=key, set_=values, where=Qualified.expires_at <= func.now())
    )
    return get(session, shader, build_id) or found
