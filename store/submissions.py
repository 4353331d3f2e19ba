"""The forms that have been acted on, so that one that is sent twice does its work once."""

from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from store.models import Submission

_REMEMBERED = timedelta(days=7)


def claim(session: Session, key: bytes) -> Submission:
    """Waits for a twin that is under way. Its `location` is set if that has done the work."""
    session.execute(insert(Submission).values(key=key).on_conflict_do_nothing())
    found: Submission = session.execute(select(Submission).filter_by(key=key).with_for_update()).scalar_one()
    return found


def forget_old(session: Session) -> None:
    session.execute(delete(Submission).where(Submission.created_at < func.now() - _REMEMBERED))
