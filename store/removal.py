"""Removes campaigns and corpora, and frees their storage. Findings and their bundles stay."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from store import blobs, campaigns
from store.database import require
from store.errors import ConflictError
from store.models import (
    Campaign,
    Corpus,
    Delivery,
    ExercisedCount,
    File,
    KindCount,
    Lane,
    OriginalHit,
    OutcomeCount,
    Qualified,
    Schedule,
    Sighting,
    SurveyUse,
    TimeCount,
    Trial,
    Upload,
    Work,
)

_TRIALS_AT_ONCE = 5000
_MOST_NAMED = 20


def remove_campaign(session: Session, campaign_id: int) -> None:
    """It is gone at once. If it has many trials, the scheduler deletes the rest of them."""
    campaign = require(session, Campaign, campaign_id, lock=True)
    if not campaign.is_over:
        raise ConflictError(f"campaign {campaign_id} is {campaign.state}: cancel it first")
    if pending := campaigns.pending(session, campaign):
        raise ConflictError(f"campaign {campaign_id} is still in use by workers: {' and '.join(pending)}")
    counts = (OutcomeCount, ExercisedCount, KindCount, TimeCount)
    for model in (Work, SurveyUse, Delivery, Sighting, OriginalHit, *counts, Lane):
        session.execute(delete(model).filter_by(campaign_id=campaign_id))
    campaign.state, campaign.schedule_id = "removed", None
    session.flush()
    _purge(session, campaign_id)


def purge_removed(session: Session) -> bool:
    """A part at a time, so that no transaction is long. Says whether there was any."""
    removed = select(Campaign.id).filter_by(state="removed").limit(1).with_for_update(skip_locked=True)
    if campaign_id := session.scalar(removed):
        _purge(session, campaign_id)
    return campaign_id is not None


def _purge(session: Session, campaign_id: int) -> None:
    doomed = Trial.id.in_(select(Trial.id).filter_by(campaign_id=campaign_id).limit(_TRIALS_AT_ONCE))
    gone = session.execute(delete(Trial).where(doomed).returning(Trial.log, Trial.shader)).all()
    blobs.delete_unused(session, [key for keys in gone for key in keys if key])
    if len(gone) < _TRIALS_AT_ONCE:
        session.execute(delete(Campaign).filter_by(id=campaign_id))


def remove_corpus(session: Session, corpus_id: int) -> None:
    """One revision. A campaign's trials are replayed from its shaders, so any campaign keeps it."""
    corpus = require(session, Corpus, corpus_id)
    session.refresh(corpus, with_for_update=True)
    if users := _users_of(session, corpus):
        more = f" and {len(users) - _MOST_NAMED} more" if len(users) > _MOST_NAMED else ""
        raise ConflictError(f"corpus {corpus_id} is in use by {', '.join(users[:_MOST_NAMED])}{more}")
    session.execute(delete(Work).filter_by(kind="import", subject_id=corpus_id))
    files = delete(File).filter_by(corpus_id=corpus_id).returning(File.shader, File.picture)
    keys = [key for row in session.execute(files) for key in row if key]
    elsewhere = select(File.id).where(File.shader == Qualified.shader).exists()
    answers = delete(Qualified).where(blobs.is_among(Qualified.shader, keys), ~elsewhere)
    keys += session.scalars(answers.returning(Qualified.blob))
    keys += session.scalars(delete(Upload).filter_by(corpus_id=corpus_id).returning(Upload.blob))
    blobs.delete_unused(session, keys)
    session.delete(corpus)


def _users_of(session: Session, corpus: Corpus) -> list[str]:
    using = select(Campaign.id, Campaign.state).filter_by(corpus_id=corpus.id).order_by(Campaign.id)
    users = [f"campaign {id_} ({state})" for id_, state in session.execute(using)]
    others = select(Corpus.id).where(
        Corpus.name == corpus.name, Corpus.id != corpus.id, Corpus.state != "failed"
    )
    if corpus.state != "failed" and session.scalar(others.limit(1)) is None:
        named = select(Schedule).where(Schedule.campaign["corpus"].astext == corpus.name)
        users += [f"schedule {schedule.id} ({schedule.name})" for schedule in session.scalars(named)]
    importing = (
        select(Work.worker).filter_by(kind="import", subject_id=corpus.id).where(Work.lease.is_not(None))
    )
    return users + [f"the worker {name}, which is importing it" for name in session.scalars(importing)]
