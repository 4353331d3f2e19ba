"""Who may do a piece of work. Postgres decides, so a lost or a repeated message does no harm."""

import secrets
import zlib
from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from harness.findings.queue import MOST_ATTEMPTS, pause_after
from store.database import now, storable
from store.models import Campaign, Work


class LeaseLostError(Exception):
    """The work has gone to another worker, and this one may write nothing."""


def acquire(
    session: Session, work_id: int, worker: str, seconds: float, builds: Collection[tuple[str, int]]
) -> Work | None:
    """`builds` has the target and the id of each build that the worker can use."""
    free = (
        select(Work)
        .filter_by(id=work_id, lease=None, is_set_aside=False)
        .where(Work.attempts < MOST_ATTEMPTS)
    )
    work = session.scalar(free.with_for_update(skip_locked=True))
    if work is None or (work.not_before and work.not_before > now(session)):
        return None
    fits = not work.target or any(
        name == work.target and work.build_id in (None, id_) for name, id_ in builds
    )
    if not fits or not may_go_on(session, work):
        work.sent_at = None
        return None
    work.lease, work.worker, work.attempts = secrets.token_hex(16), worker, work.attempts + 1
    work.lease_until = func.clock_timestamp() + timedelta(seconds=seconds)
    session.flush()
    session.refresh(work)
    return work


def may_go_on(session: Session, work: Work) -> bool:
    """Trials and surveys stop with their campaign. Other work is done even after a cancel."""
    state = select(Campaign.state).filter_by(id=work.campaign_id)
    return work.kind not in ("survey", "batch") or session.scalar(state) in ("queued", "running")


def renew(session: Session, work: Work, seconds: float) -> bool:
    held = update(Work).filter_by(id=work.id, lease=work.lease).returning(Work.id)
    return (
        session.scalar(held.values(lease_until=func.clock_timestamp() + timedelta(seconds=seconds)))
        is not None
    )


def hold(session: Session, work: Work) -> Work:
    """The first thing in every transaction that writes a result. Gives the row, locked."""
    held = session.scalar(select(Work).filter_by(id=work.id, lease=work.lease).with_for_update())
    if held is None:
        raise LeaseLostError
    return held


def finish(session: Session, work: Work) -> None:
    session.delete(hold(session, work))


def release(session: Session, work: Work, error: str = "", done: int = 0) -> None:
    """Give back what is left after `done` trials. With an error the attempt counts, and the next waits."""
    held = hold(session, work)
    held.lease = held.lease_until = held.sent_at = None
    held.first, held.count = held.first + done, held.count - done
    held.error = storable(error[-2000:]) or held.error
    if error:
        held.not_before = func.clock_timestamp() + timedelta(seconds=pause_after(held.attempts))
    else:
        held.attempts -= 1


def save_checkpoint(session: Session, work: Work, data: bytes) -> None:
    hold(session, work).checkpoint = zlib.compress(data, 1)


def checkpoint(session: Session, work: Work) -> bytes:
    return zlib.decompress(hold(session, work).checkpoint or b"")
