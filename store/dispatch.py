"""Decides what work there is, and which of it to announce to the workers now."""

from collections import Counter
from datetime import datetime, timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from store import campaigns, corpora, fleet
from store.database import now
from store.models import Campaign, Lane, Work

BATCH = 16
#: Work that has failed this often is set aside. A batch is first split, so that one trial takes no others.
MOST_ATTEMPTS = 4
_ATTEMPTS_BEFORE_SPLIT = 2
#: A message that has brought no worker in this long may have been lost.
_RESEND = timedelta(seconds=5)
_LOCK = 0x5AFE0002
IMPORT_QUEUE = "import"


def queue_of(kind: str, target: str) -> str:
    """Triage has its own, so that a long shrink parks no trials behind it."""
    return IMPORT_QUEUE if kind == "import" else f"{'trials' if kind == 'batch' else 'triage'}.{target}"


def take_turn(session: Session) -> bool:
    """Of several schedulers, one acts at a time."""
    return bool(session.scalar(select(func.pg_try_advisory_xact_lock(_LOCK))))


def wait_for_turn(session: Session) -> None:
    session.execute(select(func.pg_advisory_xact_lock(_LOCK)))


def tick(session: Session) -> list[tuple[int, str]]:
    """Gives the id and the queue of each message to send, once the transaction is committed."""
    moment = now(session)
    slots = {name: status.workers for name, status in fleet.targets(session).items()}
    _reclaim(session, moment)
    active = select(Campaign).where(Campaign.state.in_(("queued", "running"))).order_by(Campaign.id)
    running = list(session.scalars(active.with_for_update(key_share=True, skip_locked=True)))
    for campaign in running:
        _advance(session, campaign, slots, moment)
    session.flush()
    return _due(session, slots, {campaign.id for campaign in running}, moment)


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
        elif work.attempts >= MOST_ATTEMPTS:
            work.is_set_aside = True
            if work.kind == "import" and work.subject_id:
                corpora.finish_import(session, work.subject_id, f"the import failed: {work.cause}")
    over = select(Campaign.id).where(Campaign.id == Work.campaign_id, Campaign.state == "cancelled").exists()
    stale = select(Work.id).filter_by(kind="batch", lease=None, is_set_aside=False).where(over)
    session.execute(delete(Work).where(Work.id.in_(stale.with_for_update(skip_locked=True))))


def _batch(campaign_id: int | None, target: str, first: int, count: int) -> Work:
    return Work(kind="batch", campaign_id=campaign_id, target=target, first=first, count=count)


def _advance(session: Session, campaign: Campaign, slots: dict[str, int], moment: datetime) -> None:
    if campaign.corpus.state != "ready":
        if campaign.corpus.state == "failed":
            campaigns.end(session, campaign, "failed", f"its corpus failed: {campaign.corpus.error}")
        return
    if campaign.state == "queued":
        if not any(slots.get(target) for target in campaign.targets):
            return
        campaign.state, campaign.started_at = "running", moment
        campaign.ends_at = moment + timedelta(seconds=campaign.seconds) if campaign.seconds else None
    is_late = campaign.ends_at is not None and moment >= campaign.ends_at
    unfinished = select(Work).filter_by(campaign_id=campaign.id, is_set_aside=False)
    if is_late:
        for work in session.scalars(
            unfinished.filter_by(kind="batch", lease=None).with_for_update(skip_locked=True)
        ):
            session.delete(work)
    rows = list(session.scalars(unfinished))
    batches = Counter(work.target for work in rows if work.kind == "batch")
    # Every campaign keeps as many batches open on a target as any other, so they share its workers evenly.
    made = [
        batch
        for lane in (campaign.lanes if not is_late else ())
        for _ in range(2 * slots.get(lane.target, 0) - batches[lane.target])
        if (batch := _next_batch(campaign, lane))
    ]
    session.add_all(made)
    if (
        not rows
        and not made
        and (is_late or all(lane.next_number == campaign.trials for lane in campaign.lanes))
    ):
        _conclude(session, campaign)


def _next_batch(campaign: Campaign, lane: Lane) -> Work | None:
    count = BATCH if campaign.trials is None else min(BATCH, campaign.trials - lane.next_number)
    if count <= 0:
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
    session: Session, slots: dict[str, int], running: set[int], moment: datetime
) -> list[tuple[int, str]]:
    rows = list(session.scalars(select(Work).filter_by(is_set_aside=False).order_by(Work.id)))
    # The key with the fewest waiting goes first, so that a common bug does not hide a rare one.
    waiting = Counter((work.target, work.key) for work in rows)
    triage = [work for work in rows if work.kind not in ("batch", "import")]
    triage.sort(key=lambda w: (not w.lease, not w.sent_at, w.kind == "recheck", waiting[w.target, w.key]))
    chosen = [w for w in rows if w.kind == "import" and any(slots.values())]
    chosen += [w for w in rows if w.kind == "batch" and w.campaign_id in running and slots.get(w.target)]
    keys: dict[str, set[str]] = {}
    for work in triage:
        taken = keys.setdefault(work.target, set())
        # Nor may it starve fuzzing: half of a target's workers stay with that.
        if work.lease or (work.key not in taken and len(taken) < (slots.get(work.target, 0) + 1) // 2):
            taken.add(work.key)
            chosen.append(work)
    ids = [w.id for w in chosen if not w.lease and (w.sent_at is None or w.sent_at < moment - _RESEND)]
    free = select(Work).where(Work.id.in_(ids), Work.lease.is_(None)).order_by(Work.id)
    due = list(session.scalars(free.with_for_update(skip_locked=True)))
    for work in due:
        work.sent_at = moment
    return [(work.id, queue_of(work.kind, work.target)) for work in due]
