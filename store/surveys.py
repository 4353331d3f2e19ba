"""The surveys of builds. Each is done once, and is filed once in each campaign that uses it."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from harness.findings import filer
from harness.model import stored
from harness.triage.case import Case
from harness.trials import survey as found_out
from store import filing, fleet
from store.database import require, storable
from store.models import Build, Campaign, Lane, Survey, SurveyUse, Work

_FAILING_FIRST = ("wrong", "refused", "unsupported", "works")


def queue(session: Session, lane: Lane, live: Mapping[str, int]) -> bool:
    """Has the lane's live builds surveyed, and says whether it has to wait for one.

    `live` has each build's id by its survey's key. The lane is given up if a survey has been set aside.
    """
    own = {"campaign_id": lane.campaign_id, "target": lane.target}
    waiting = select(Work).filter_by(kind="survey", **own)
    if live:
        replaced = waiting.filter_by(lease=None).where(Work.key.not_in(live))
        for work in session.scalars(replaced.with_for_update(skip_locked=True)).all():
            session.execute(delete(SurveyUse).filter_by(survey_id=work.subject_id, **own))
            session.delete(work)
    used = set(session.scalars(select(Survey.key).join(SurveyUse).filter_by(**own)))
    for key in live.keys() - used:
        survey = kept(session, [key]).get(key) or Survey(key=key, build_id=live[key])
        session.add(survey)
        session.flush()
        session.add(SurveyUse(survey_id=survey.id, **own))
        session.add(Work(kind="survey", subject_id=survey.id, build_id=live[key], key=key, **own))
    left = session.scalars(waiting.where(Work.key.in_(live))).all()
    if failed := next((work for work in left if work.is_set_aside), None):
        lane.outage, lane.is_given_up = f"its survey failed: {failed.cause}", True
    return bool(left) and not failed


def so_far(session: Session, survey_id: int) -> found_out.Survey:
    data = require(session, Survey, survey_id).data
    return stored.load(found_out.Survey, zlib.decompress(data)) if data else found_out.Survey()


def save(session: Session, survey_id: int, survey: found_out.Survey) -> None:
    """Does nothing if it is stored as far as that. A doubtful one is left to the campaigns that have it."""
    values: dict[str, Any] = {"progress": survey.progress, "data": zlib.compress(stored.dump(survey), 1)}
    if survey.is_doubtful:
        values["is_kept"] = False
    if survey.is_finished:
        rows = sorted(survey.table(), key=lambda row: _FAILING_FIRST.index(row["status"]))
        values["features"] = [row | {"reason": storable(row["reason"])} for row in rows]
        values["counts"] = survey.counts
    session.execute(
        update(Survey).where(Survey.id == survey_id, Survey.progress < survey.progress).values(values)
    )


def file(session: Session, work: Work, cases: Sequence[Case]) -> None:
    """What a finished survey has found, in the work's campaign. The caller ends the lease with it."""
    for case in cases:
        filer.admit(filing.Findings(session, work), case)
    use = update(SurveyUse).filter_by(campaign_id=work.campaign_id, target=work.target)
    session.execute(use.filter_by(survey_id=work.subject_id).values(is_filed=True))


def for_trials(session: Session, campaign_id: int, target: str, key: str) -> found_out.Survey:
    """Raises `UnsurveyedError` until it has been filed in the campaign."""
    uses = select(SurveyUse.survey_id).filter_by(campaign_id=campaign_id, target=target, is_filed=True)
    survey_id = session.scalar(uses.join(Survey).filter_by(key=key))
    if survey_id is None:
        raise found_out.UnsurveyedError
    return so_far(session, survey_id)


def kept(session: Session, keys: Collection[str]) -> dict[str, Survey]:
    """Those that the next campaign would use, by key."""
    return {s.key: s for s in session.scalars(select(Survey).where(Survey.key.in_(keys), Survey.is_kept))}


def of_live_builds(session: Session) -> list[tuple[str, Build, Survey | None]]:
    """Each with its target's name."""
    live = [(name, *each) for name, own in fleet.targets(session).items() for each in own.survey_keys.items()]
    found = kept(session, [key for _, key, _ in live])
    return [(name, require(session, Build, build_id), found.get(key)) for name, key, build_id in live]


def of_campaign(session: Session, campaign_id: int) -> list[tuple[str, Build, Survey]]:
    """For each build that its targets have had, with the target's name."""
    uses = select(SurveyUse.target, Survey).join(Survey).where(SurveyUse.campaign_id == campaign_id)
    rows = session.execute(uses.order_by(SurveyUse.target, Survey.id))
    return [(target, survey.build, survey) for target, survey in rows]


def forget(session: Session, target: str) -> None:
    """The next campaign surveys its builds again, under any name. One that is running keeps what it has."""
    digests = select(Build.digest).filter_by(target=target)
    builds = select(Build.id).where(Build.digest.in_(digests))
    session.execute(update(Survey).where(Survey.build_id.in_(builds)).values(is_kept=False))


def delete_unused(session: Session, days: float) -> None:
    """A survey stays while a recent campaign has it, or while it is kept and its build is recent or live."""
    old = func.now() - timedelta(days=days)
    has_work = select(Work.id).where(Work.campaign_id == Campaign.id).exists()
    ended = select(Campaign.id).where(Campaign.finished_at < old, ~has_work)
    session.execute(delete(SurveyUse).where(SurveyUse.campaign_id.in_(ended)))
    live = [key for status in fleet.targets(session).values() for key in status.survey_keys]
    is_wanted = Survey.is_kept & (Survey.key.in_(live) | (Survey.created_at >= old))
    session.execute(delete(Survey).where(~is_wanted, Survey.id.not_in(select(SurveyUse.survey_id))))
