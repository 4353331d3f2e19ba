"""Sends what is due to the admin's webhook."""

import asyncio
import hashlib
import hmac
import json
import logging
import re
import time
from urllib.parse import urlsplit

import httpx
from sqlalchemy.orm import Session

from store import groups, webhooks
from store.database import Sessions, outage_of
from store.models import Delivery, Webhook
from worker import summaries

log = logging.getLogger(__name__)

#: For the whole exchange.
_SECONDS = 10
#: Of a refusal: how many bytes are read, and how many characters are kept.
_MOST_READ, _LONGEST_REASON = 4096, 300
_SHORTEST_KEY = 9


def deliver_one(sessions: Sessions, public_url: str) -> bool:
    """Says whether one was due. Whatever goes wrong is one failed try, so none stays due for ever."""
    with sessions.begin() as session:
        webhook = webhooks.get(session)
        delivery = webhook and webhooks.claim(session)
    if not (webhook and delivery):
        return False
    try:
        with sessions.begin() as session:
            body = _body(session, webhook, delivery, public_url)
        error = _send(webhook.url, body, _headers(webhook, delivery, body))
    except Exception as fault:
        log.exception("a summary could not be sent", extra={"delivery": delivery.id})
        ours = f"shadefuzz could not send it: {type(fault).__name__}; see the scheduler's log"
        error = outage_of(fault) or ours
    with sessions.begin() as session:
        webhooks.settle(session, delivery.id, error)
    return True


def _body(session: Session, webhook: Webhook, delivery: Delivery, base: str) -> bytes:
    groups.regroup(session)  # Triage may have added findings since a cancel.
    campaign_id = delivery.campaign_id
    if webhook.format == "chat":
        return json.dumps({"text": summaries.chat_message(session, campaign_id, base)}).encode()
    fields = summaries.fields_of(session, campaign_id, base) if campaign_id else {"event": "test"}
    return json.dumps(fields).encode()


def _headers(webhook: Webhook, delivery: Delivery, body: bytes) -> dict[str, str]:
    timestamp = str(int(time.time()))
    digest = hmac.new(webhook.secret.encode(), f"{timestamp}.".encode() + body, hashlib.sha256).hexdigest()
    return {
        "Accept-Encoding": "identity",
        "Content-Type": "application/json",
        "X-Shadefuzz-Delivery": str(delivery.campaign_id or f"test-{delivery.id}"),
        "X-Shadefuzz-Timestamp": timestamp,
        "X-Shadefuzz-Signature": f"sha256={digest}",
    }


def _send(url: str, body: bytes, headers: dict[str, str]) -> str:
    """Gives why it did not arrive. httpx's own timeout is for each read, so asyncio has the deadline."""
    try:
        client = httpx.AsyncClient(timeout=None)
    except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
        return f"the scheduler's proxy or certificate settings cannot be used: {error}"
    try:
        return asyncio.run(asyncio.wait_for(_post(client, url, body, headers), _SECONDS))
    except TimeoutError:
        return f"it did not answer within {_SECONDS} seconds"
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        return f"{type(error).__name__}: {error}"


async def _post(client: httpx.AsyncClient, url: str, body: bytes, headers: dict[str, str]) -> str:
    async with client, client.stream("POST", url, content=body, headers=headers) as response:
        if response.is_success:
            return ""
        said = await anext(response.aiter_raw(_MOST_READ), b"")
    reason = " ".join(said.decode(errors="replace").split())
    # Every user sees the reason. A chat's address has the key for posting there, which a refusal may quote.
    for part in re.split("[/&=]", "/".join(urlsplit(url)[2:4])):
        reason = reason.replace(part, "\u2026") if len(part) >= _SHORTEST_KEY else reason
    return f"it answered {response.status_code}" + (f": {reason[:_LONGEST_REASON]}" if reason else "")
