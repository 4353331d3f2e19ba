"""Decides which findings have their reproducers run again, on which builds, and on a campaign's baseline."""

from datetime import datetime, timedelta

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session, aliased

from store import fleet, lanes, lifecycle
from store.models import Build, Campaign, Check, Finding, Sighting, Work

_DAILY = timedelta(hours=24)
#: "cannot tell" may come from a passing fault.
_SOON = timedelta(hours=1)
_MOST_QUEUED = 20


def queue(session: Session) -> None:
    live = [build for status in fleet.targets(session).values() for build in status.builds]
    orphans = select(Work.id).where(Work.lease.is_(None), Work.build_id.not_in([build.id for build in live]))
    orphans = orphans.with_for_update(skip_locked=True)
    session.execute(delete(Work).where(Work.id.in_(orphans.filter_by(kind="recheck"))))
    # Triage prefers the build that failed, but a campaign must not wait for one that is gone.
    session.execute(update(Work).where(Work.id.in_(orphans.filter_by(kind="triage"))).values(build_id=None))
    for build in live:
        _queue_on(session, build)
        # The last build that showed one of these may have gone since it passed here.
        passed = select(Check.finding_id).filter_by(build_id=build.id, answer="passes", is_due=False)
        query = select(Finding).where(Finding.state.in_(lifecycle.OPEN), Finding.id.in_(passed))
        for finding in session.scalars(query.with_for_update(key_share=True, skip_locked=True)).all():
            lifecycle.close_if_fixed(session, finding, live)


def _queue_on(session: Session, build: Build) -> None:
    """An open finding runs once a day. A fixed one, and its duplicates, run until they pass here."""
    queued = select(Work.subject_id).filter_by(kind="recheck", build_id=build.id)
    room = _MOST_QUEUED - len(session.scalars(queued.filter_by(is_set_aside=False)).all())
    checked = select(Check.finding_id).filter_by(build_id=build.id, is_due=False)
    is_unsure = Check.answer == "cannot tell"
    checked = checked.where(~is_unsure | (Check.at > func.now() - _SOON))
    original = aliased(Finding)
    is_fixed = (Finding.state == "fixed") | Finding.duplicate_of.in_(
        select(original.id).filter_by(state="fixed")
    )
    is_open = Finding.state.in_(lifecycle.OPEN)
    due = select(Finding.id).where(
        Finding.target == build.target,
        Finding.id.not_in(queued),
        (is_open & Finding.id.not_in(checked.where(Check.at > func.now() - _DAILY)))
        | (is_fixed & Finding.id.not_in(checked.where(Check.answer != "fails"))),
    )
    for id_ in session.scalars(due.order_by(Finding.id.desc()).limit(max(0, room))).all():
        session.add(
            Work(kind="recheck", target=build.target, subject_id=id_, build_id=build.id, key=f"recheck {id_}")
        )


def queue_on_baseline(session: Session, campaign: Campaign) -> bool:
    """For a campaign whose triage is over, so that its reproducers are final. Says whether any is left."""
    if not campaign.baseline:
        return False
    queued = select(Work.subject_id).filter_by(kind="baseline", campaign_id=campaign.id)
    untried = select(Sighting.finding_id).filter_by(campaign_id=campaign.id, is_in_baseline=None)
    ids = session.scalars(untried.where(Sighting.finding_id.not_in(queued))).all()
    about = {"kind": "baseline", "target": campaign.baseline, "campaign_id": campaign.id}
    session.add_all(Work(**about, subject_id=id_, key=f"baseline {id_}") for id_ in ids)
    return bool(ids)


def record_baseline(session: Session, work: Work, is_in_baseline: bool) -> None:
    sighting = update(Sighting).filter_by(campaign_id=work.campaign_id, finding_id=work.subject_id)
    session.execute(sighting.values(is_in_baseline=is_in_baseline))


def watch_baseline(
    session: Session,
    campaign: Campaign,
    status: fleet.TargetStatus | None,
    moment: datetime,
    lease: timedelta,
) -> None:
    """A campaign does not wait for ever for its baseline. What it sets aside can be tried again."""
    idle = select(Work).filter_by(kind="baseline", campaign_id=campaign.id, lease=None, is_set_aside=False)
    if (status and status.workers) or not session.scalar(idle.limit(1)):
        campaign.baseline_absent_since = None
    elif campaign.baseline_absent_since is None:
        campaign.baseline_absent_since = moment
    elif moment - campaign.baseline_absent_since > lanes.UNWELL_LEASES * lease:
        campaign.baseline_absent_since = None
        for work in session.scalars(idle.with_for_update(skip_locked=True)):
            work.is_set_aside = True
            work.error = status.errors[0] if status and status.errors else lanes.ABSENT
