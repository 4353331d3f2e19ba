"""Deletes old trials, with their logs, unless a finding needs them. Findings and all counts stay."""

from datetime import timedelta

from sqlalchemy import Select, delete, func, select
from sqlalchemy.orm import Session

from store import blobs
from store.models import Campaign, Finding, Trial, Work

#: A trial with any other outcome is the only record of its failure, until a finding has it.
_NO_FAILURE = ("ok", "skipped", "inconclusive", "fuzzer_fault")
_KEPT_HITS = 3


def thin(session: Session, days: float, most: int = 2000) -> int:
    """A part at a time, so that no transaction is long. Gives how many went."""
    old = func.now() - timedelta(days=days)
    query = select(Campaign).where(~Campaign.is_thinned, Campaign.started_at < old).order_by(Campaign.id)
    for campaign in session.scalars(query).all():
        needless = _needless(campaign.id)
        doomed = Trial.id.in_(needless.where(Trial.created_at < old).limit(most))
        gone = session.execute(delete(Trial).where(doomed).returning(Trial.log, Trial.shader)).all()
        if gone:
            blobs.delete_unused(session, [key for keys in gone for key in keys if key])
            return len(gone)
        work = select(Work.id).filter_by(campaign_id=campaign.id)
        is_more_to_come = session.scalar(select(needless.exists() | work.exists()))
        campaign.is_thinned = campaign.is_over and not is_more_to_come
    return 0


def _needless(campaign_id: int) -> Select[int]:
    """All but the failures that wait for triage or have no finding, and each new finding's first hits."""
    hits = (
        select(
            Trial.id, func.row_number().over(partition_by=Trial.finding_id, order_by=Trial.id).label("nth")
        )
        .join(Finding, Finding.id == Trial.finding_id)
        .where(Trial.campaign_id == campaign_id, Trial.outcome.not_in(_NO_FAILURE))
        .where(func.coalesce(Finding.first_campaign_id, campaign_id) == campaign_id)
        .subquery()
    )
    waiting = select(Work.subject_id).filter_by(kind="triage", campaign_id=campaign_id)
    return select(Trial.id).where(
        Trial.campaign_id == campaign_id,
        Trial.outcome.in_(_NO_FAILURE) | Trial.finding_id.is_not(None),
        Trial.id.not_in(select(hits.c.id).where(hits.c.nth <= _KEPT_HITS)),
        Trial.id.not_in(waiting.where(Work.subject_id.is_not(None))),
    )
