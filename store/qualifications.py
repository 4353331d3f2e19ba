"""Where the service keeps qualifications. `harness.oracle.memory` says how long each is believed."""

from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from fuzzcore.version import VERSION
from harness.model import stored
from harness.oracle.memory import Remembered, remembered
from harness.oracle.qualification import Qualification
from store import blobs, fleet, surveys
from store.database import now, storable
from store.errors import NotFoundError
from store.models import Build, Qualified


def _remembered(session: Session, shader: bytes, build_id: int) -> Remembered | None:
    key = session.scalar(select(Qualified.blob).filter_by(shader=shader, build_id=build_id, version=VERSION))
    return stored.load(Remembered, blobs.get(session, key)) if key else None


def get(session: Session, shader: bytes, build_id: int, asker: str) -> Qualification | None:
    known = _remembered(session, shader, build_id)
    return known.qualification if known and known.holds(asker, now(session).timestamp()) else None


def put(session: Session, shader: bytes, build_id: int, asker: str, found: Qualification) -> Qualification:
    """Gives the one that counts, which is another worker's if that came first and is not doubtful."""
    earlier = _remembered(session, shader, build_id)
    if earlier and not earlier.qualification.is_doubtful:
        return earlier.qualification
    blob = blobs.put(session, stored.dump(remembered(found, earlier, asker, now(session).timestamp())))
    values = {"grade": found.grade, "reason": storable(found.reason), "blob": blob}
    row = insert(Qualified).values(shader=shader, build_id=build_id, version=VERSION, **values)
    key = [Qualified.shader, Qualified.build_id, Qualified.version]
    session.execute(row.on_conflict_do_update(index_elements=key, set_=values))
    return found


def clear(session: Session, target: str) -> None:
    """Every shader is then qualified on the target again, and each of its builds is surveyed again."""
    if target not in fleet.targets(session):
        raise NotFoundError(f"no worker has ever had the target {target!r}")
    session.execute(
        delete(Qualified).where(Qualified.build_id.in_(select(Build.id).filter_by(target=target)))
    )
    surveys.forget(session, target)
