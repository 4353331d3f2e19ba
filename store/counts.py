"""What is counted of a campaign's trials. Reading it takes no longer as trials pile up."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from harness.findings.shortfalls import Exercised
from harness.system.coverage import packed, unpacked
from harness.trials.loop import Trial
from store.database import storable
from store.models import (
    Build,
    Campaign,
    ExercisedCount,
    File,
    KindCount,
    Lane,
    OutcomeCount,
    Sighting,
    TimeCount,
)

PERIOD = timedelta(seconds=5)
_MOST_POINTS = 120
#: For one target of a campaign, and in characters.
MOST_REASONS, _LONGEST_REASON = 200, 500


def add(session: Session, model: Any, columns: tuple[str, ...], amounts: Mapping[Any, int]) -> None:
    """Each key holds values of the columns. Rows are locked in order, so writers cannot deadlock."""
    rows = [dict(zip(columns, key, strict=True), count=amount) for key, amount in sorted(amounts.items())]
    if rows:
        # With the rows as parameters, the statement is compiled once and not for each batch.
        row = insert(model.__table__)
        total = {"count": model.count + row.excluded["count"]}
        session.execute(row.on_conflict_do_update(index_elements=columns, set_=total), rows)


def add_outcomes(session: Session, amounts: Mapping[tuple[int, str, int, str], int]) -> None:
    add(session, OutcomeCount, ("campaign_id", "target", "file_id", "outcome"), amounts)


def add_exercised(session: Session, campaign_id: int, target: str, trials: Iterable[Trial]) -> None:
    """The caller has locked the lane, so the bound on reasons holds, and no count of a feature is lost."""
    earlier = select(ExercisedCount.reason).filter_by(campaign_id=campaign_id, target=target, way="skipped")
    reasons, amounts = set(session.scalars(earlier)), Counter[tuple[int, str, str, str]]()
    values, features = 0, Counter[str]()
    for trial in trials:
        if trial.outcome == "skipped":
            reason = storable(trial.skip_reason, _LONGEST_REASON)
            reason = reason if reason in reasons or len(reasons) < MOST_REASONS else "other reasons"
            reasons.add(reason)
            amounts[campaign_id, target, "skipped", reason] += 1
        elif trial.outcome not in ("inconclusive", "fuzzer_fault"):
            amounts[campaign_id, target, "compared" if trial.is_compared else "compiled", ""] += 1
            values += trial.input.values * trial.is_compared
            features.update(trial.input.original.shader.features)
    add(session, ExercisedCount, ("campaign_id", "target", "way", "reason"), amounts)
    if features:
        # A batch draws hundreds of features, so they share one row.
        own = (Lane.campaign_id == campaign_id, Lane.target == target)
        features.update(session.execute(select(Lane.features).where(*own)).scalar_one())
        total = Lane.values_checked + values
        session.execute(update(Lane).where(*own).values(values_checked=total, features=features))


def add_edges(session: Session, lane: Lane, by_build: Mapping[int, int], seconds: float) -> None:
    """The caller has locked the lane. Builds are locked after it, and in order."""
    for id_, edges in sorted(by_build.items()):
        before = unpacked(
            session.scalar(select(Build.edges).filter_by(id=id_).with_for_update(key_share=True))
        )
        if edges & ~before:
            session.execute(update(Build).filter_by(id=id_).values(edges=packed(before | edges)))
        found = Exercised(edges=lane.edges, new_edges=lane.new_edges)
        found.note_edges(seconds, before.bit_count(), (before | edges).bit_count())
        lane.edges, lane.new_edges = found.edges, found.new_edges


def exercised(session: Session, campaign: Campaign) -> dict[str, Exercised]:
    """By target, with the commonest reason first. Trials that an earlier version ran are not in it."""
    lanes = select(Lane.target, Lane.values_checked, Lane.features, Lane.edges, Lane.new_edges)
    lanes = lanes.filter_by(campaign_id=campaign.id).order_by(Lane.target)
    found = {
        target: Exercised(values=values, features=features, edges=edges, new_edges=new_edges)
        for target, values, features, edges, new_edges in session.execute(lanes)
    }
    rows = select(ExercisedCount.target, ExercisedCount.way, ExercisedCount.reason, ExercisedCount.count)
    rows = rows.filter_by(campaign_id=campaign.id).order_by(ExercisedCount.count.desc(), "reason")
    for target, way, reason, count in session.execute(rows):
        if way == "skipped":
            found[target].skipped[reason] = count
        else:
            setattr(found[target], way, count)
    return found


def _table(session: Session, query: Any) -> dict[str, Counter[str]]:
    found: dict[str, Counter[str]] = {}
    for name, outcome, count in session.execute(query):
        if count:
            found.setdefault(name, Counter())[outcome] = int(count)
    return dict(sorted(found.items()))


def by_target(session: Session, campaign_id: int | None) -> dict[str, Counter[str]]:
    """With no campaign, of all."""
    query = select(OutcomeCount.target, OutcomeCount.outcome, func.sum(OutcomeCount.count))
    query = query.where(OutcomeCount.campaign_id == campaign_id) if campaign_id else query
    return _table(session, query.group_by(OutcomeCount.target, OutcomeCount.outcome))


def by_shader(session: Session, campaign_id: int) -> dict[str, Counter[str]]:
    query = select(File.name, OutcomeCount.outcome, func.sum(OutcomeCount.count)).join(File)
    return _table(
        session,
        query.where(OutcomeCount.campaign_id == campaign_id).group_by(File.name, OutcomeCount.outcome),
    )


def by_kind(session: Session, campaign_id: int) -> Counter[str]:
    rows = session.execute(select(KindCount.kind, KindCount.count).filter_by(campaign_id=campaign_id))
    return Counter({kind: count for kind, count in rows})  # noqa: C416


def findings_in(session: Session, campaign_ids: list[int]) -> Counter[int]:
    query = select(Sighting.campaign_id, func.count()).where(Sighting.campaign_id.in_(campaign_ids))
    return Counter({id_: count for id_, count in session.execute(query.group_by(Sighting.campaign_id))})  # noqa: C416


def timeline(session: Session, campaign: Campaign, until: datetime) -> list[tuple[float, float, int]]:
    """Points of a time, the trials per second up to it, and the distinct findings so far.

    Trials and triage that end after a cancel are in it.
    """
    if campaign.started_at is None:
        return []
    latest = [lane.recorded_at for lane in campaign.lanes]
    for when in (TimeCount.at, Sighting.first_seen):
        latest.append(session.scalar(select(func.max(when)).filter_by(campaign_id=campaign.id)))
    start, end = campaign.started_at, max([campaign.finished_at or until, *filter(None, latest)])
    step = PERIOD * max(2, -(-(end - start) // (PERIOD * _MOST_POINTS)))

    def per_step(model: Any, when: Any, amount: Any) -> dict[int, int]:
        index = func.floor(func.extract("epoch", when - start) / step.total_seconds()).label("n")
        rows = session.execute(select(index, amount).where(model.campaign_id == campaign.id).group_by("n"))
        return {int(n): int(total) for n, total in rows}

    trials = per_step(TimeCount, TimeCount.at, func.sum(TimeCount.count))
    found = per_step(Sighting, Sighting.first_seen, func.count())
    points = [(start.timestamp(), 0.0, 0)]
    for n in range((end - start) // step + 1):
        stop = min(end, start + (n + 1) * step)
        seconds = max(stop - start - n * step, min(step, end - start), PERIOD / 5).total_seconds()
        points.append((stop.timestamp(), trials.get(n, 0) / seconds, points[-1][2] + found.get(n, 0)))
    return points
