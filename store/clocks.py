"""A campaign's clock. It stands still during a pause or a survey, and while no scheduler is running."""

from datetime import datetime, timedelta
from typing import NamedTuple

from store.models import Campaign, Lane

_TICK = timedelta(seconds=1)
#: With no tick for this long, the service was down.
_SILENCE = timedelta(seconds=4)


class Progress(NamedTuple):
    #: From 0 to 1.
    done: float
    #: With the time for which batches ran on after a pause or a cancel.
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


def note_batch(campaign: Campaign, lane: Lane, moment: datetime) -> None:
    """A batch runs on after a pause or a cancel. Its trials count in the rate, so its time has to."""
    if (stop := stopped_at(campaign, moment)) and moment > (since := max(stop, lane.recorded_at or stop)):
        lane.overtime_seconds += (moment - since).total_seconds()
    lane.recorded_at = max(moment, lane.recorded_at or moment)


def progress(campaign: Campaign, moment: datetime) -> Progress:
    end = stopped_at(campaign, moment) or moment
    seconds = max(0, (end - (campaign.started_at or end)).total_seconds() - campaign.idle_seconds)
    worked = seconds + max((lane.overtime_seconds for lane in campaign.lanes), default=0)
    rate = campaign.trials_done / worked if worked else 0
    if campaign.trials:
        total = campaign.trials * len(campaign.lanes)
        left = (total - campaign.trials_done) / rate if rate else None
        return Progress(campaign.trials_done / total, worked, rate, left)
    budget = campaign.seconds or 1
    return Progress(min(1, seconds / budget), worked, rate, max(0, budget - seconds))
