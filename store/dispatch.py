"""Decides what work there is, and which of it to announce to the workers now."""

import logging
from collections import Counter
from datetime import datetime, timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from harness.findings import queue
from store import campaigns, clocks, corpora, filing, fleet, lanes, rechecks, surveys
from store.database import now
from store.models import Campaign, Lane, Work

#: Large batches are cheaper to record and pack tighter. Small ones keep all workers busy to the end.
_LARGE_BATCH, _SMALL_BATCH = 32, 8
_BATCHES_PER_WORKER = 2
#: A batch that has failed this often is split, so that one trial takes no others with it.
_ATTEMPTS_BEFORE_SPLIT = 2
#: A message that has brought no worker in this long may have been lost.
_RESEND = timedelta(seconds=5)
_LOCK = 0x5AFE0002
_IS_FOR_TRIALS = Work.kind.in_(("survey", "batch"))
IMPORT_QUEUE = "import"


def queue_of(kind: str, target: str) -> str:
    """Triage has its own, so that a long shrink parks no trials behind it."""
    return IMPORT_QUEUE if kind == "import" else f"{'trials' if kind == 'batch' else 'triage'}.{target}"


def take_turn(session: Session) -> bool:
    """Of several schedulers, one acts at a time."""
    return bool(session.scalar(select(func.pg_try_advisory_xact_lock(_LOCK))))


def wait_for_turn(session: Session) -> None:
    session.execute(select(func.pg_advisory_xact_lock(_LOCK)))


def is_stocked(session: Session) -> bool:
    """Whether workers only fuzz, and each target has a batch in reserve, so that no tick is urgent."""
    rows = session.execute(select(Work.kind, Work.target, Work.lease).filter_by(is_set_aside=False)).all()
    spare = {target for _, target, lease in rows if lease is None}
    return bool(rows) and all(kind == "batch" and target in spare for kind, target, _ in rows)


def tick(session: Session, lease_seconds: float = 30) -> list[tuple[int, str]]:
    """Gives the id and the queue of each message to send, once the transaction is committed."""
    moment = now(session)
    statuses = fleet.targets(session)
    slots = {name: status.workers for name, status in statuses.items()}
    _reclaim(session, moment)
    active = select(Campaign).where(Campaign.state.in_(("queued", "running"))).order_by(Campaign.id)
    running = list(session.scalars(active.with_for_update(key_share=True, skip_locked=True)))
    for campaign in running:
        if campaign.started_at:
            clocks.go_on(campaign, moment)
        if campaign.corpus.state == "ready":
            _watch(session, campaign, statuses, moment, timedelta(seconds=lease_seconds))
        _advance(session, campaign, statuses, moment)
    session.flush()
    return _due(session, slots, running, moment)


def _reclaim(session: Session, moment: datetime) -> None:
    is_loose = (Work.lease_until < moment) | (
        Work.lease.is_(None) & (Work.attempts >= _ATTEMPTS_BEFORE_SPLIT)
    )
    for work in session.scalars(
        select(Work).where(is_loose, ~Work.is_set_aside).with_for_update(skip_locked=True)
    ):
        if work.lease:
            work.error = f"the worker {work.worker} stopped while it had it"
            work.lease = work.lease_until = work.sent_at = None
        if work.kind == "batch" and work.count > 1 and work.attempts >= _ATTEMPTS_BEFORE_SPLIT:
            numbers = range(work.first, work.first + work.count)
            session.add_all(_batch(work.campaign_id, work.target, number, 1) for number in numbers)
            session.delete(work)
        elif work.attempts >= queue.MOST_ATTEMPTS:
            work.is_set_aside = True
            if work.kind == "import" and work.subject_id:
                corpora.finish_import(session, work.subject_id, f"the import failed: {work.cause}")
    over = select(Campaign.id).where(Campaign.id == Work.campaign_id, Campaign.state == "cancelled").exists()
    stale = select(Work.id).filter_by(lease=None, is_set_aside=False).where(_IS_FOR_TRIALS, over)
    session.execute(delete(Work).where(Work.id.in_(stale.with_for_update(skip_locked=True))))


def _batch(campaign_id: int | None, target: str, first: int, count: int) -> Work:
    return Work(kind="batch", campaign_id=campaign_id, target=target, first=first, count=count)


def report_set_aside(session: Session) -> bool:
    """Reports one failure whose triage was set aside, unshrunk. Says whether there was one."""
    waiting = select(Work).filter_by(kind="triage", is_set_aside=True, is_reviewed=False).order_by(Work.id)
    work = session.scalar(waiting.limit(1).with_for_update(skip_locked=True))
    if work:
        work.is_reviewed = True
        session.flush()
        try:
            with session.begin_nested():
                if not work.reported_in:
                    filing.report_unfinished(session, work)
        except DBAPIError:
            raise
        except Exception:
            # It stays set aside, and is counted as untriaged. Its campaign must still end.
            logging.getLogger(__name__).exception("work %d could not be reported unshrunk", work.id)
    return work is not None


def _watch(
    session: Session,
    campaign: Campaign,
    statuses: dict[str, fleet.TargetStatus],
    moment: datetime,
    lease: timedelta,
) -> None:
    """A campaign does not wait for ever for a target that has gone."""
    unfinished = select(Work).filter_by(campaign_id=campaign.id, is_set_aside=False)
    busy = {work.target for work in session.scalars(unfinished)}
    is_late = campaign.ends_at is not None and moment >= campaign.ends_at
    for lane in campaign.lanes:
        has_trials_left = not is_late and lane.next_number != campaign.trials
        if not lane.is_given_up and (lane.target in busy or has_trials_left):
            lanes.watch(campaign, lane, statuses.get(lane.target), moment, lease)
        elif not lane.is_given_up and lane.next_number == campaign.trials and lane.outage == lanes.ABSENT:
            lanes.end_outage(lane, moment)  # A worker whose heartbeat was late has done its last work.
        if lane.is_given_up:
            idle = unfinished.filter_by(target=lane.target, lease=None)
            for work in session.scalars(idle.with_for_update(skip_locked=True)):
                work.is_set_aside, work.error = True, lane.outage
    if campaign.baseline:
        rechecks.watch_baseline(session, campaign, statuses.get(campaign.baseline), moment, lease)


def _advance(
    session: Session, campaign: Campaign, statuses: dict[str, fleet.TargetStatus], moment: datetime
) -> None:
    slots = {name: status.workers for name, status in statuses.items()}
    if campaign.corpus.state != "ready":
        if campaign.corpus.state == "failed":
            campaigns.end(session, campaign, "failed", f"its corpus failed: {campaign.corpus.error}")
        return
    if campaign.state == "queued":
        if all(lane.is_given_up for lane in campaign.lanes):
            campaigns.end(session, campaign, "failed", "no worker could use its targets")
        if campaign.is_over or not any(slots.get(target) for target in campaign.targets):
            return
        # Its clock has not been running, so no target has lost any of its time yet.
        for lane in campaign.lanes:
            if slots.get(lane.target):
                lane.outage, lane.outage_since, lane.is_given_up = "", None, False
            elif lane.outage_since and campaign.seconds:
                lane.outage_since = moment
            lane.lost_seconds = 0
        campaign.state, campaign.started_at, campaign.ticked_at = "running", moment, moment
        campaign.ends_at = moment + timedelta(seconds=campaign.seconds) if campaign.seconds else None
    is_late = campaign.ends_at is not None and moment >= campaign.ends_at
    unfinished = select(Work).filter_by(campaign_id=campaign.id, is_set_aside=False)
    if is_late:
        for work in session.scalars(
            unfinished.filter_by(lease=None).where(_IS_FOR_TRIALS).with_for_update(skip_locked=True)
        ):
            session.delete(work)
    elif campaign.is_surveyed and _waits_for_surveys(session, campaign, statuses):
        campaign.surveying_since = moment
        return
    is_unreported = (Work.kind == "triage") & ~Work.is_reviewed
    rows = list(
        session.scalars(
            select(Work).filter_by(campaign_id=campaign.id).where(~Work.is_set_aside | is_unreported)
        )
    )
    batches = Counter(work.target for work in rows if work.kind == "batch")
    backlog = Counter(work.target for work in rows if work.kind == "triage" and not work.is_set_aside)
    # Every campaign keeps as many batches open on a target as any other, so they share its workers evenly.
    made = [
        batch
        for lane in (campaign.lanes if not is_late else ())
        if backlog[lane.target] < queue.MOST_WAITING
        for _ in range(_BATCHES_PER_WORKER * slots.get(lane.target, 0) - batches[lane.target])
        if (batch := _next_batch(campaign, lane, slots[lane.target]))
    ]
    session.add_all(made)
    is_done = all(lane.is_given_up or lane.next_number == campaign.trials for lane in campaign.lanes)
    if not rows and not made and (is_late or is_done) and not rechecks.queue_on_baseline(session, campaign):
        _conclude(session, campaign)


def _waits_for_surveys(session: Session, campaign: Campaign, statuses: dict[str, fleet.TargetStatus]) -> bool:
    """All its lanes wait together, since they have one clock."""
    open_batches = select(Work.target).filter_by(campaign_id=campaign.id, kind="batch", is_set_aside=False)
    fuzzing, waits = set(session.scalars(open_batches)), False
    for lane in campaign.lanes:
        has_trials_left = lane.target in fuzzing or lane.next_number != campaign.trials
        if has_trials_left and not lane.is_given_up and lane.target in statuses:
            waits |= surveys.queue(session, lane, statuses[lane.target].survey_keys)
    return waits


def _next_batch(campaign: Campaign, lane: Lane, workers: int) -> Work | None:
    count = _LARGE_BATCH
    if campaign.trials is not None:
        left = campaign.trials - lane.next_number
        count = min(count, left, max(_SMALL_BATCH, left // (_BATCHES_PER_WORKER * workers)))
    if count <= 0 or lane.is_given_up:
        return None
    lane.next_number += count
    return _batch(campaign.id, lane.target, lane.next_number - count, count)


def _conclude(session: Session, campaign: Campaign) -> None:
    done = session.scalar(select(func.sum(Lane.trials_done)).filter_by(campaign_id=campaign.id))
    if not done and campaigns.set_aside(session, campaign.id):
        campaigns.end(session, campaign, "failed", "all its trials were set aside")
    else:
        campaigns.end(session, campaign, "finished")


def _due(
    session: Session, slots: dict[str, int], running: list[Campaign], moment: datetime
) -> list[tuple[int, str]]:
    is_ready = Work.not_before.is_(None) | (Work.not_before <= moment)
    rows = list(session.scalars(select(Work).filter_by(is_set_aside=False).where(is_ready).order_by(Work.id)))
    chosen = [w for w in rows if w.kind == "import" and any(slots.values())]
    fuzzing = {campaign.id for campaign in running if not campaign.surveying_since}
    chosen += [w for w in rows if w.kind == "batch" and w.campaign_id in fuzzing and slots.get(w.target)]
    chosen += _one_for_each_survey(rows, {campaign.id for campaign in running}, slots)
    is_fuzzing = any(work.kind == "batch" for work in chosen)
    for target, workers in slots.items():
        own = [work for work in rows if work.target == target and work.kind not in ("survey", "batch")]
        # Work that has been announced keeps its place.
        taken = [work for work in own if work.lease or work.sent_at]
        for kind, is_quick in (("triage", True), ("triage", False), ("baseline", False), ("recheck", False)):
            waiting = [w for w in own if (w.kind, w.is_quick) == (kind, is_quick) and w not in taken]
            room = queue.triage_share(workers, is_fuzzing) - sum(w.is_quick == is_quick for w in taken)
            keys, named = [w.key for w in waiting], {w.key for w in waiting if w.is_named}
            taken += [waiting[n] for n in queue.next_to_triage(keys, [w.key for w in taken], room, named)]
        chosen += taken if workers else []
    ids = [w.id for w in chosen if not w.lease and (w.sent_at is None or w.sent_at < moment - _RESEND)]
    free = select(Work).where(Work.id.in_(ids), Work.lease.is_(None)).order_by(Work.id)
    due = list(session.scalars(free.with_for_update(skip_locked=True)))
    for work in due:
        work.sent_at = moment
    return [(work.id, queue_of(work.kind, work.target)) for work in due]


def _one_for_each_survey(rows: list[Work], running: set[int], slots: dict[str, int]) -> list[Work]:
    """The other campaigns that want it get their turn when it is finished, and then only file it."""
    chosen: dict[int | None, Work] = {}
    asking = (work for work in rows if work.kind == "survey")
    for work in sorted(asking, key=lambda work: (not work.lease, not work.sent_at)):
        if work.lease or (work.campaign_id in running and slots.get(work.target)):
            chosen.setdefault(work.subject_id, work)
    return list(chosen.values())
