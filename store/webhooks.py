"""The admin's webhook, and the summaries that are due to it."""

import secrets
from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from store.database import now, storable
from store.models import Delivery, Webhook

MOST_ATTEMPTS = 10
_FIRST_PAUSE = timedelta(seconds=2)


def get(session: Session) -> Webhook | None:
    return session.get(Webhook, 1)


def put(session: Session, url: str, secret: str | None) -> Webhook:
    return session.merge(Webhook(id=1, url=url, secret=secret or secrets.token_urlsafe(32)))


def remove(session: Session) -> None:
    session.execute(delete(Webhook))
    session.execute(delete(Delivery).where(Delivery.next_attempt_at.is_not(None)))


def enqueue(session: Session, campaign_id: int) -> None:
    if get(session):
        # A campaign whose work was tried again ends again.
        fresh = {"attempts": 0, "delivered_at": None, "error": ""}
        session.merge(Delivery(campaign_id=campaign_id, next_attempt_at=now(session), **fresh))


def claim(session: Session) -> Delivery | None:
    """The next attempt is set first, so a sender that dies is only one failed attempt."""
    due = select(Delivery).where(Delivery.next_attempt_at <= func.now()).order_by(Delivery.next_attempt_at)
    delivery = session.scalar(due.limit(1).with_for_update(skip_locked=True))
    if delivery:
        delivery.attempts += 1
        delivery.next_attempt_at = now(session) + timedelta(minutes=1)
    return delivery


def settle(session: Session, campaign_id: int, error: str) -> None:
    if delivery := session.get(Delivery, campaign_id):
        moment, may_retry = now(session), bool(error) and delivery.attempts < MOST_ATTEMPTS
        delivery.error, delivery.delivered_at = storable(error), None if error else moment
        delivery.next_attempt_at = moment + _FIRST_PAUSE * 3 ** (delivery.attempts - 1) if may_retry else None


def latest(session: Session, limit: int = 10) -> list[Delivery]:
    return list(session.scalars(select(Delivery).order_by(Delivery.campaign_id.desc()).limit(limit)))
