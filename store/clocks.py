"""A campaign's clock. It stands still during a pause or a survey, and while no scheduler is running."""

from datetime import datetime, timedelta
from typing import NamedTuple

from store.models import Campaign

_TICK = timedelta(seconds=1)
#: With no tick for this long, the service was down.
_SILENCE = timedelta(seconds=4)


class Progress(NamedTuple):
    #: From 0 to 1.
    done: float
    seconds: float
    trials_per_second: float
    seconds_left: float | None


def stopped_at(campaign: Campaign, moment: datetime) -> datetime | None:
    stop = campaign.paused_at or campaign.finished_at or campaign.surveying_since
    return stop or (campaign.ticked_at if has_no_scheduler(campaign, moment) else None)


def has_no_scheduler(campaign: Campaign, moment: datetime) -> bool:
    return campaign.ticked_at is not None and moment > campaign.ticked_at + _SILENCE


def go_on(campaign: Campaign, moment: datetime) -> None:
    """Makes up for the time that its clock has stood still, if it has."""
    if campaign.started_at and (stop := stopped_at(campaign, moment)):
        campaign.idle_seconds += (moment - stop).total_seconds()
        if campaign.ends_at and stop < campaign.ends_at:
            campaign.ends_at += moment - stop
    campaign.paused_at = campaign.finished_at = campaign.surveying_since = None
    if campaign.ticked_at is None or moment > campaign.ticked_at + _TICK:
        campaign.ticked_at = moment


def progress(campaign: Campaign, moment: datetime) -> Progress:
    end = stopped_at(campaign, moment) or moment
    seconds = max(0, (end - (campaign.started_at or end)).total_seconds() - campaign.idle_seconds)
    rate = campaign.trials_done / seconds if seconds else 0
    if campaign.trials:
        total = campaign.trials * len(campaign.lanes)
        left = (total - campaign.trials_done) / rate if rate else None
        return Progress(campaign.trials_done / total, seconds, rate, left)
    budget = campaign.seconds or 1
    return Progress(min(1, seconds / budget), seconds, rate, max(0, budget - seconds))
