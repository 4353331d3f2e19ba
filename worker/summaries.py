"""What the webhook says of a campaign that has ended: fields for a program, or a message for a chat."""

import dataclasses
import re
from typing import Any, get_args
from urllib.parse import quote

from sqlalchemy.orm import Session

from harness.model.words import counted
from store import campaigns, counts, findings, outlook, webhooks
from store.database import require
from store.models import Campaign, Finding

_MOST_FINDINGS = 100
#: In a chat.
_MOST_ROWS, _MOST_PROBLEMS, _LONGEST_TEXT = 5, 3, 160
#: Slack wants the first three escaped, and Mattermost would show the escapes, so each has a look-alike.
_LOOK_ALIKES = str.maketrans("<>&@`", "\u2039\u203a\uff06\uff20'")


def fields_of(session: Session, campaign_id: int, base: str) -> dict[str, Any]:
    campaign = require(session, Campaign, campaign_id)
    unknown, known = (findings.Filter(campaign=campaign_id, in_baseline=each) for each in (False, True))
    new = dataclasses.replace(unknown, novelty="new")
    # What is new comes first, so that the limit does not leave it out.
    lists = [*(dataclasses.replace(unknown, novelty=each) for each in get_args(findings.Novelty)), known]
    found = [
        (f, wanted == new)
        for wanted in lists
        for f in findings.page(session, wanted, _MOST_FINDINGS, None).items
    ]
    total = findings.totals(session, findings.Filter(campaign=campaign_id))
    fields = ("id", "target", "kind", "signature", "status", "state", "is_regression", "hits")
    more = ("campaign_hits", "group", "group_reason", "is_in_baseline")
    return {
        "event": "campaign.ended",
        "campaign": {
            name: getattr(campaign, name)
            for name in ("id", "name", "state", "error", "targets", "baseline", "trials_done")
        }
        | {"problems": campaigns.problems(session, campaign)}
        | {"outcomes": counts.by_target(session, campaign_id), "url": f"{base}/campaigns/{campaign_id}"},
        "counts": total._asdict()
        | {"new": findings.totals(session, new).findings}
        | {"in_baseline": findings.totals(session, known).findings},
        "findings": [
            {name: getattr(finding, name) for name in (*fields, *more)}
            | {"is_new": is_new, "url": f"{base}/findings/{finding.id}"}
            for finding, is_new in found[:_MOST_FINDINGS]
        ],
    }


def chat_message(session: Session, campaign_id: int | None, base: str) -> str:
    """With no campaign, a test. It has only the markup that Slack and Mattermost share."""
    lines = (
        _lines(session, campaign_id, base)
        if campaign_id
        else [f"A test from {_link(base, '/', 'shadefuzz')}."]
    )
    if warning := webhooks.link_warning(base):
        lines.append(f"For the admin: {warning}.")
    return "\n".join(lines)


def _lines(session: Session, campaign_id: int, base: str) -> list[str]:
    campaign, path = require(session, Campaign, campaign_id), f"/campaigns/{campaign_id}"
    lists = {each: findings.Filter(campaign=campaign_id, novelty=each) for each in get_args(findings.Novelty)}
    totals = {novelty: findings.totals(session, wanted) for novelty, wanted in lists.items()}
    amounts = ", ".join(f"{total.findings} {novelty}" for novelty, total in totals.items() if total.findings)
    lines = [
        f"{_link(base, path, f'Campaign {campaign_id}')} {_inert(campaign.name)} {campaign.state}: "
        f"{counted(campaign.trials_done, 'trial')} on {_inert(', '.join(campaign.targets))}. "
        f"Findings: {amounts or 'none'}."
    ]
    rows = [
        _row(finding, novelty, base)
        for novelty in ("back", "new")
        for finding in findings.page(session, lists[novelty], _MOST_ROWS, None, "-hits", grouped=True).items
    ]
    lines += rows[:_MOST_ROWS]
    if (left := totals["back"].groups + totals["new"].groups - _MOST_ROWS) > 0:
        lines.append(f"\u2022 and {_link(base, path, f'{left} more')}")
    if problems := list(filter(None, (campaign.error, *campaigns.problems(session, campaign)))):
        rest = [f"and {len(problems) - _MOST_PROBLEMS} more"] * (len(problems) > _MOST_PROBLEMS)
        lines.append(
            f"It could not do its whole job: {'; '.join([*map(_inert, problems[:_MOST_PROBLEMS]), *rest])}"
        )
    prospects = {target: own.more_time for target, own in outlook.of_campaign(session, campaign).items()}
    if paying := [target for target, prospect in prospects.items() if prospect == "likely"]:
        lines.append(f"More time is likely to pay on {_inert(', '.join(paying))}.")
    elif set(prospects.values()) == {"unlikely"}:
        lines.append("More time with these settings is unlikely to pay.")
    return lines


def _row(finding: Finding, novelty: str, base: str) -> str:
    others = len(finding.group_findings or ()) - 1
    link = _link(base, f"/findings/{finding.id}", f"Finding {finding.id}")
    about = f"{novelty}, {'proven' if finding.is_proven else finding.status}"
    related = f" and {others} related" if others > 0 else ""
    return f"\u2022 {link} ({about}) {_inert(f'{finding.target}: {finding.signature}')}{related}"


def _link(base: str, path: str, label: str) -> str:
    """`label` is our own text."""
    is_address = base.lower().startswith(("http://", "https://"))
    return f"<{quote(base + path, safe=':/[]%')}|{label}>" if is_address else label


def _inert(text: str) -> str:
    """Users' or a compiler's text as code on one line, in which nothing mentions or links."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    text = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}\u2026"
    # Slack links an address or a host's name even in code, but not across a zero-width space.
    return "`" + (re.sub(r"(?<=[.:\]#])(?=\S)", "\u200b", text.translate(_LOOK_ALIKES)) or " ") + "`"
