"""What a user sees first: what is new since they last looked, and what needs a person."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from store import campaigns, fleet, webhooks
from store.database import now, require
from store.models import Campaign, Dismissal, Schedule, Token, Work, version_of

#: Looks that are closer together are one visit, so that a reload loses nothing.
_VISIT = timedelta(minutes=30)
NEVER = datetime(2000, 1, 1, tzinfo=UTC)
_MOST_CAMPAIGNS = 20
_NO_WORKER = version_of("no worker")


class Trouble(NamedTuple):
    text: str
    #: The page on which it can be put right.
    path: str
    #: The same for as long as it is the same trouble.
    key: str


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


def troubles(session: Session, token_id: int, since: datetime, public_url: str) -> list[Trouble]:
    """Those that this user has not dismissed."""
    dismissed = set(session.scalars(select(Dismissal.key).filter_by(token_id=token_id)))
    return [trouble for trouble in _troubles(session, since, public_url) if trouble.key not in dismissed]


def dismiss(session: Session, token_id: int, key: str) -> None:
    session.execute(insert(Dismissal).values(token_id=token_id, key=key).on_conflict_do_nothing())


def forget_mended(session: Session) -> None:
    """So that a target that goes away once more is shown again. Other troubles return with a new key."""
    live = [_key_of_target(name) for name, target in fleet.targets(session).items() if target.workers]
    session.execute(delete(Dismissal).where(Dismissal.key.in_(live)))


def _key_of_target(name: str) -> str:
    return version_of("target", name)


def _troubles(session: Session, since: datetime, public_url: str) -> Iterator[Trouble]:
    """A campaign that fell short counts until it has been seen. The rest count until they are put right."""
    targets = fleet.targets(session)
    if not targets:
        yield Trouble("No worker has joined. Start one with shadefuzz worker", "/workers", _NO_WORKER)
    for name, target in targets.items():
        if not target.workers:
            text = "; ".join([f"No live worker has the target {name}", *target.errors])
            yield Trouble(text, "/workers", _key_of_target(name))
    for schedule in session.scalars(select(Schedule).where(Schedule.enabled, Schedule.remark != "")).all():
        path = f"/schedules/{schedule.id}"
        yield Trouble(
            f"The schedule {schedule.name}: {schedule.remark}", path, version_of(path, schedule.remark)
        )
    if failing := webhooks.failing(session):
        text = f"The webhook has not taken {len(failing)} of its deliveries: {failing[0].error}"
        yield Trouble(text, "/admin/deliveries?state=failed", version_of("delivery", failing[0].id))
    if webhooks.get(session) and (warning := webhooks.link_warning(public_url)):
        yield Trouble(warning, "/admin#webhook", version_of(warning))
    has_set_aside = Campaign.id.in_(select(Work.campaign_id).filter_by(is_set_aside=True))
    has_ended = Campaign.state.in_(("finished", "failed")) & (Campaign.finished_at >= since)
    for wanted in (has_set_aside, has_ended & ~has_set_aside):
        query = select(Campaign).where(wanted).order_by(Campaign.id.desc()).limit(_MOST_CAMPAIGNS)
        for campaign in session.scalars(query).all():
            causes = ["some of its work is set aside"] if wanted is has_set_aside else []
            causes += filter(None, (campaign.error, *campaigns.problems(session, campaign)))
            if causes:
                key = version_of("campaign", campaign.id, str(campaign.finished_at), causes)
                yield Trouble(
                    f"The campaign {campaign.name}: {'; '.join(causes)}", f"/campaigns/{campaign.id}", key
                )
