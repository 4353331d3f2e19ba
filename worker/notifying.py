"""Sends the summary of a campaign that has ended to the admin's webhook."""

import dataclasses
import hashlib
import hmac
import json
import time
from typing import Any

import httpx
from sqlalchemy.orm import Session

from store import campaigns, counts, findings, webhooks
from store.database import Sessions, require
from store.models import Campaign

_SECONDS = 10
_MOST_FINDINGS = 100


def deliver_one(sessions: Sessions, public_url: str) -> bool:
    """Says whether one was due."""
    with sessions.begin() as session:
        webhook, delivery = webhooks.get(session), webhooks.claim(session)
        if not (webhook and delivery):
            return False
        campaign_id = delivery.campaign_id
        fields = _summary(session, campaign_id, public_url.rstrip("/")) if campaign_id else {"event": "test"}
        body = json.dumps(fields).encode()
    timestamp = str(int(time.time()))
    digest = hmac.new(webhook.secret.encode(), f"{timestamp}.".encode() + body, hashlib.sha256).hexdigest()
    headers = {
        "Content-Type": "application/json",
        "X-Shadefuzz-Delivery": str(campaign_id or f"test-{delivery.id}"),
        "X-Shadefuzz-Timestamp": timestamp,
        "X-Shadefuzz-Signature": f"sha256={digest}",
    }
    try:
        with httpx.stream("POST", webhook.url, content=body, headers=headers, timeout=_SECONDS) as response:
            error = "" if response.is_success else f"it answered {response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as failure:
        error = f"{type(failure).__name__}: {failure}"
    with sessions.begin() as session:
        webhooks.settle(session, delivery.id, error)
    return True


def _summary(session: Session, campaign_id: int, base: str) -> dict[str, Any]:
    campaign = require(session, Campaign, campaign_id)
    unknown, known = (findings.Filter(campaign=campaign_id, in_baseline=each) for each in (False, True))
    found = [
        f for wanted in (unknown, known) for f in findings.page(session, wanted, _MOST_FINDINGS, None).items
    ]
    total = findings.totals(session, findings.Filter(campaign=campaign_id))
    new = findings.totals(session, dataclasses.replace(unknown, is_first_hit=True))
    fields = ("id", "target", "kind", "signature", "status", "state", "is_regression", "hits")
    more = ("group", "group_reason", "is_in_baseline")
    return {
        "event": "campaign.ended",
        "campaign": {
            name: getattr(campaign, name)
            for name in ("id", "name", "state", "error", "targets", "baseline", "trials_done")
        }
        | {"problems": campaigns.problems(session, campaign)}
        | {"outcomes": counts.by_target(session, campaign_id), "url": f"{base}/campaigns/{campaign_id}"},
        "counts": total._asdict()
        | {"new": new.findings, "in_baseline": findings.totals(session, known).findings},
        "findings": [
            {name: getattr(finding, name) for name in (*fields, *more)}
            | {"is_new": finding.first_campaign_id == campaign_id and not finding.is_in_baseline}
            | {"url": f"{base}/findings/{finding.id}"}
            for finding in found[:_MOST_FINDINGS]
        ],
    }
