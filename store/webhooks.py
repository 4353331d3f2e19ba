"""The admin's webhook, and the summaries that are due to it."""

import contextlib
import ipaddress
import secrets
from datetime import timedelta
from typing import Literal
from urllib.parse import urlsplit

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session, with_expression

from store import lanes, paging
from store.database import now, require, storable
from store.errors import ConflictError, StaleError
from store.models import Campaign, Delivery, Webhook, Work

Format = Literal["json", "chat"]
MOST_ATTEMPTS = 10
_FIRST_PAUSE = timedelta(seconds=2)
NOT_SET = "no webhook is set"
_STATES = {
    "delivered": Delivery.delivered_at.is_not(None),
    "failed": Delivery.delivered_at.is_(None) & (Delivery.error != ""),
    "due": Delivery.delivered_at.is_(None) & (Delivery.error == ""),
}
_IS_UNDONE = ~Work.is_set_aside | ((Work.kind == "triage") & ~Work.is_reviewed)
#: A summary waits for its campaign's work, for as long as a campaign would wait for a worker.
_IS_WAITING = (Delivery.created_at > func.now() - lanes.ABSENCE) & (
    select(Work.id).where(Work.campaign_id == Delivery.campaign_id, _IS_UNDONE).exists()
    | select(Campaign.id).where(Campaign.id == Delivery.campaign_id, Campaign.finished_at.is_(None)).exists()
)


def get(session: Session) -> Webhook | None:
    return session.get(Webhook, 1)


def put(
    session: Session, url: str, secret: str | None, format: Format, version: str | None = None
) -> Webhook:
    """`version` is that of the webhook that was read, or empty if there was none."""
    old = session.get(Webhook, 1, with_for_update=True, populate_existing=True)
    if version not in (None, old.version if old else ""):
        standing = f"it now posts {old.format} to {old.url}" if old else "it has been removed"
        raise StaleError(f"the webhook has been changed since you read it: {standing}")
    return session.merge(Webhook(id=1, url=url, secret=secret or secrets.token_urlsafe(32), format=format))


def link_warning(public_url: str) -> str:
    """What to tell the admin, if others could not open links that start with this."""
    advice = "Set SHADEFUZZ_PUBLIC_URL to the address at which your team opens this service, and restart it"
    host = ""
    with contextlib.suppress(ValueError):
        parts = urlsplit(public_url)
        host = (parts.hostname or "").rstrip(".") if parts.scheme in ("http", "https") else ""
    if not host:
        return f"The webhook's messages have no address for their links. {advice}"
    is_local = host.rpartition(".")[2] == "localhost"
    with contextlib.suppress(ValueError):
        is_local = ipaddress.ip_address(host).is_loopback or ipaddress.ip_address(host).is_unspecified
    return f"The webhook's links lead to {host}, which others cannot open. {advice}" if is_local else ""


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
    due = select(Delivery).where(Delivery.next_attempt_at <= func.now(), ~_IS_WAITING)
    delivery = session.scalar(
        due.order_by(Delivery.next_attempt_at).limit(1).with_for_update(skip_locked=True)
    )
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
    is_waiting = Delivery.next_attempt_at.is_not(None) & _IS_WAITING
    query = query.options(with_expression(Delivery.is_waiting, is_waiting))
    return paging.newest_first(session, query, Delivery, limit, cursor)


def failing(session: Session) -> list[Delivery]:
    """Campaigns' summaries that the webhook has not taken, the latest first."""
    query = select(Delivery).where(_STATES["failed"], Delivery.campaign_id.is_not(None))
    return list(session.scalars(query.order_by(Delivery.id.desc()))) if get(session) else []
