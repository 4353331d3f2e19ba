"""A campaign on one target: whether the target is there for it, and for how long it was not."""

from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from store.database import now, storable
from store.fleet import TargetStatus
from store.models import Campaign, Lane

ABSENT = "no live worker has it"
#: A campaign waits this long for a worker to join, unless it runs for a time that has begun.
ABSENCE = timedelta(hours=12)
#: It waits this many leases, or as long as it would have run, for a target that its workers find unwell.
UNWELL_LEASES = 4


def note_outage(session: Session, campaign_id: int, target: str, cause: str) -> None:
    """From a worker. With no cause, it has got some work done, so any outage is over."""
    query = select(Lane).filter_by(campaign_id=campaign_id, target=target)
    if not cause:
        query = query.where(Lane.outage_since.is_not(None))
    if lane := session.scalar(
        query.with_for_update(key_share=True).execution_options(populate_existing=True)
    ):
        _begin_outage(lane, cause, now(session)) if cause else end_outage(lane, now(session))


def _begin_outage(lane: Lane, cause: str, moment: datetime) -> None:
    lane.outage, lane.outage_since = storable(cause), lane.outage_since or moment


def end_outage(lane: Lane, moment: datetime) -> None:
    if lane.outage_since:
        lane.lost_seconds += (moment - lane.outage_since).total_seconds()
    lane.outage, lane.outage_since, lane.is_given_up = "", None, False


def watch(
    campaign: Campaign, lane: Lane, status: TargetStatus | None, moment: datetime, lease: timedelta
) -> None:
    """For a lane that has work to do. It is given up once it has waited long enough for its target."""
    if status and status.workers:
        return
    errors = status.errors if status else []
    _begin_outage(lane, errors[0] if errors else ABSENT, moment)
    assert lane.outage_since
    waited = moment - lane.outage_since
    if campaign.ends_at:
        lane.is_given_up = moment >= campaign.ends_at and waited > lease
    else:
        unwell = max(UNWELL_LEASES * lease, timedelta(seconds=campaign.seconds or 0))
        lane.is_given_up = waited > (min(unwell, ABSENCE) if errors else ABSENCE)
