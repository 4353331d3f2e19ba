"""The admin's webhook, and the summaries that are due to it."""

import secrets
from datetime import timedelta

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from store import paging
from store.database import now, require, storable
from store.errors import ConflictError
from store.models import Delivery, Webhook

MOST_ATTEMPTS = 10
_FIRST_PAUSE = timedelta(seconds=2)
NOT_SET = "no webhook is set"
_STATES = {
    "delivered": Delivery.delivered_at.is_not(None),
    "failed": Delivery.delivered_at.is_(None) & (Delivery.error != ""),
    "due": Delivery.delivered_at.is_(None) & (Delivery.error == ""),
}


def get(session: Session) -> Webhook | None:
    return session.get(Webhook, 1)


def put(session: Session, url: str, secret: str | None) -> Webhook:
    return session.merge(Webhook(id=1, url=url, secret=secret or secrets.token_urlsafe(32)))


def remove(session: Session) -> None:
    session.execute(delete(Webhook))
    waiting = update(Delivery).where(Delivery.next_attempt_at.is_not(None))
    session.execute(waiting.values(next_attempt_at=None, error="the webhook was removed before it arrived"))


def enqueue(session: Session, campaign_id: int | None) -> Delivery | None:
    """With no campaign, a test. None if no webhook is set."""
    if get(session) is None:
        return None
    session.add(delivery := Delivery(campaign_id=campaign_id, next_attempt_at=now(session)))
    session.flush()
    return delivery


def send_test(session: Session) -> Delivery:
    if delivery := enqueue(session, None):
        return delivery
    raise ConflictError(NOT_SET)


def resend(session: Session, delivery_id: int) -> Delivery:
    delivery = require(session, Delivery, delivery_id, lock=True)
    if get(session) is None:
        raise ConflictError(NOT_SET)
    delivery.next_attempt_at, delivery.delivered_at, delivery.error = now(session), None, ""
    return delivery


def claim(session: Session) -> Delivery | None:
    """The next attempt is set first, so a sender that dies is only one failed attempt."""
    due = select(Delivery).where(Delivery.next_attempt_at <= func.now()).order_by(Delivery.next_attempt_at)
    delivery = session.scalar(due.limit(1).with_for_update(skip_locked=True))
    if delivery:
        delivery.attempts, delivery.tried_at = delivery.attempts + 1, now(session)
        delivery.next_attempt_at = now(session) + timedelta(minutes=1)
    return delivery


def settle(session: Session, delivery_id: int, error: str) -> None:
    """A test is tried once."""
    if delivery := session.get(Delivery, delivery_id):
        moment = now(session)
        may_retry = error and delivery.campaign_id and delivery.attempts < MOST_ATTEMPTS
        delivery.error, delivery.delivered_at = storable(error), None if error else moment
        delivery.next_attempt_at = moment + _FIRST_PAUSE * 3 ** (delivery.attempts - 1) if may_retry else None


def page(session: Session, limit: int, cursor: str | None, state: str | None = None) -> paging.Page[Delivery]:
    query = select(Delivery).where(_STATES[state]) if state else select(Delivery)
    return paging.newest_first(session, query, Delivery, limit, cursor)


def failing(session: Session) -> list[Delivery]:
    """Campaigns' summaries that the webhook has not taken, the latest first."""
    query = select(Delivery).where(_STATES["failed"], Delivery.campaign_id.is_not(None))
    return list(session.scalars(query.order_by(Delivery.id.desc()))) if get(session) else []
