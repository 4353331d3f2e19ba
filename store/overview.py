"""What a user sees first: what is new since they last looked, and what needs a person."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from store import campaigns, fleet, webhooks
from store.database import now, require
from store.models import Campaign, Schedule, Token, Work

#: Looks that are closer together are one visit, so that a reload loses nothing.
_VISIT = timedelta(minutes=30)
NEVER = datetime(2000, 1, 1, tzinfo=UTC)
_MOST_CAMPAIGNS = 20


class Trouble(NamedTuple):
    text: str
    #: The page on which it can be put right.
    path: str


def look(session: Session, token_id: int) -> datetime:
    """Gives the end of this user's last visit."""
    token, moment = require(session, Token, token_id), now(session)
    since = news_since(token, moment)
    token.news_since, token.looked_at = since, moment
    return since


def news_since(token: Token, moment: datetime) -> datetime:
    is_new_visit = token.looked_at is None or moment > token.looked_at + _VISIT
    return (token.looked_at if is_new_visit else token.news_since) or NEVER


def mark_seen(session: Session, token_id: int, until: datetime | None = None) -> None:
    """By default, all that was on the page when the user last looked."""
    token = require(session, Token, token_id)
    token.news_since = token.looked_at = until or token.looked_at


def troubles(session: Session, since: datetime) -> list[Trouble]:
    """A campaign that fell short counts until it has been seen. The rest count until they are put right."""
    targets = fleet.targets(session)
    found = [] if targets else [Trouble("No worker has joined. Start one with shadefuzz worker", "/workers")]
    for name, target in targets.items():
        if not target.workers:
            found.append(
                Trouble("; ".join([f"No live worker has the target {name}", *target.errors]), "/workers")
            )
    for schedule in session.scalars(select(Schedule).where(Schedule.enabled, Schedule.remark != "")):
        found.append(Trouble(f"The schedule {schedule.name}: {schedule.remark}", f"/schedules/{schedule.id}"))
    if failing := webhooks.failing(session):
        text = f"The webhook has not taken {len(failing)} of its deliveries: {failing[0].error}"
        found.append(Trouble(text, "/admin/deliveries?state=failed"))
    has_set_aside = Campaign.id.in_(select(Work.campaign_id).filter_by(is_set_aside=True))
    has_ended = Campaign.state.in_(("finished", "failed")) & (Campaign.finished_at >= since)
    for wanted in (has_set_aside, has_ended & ~has_set_aside):
        query = select(Campaign).where(wanted).order_by(Campaign.id.desc()).limit(_MOST_CAMPAIGNS)
        for campaign in session.scalars(query).all():
            causes = ["some of its work is set aside"] if wanted is has_set_aside else []
            causes += filter(None, (campaign.error, *campaigns.problems(session, campaign)))
            if causes:
                text = f"The campaign {campaign.name}: {'; '.join(causes)}"
                found.append(Trouble(text, f"/campaigns/{campaign.id}"))
    return found
