"""Deletes old trials that show nothing, with their logs. Findings, their trials and all counts stay."""

from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from store import blobs
from store.models import Campaign, Trial, Work

_PASSING = ("ok", "skipped", "inconclusive")


def thin(session: Session, days: float, most: int = 2000) -> int:
    """A part at a time, so that no transaction is long. Gives how many went."""
    old = func.now() - timedelta(days=days)
    query = select(Campaign).where(~Campaign.is_thinned, Campaign.started_at < old).order_by(Campaign.id)
    for campaign in session.scalars(query).all():
        passing = select(Trial.id).where(Trial.campaign_id == campaign.id, Trial.outcome.in_(_PASSING))
        waiting = select(Work.subject_id).filter_by(kind="triage", campaign_id=campaign.id)
        passing = passing.where(Trial.id.not_in(waiting))
        doomed = Trial.id.in_(passing.where(Trial.created_at < old).limit(most))
        gone = session.execute(delete(Trial).where(doomed).returning(Trial.log, Trial.shader)).all()
        if gone:
            blobs.delete_unused(session, [key for keys in gone for key in keys if key])
            return len(gone)
        campaign.is_thinned = campaign.is_over and session.scalar(passing.limit(1)) is None
    return 0
