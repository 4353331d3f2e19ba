"""What a campaign has added on each of its targets, and whether more time is likely to pay."""

import contextlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from fuzzcore import InputError
from fuzzcore.generator.features import matching
from harness.findings.shortfalls import Exercised
from harness.model.words import counted
from store import counts, findings, surveys
from store.models import Campaign, Finding, Lane, Sighting, Survey, Work

Prospect = Literal["likely", "perhaps", "unlikely", "unknown"]
#: Fewer trials with a result say too little.
_LEAST_TRIALS = 200


class _Hit(NamedTuple):
    id: int
    novelty: findings.Novelty
    #: Whether it is no duplicate, and the earliest of its group.
    is_unrelated: bool
    after_trials: int
    at: datetime


class LastNew(NamedTuple):
    finding: int
    at: datetime
    #: 0 if a survey found it.
    after_trials: int


class Previous(NamedTuple):
    """The latest earlier campaign that ran trials on the target, and has ended."""

    campaign: int
    name: str
    finished_at: datetime
    trials: int
    findings: int
    new: int
    #: How many of its findings the later campaign has hit too.
    hit_again: int


@dataclass(frozen=True)
class Outlook:
    trials: int
    #: Numbers of findings.
    new: int
    back: int
    known: int
    last_new: LastNew | None
    previous: Previous | None
    more_time: Prospect
    #: Why, and what else to try, in whole sentences.
    reason: str


def of_campaign(session: Session, campaign: Campaign) -> dict[str, Outlook]:
    """By target."""
    outcomes, exercised = counts.by_target(session, campaign.id), counts.exercised(session, campaign)
    surveyed = {target: survey for target, _, survey in surveys.of_campaign(session, campaign.id)}
    untriaged = select(Work.target).filter_by(campaign_id=campaign.id, kind="triage", is_set_aside=False)
    waiting, found = Counter(session.scalars(untriaged)), {}
    for lane in campaign.lanes:
        target, hits = lane.target, _hits(session, campaign.id, lane.target)
        new, amounts = [hit for hit in hits if hit.novelty == "new"], Counter(hit.novelty for hit in hits)
        last = max(new, key=lambda hit: (hit.after_trials, hit.at), default=None)
        prospect, reason = _prospect(new, lane.trials_done, outcomes.get(target, {}), waiting[target])
        if prospect in ("perhaps", "unlikely"):
            reason += " " + _what_else(campaign, exercised[target], surveyed.get(target))
        found[target] = Outlook(
            trials=lane.trials_done,
            new=amounts["new"],
            back=amounts["back"],
            known=amounts["known"],
            last_new=LastNew(last.id, last.at, min(last.after_trials, lane.trials_done)) if last else None,
            previous=_previous(session, lane, hits),
            more_time=prospect,
            reason=reason,
        )
    return found


def _hits(session: Session, campaign_id: int, target: str) -> list[_Hit]:
    is_unrelated = (Finding.group == Finding.id) & Finding.duplicate_of.is_(None)
    query = select(
        Finding.id, findings.novelty_in(campaign_id), is_unrelated, Sighting.after_trials, Sighting.first_seen
    )
    query = query.join(Sighting).where(Sighting.campaign_id == campaign_id, Finding.target == target)
    return list(map(_Hit._make, session.execute(query)))


def _previous(session: Session, lane: Lane, later: Sequence[_Hit]) -> Previous | None:
    query = select(Campaign.id, Campaign.name, Campaign.finished_at, Lane.trials_done).join(Lane)
    query = query.where(Lane.target == lane.target, Lane.trials_done > 0, Campaign.id < lane.campaign_id)
    query = query.where(Campaign.finished_at.is_not(None)).order_by(Campaign.id.desc())
    if (row := session.execute(query.limit(1)).first()) is None:
        return None
    hits = _hits(session, row.id, lane.target)
    new, again = sum(hit.novelty == "new" for hit in hits), {h.id for h in hits} & {h.id for h in later}
    return Previous(row.id, row.name, row.finished_at, row.trials_done, len(hits), new, len(again))


def _prospect(
    new: Sequence[_Hit], trials: int, outcomes: Mapping[str, int], waiting: int
) -> tuple[Prospect, str]:
    """The later half of the trials stands for as many more. New bugs get rarer, so that errs toward hope."""
    judged = trials - sum(outcomes.get(name, 0) for name in ("skipped", "inconclusive", "fuzzer_fault"))
    if judged < _LEAST_TRIALS:
        return "unknown", f"It takes {_LEAST_TRIALS} trials with a result to tell, and it has {judged}."
    late = [hit for hit in new if 2 * hit.after_trials > trials]
    half = f"The later half of its {trials:,} trials"
    if unrelated := sum(hit.is_unrelated for hit in late):
        return "likely", f"{half} gave {counted(unrelated, 'new finding')} unlike any before."
    if waiting:
        return "unknown", f"Triage has yet to say what is new in {counted(waiting, 'failure')}."
    if late:
        return "perhaps", f"{half} gave {counted(len(late), 'new finding')}, but only like earlier ones."
    return "unlikely", f"{half} gave nothing new." if new else f"Its {trials:,} trials gave nothing new."


def _what_else(campaign: Campaign, exercised: Exercised, survey: Survey | None) -> str:
    if not campaign.generated:
        return "It had no generated programs: try those."
    avoided: set[str] = set()
    for pattern in campaign.avoid:
        with contextlib.suppress(InputError):  # Another version may have stored it.
            avoided.update(matching(pattern))
    working = {row["name"] for row in (survey.features if survey else ()) if row["status"] == "works"}
    if missed := working.intersection(exercised.never_drawn) - avoided:
        return f"It never drew {counted(len(missed), 'feature')} that the target has: favour some."
    return "Try the features that it avoids." if avoided else "Try other shaders, or a newer build."
