"""Starting, pausing and ending campaigns."""

import secrets
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from fuzzcore import InputError, Settings
from fuzzcore.settings import check_name
from store import corpora, fleet, paging, webhooks
from store.database import now, require
from store.errors import ConflictError, NotFoundError
from store.models import Campaign, Corpus, Lane, Work

ACTIVE = ("queued", "running", "paused")
#: A campaign may name these before any worker has announced them, and then waits for one.
_BUILT_IN = ("swiftshader", "lavapipe", "spirv-opt", "spirv-cross")


@dataclass(frozen=True)
class Request:
    name: str
    corpus: str | int
    targets: list[str]
    seed: int | None = None
    trials: int | None = None
    seconds: float | None = None
    fuzzer: dict[str, Any] = field(default_factory=dict)
    feedback: bool = False


def check(session: Session, request: Request) -> Corpus:
    if (request.trials is None) == (request.seconds is None):
        raise InputError("give either trials or seconds")
    known = {*_BUILT_IN, *fleet.targets(session)}
    for target in request.targets:
        check_name("target", target, known)
    try:
        Settings.from_json(request.fuzzer)
    except InputError as error:
        raise InputError(error.cause, place="fuzzer") from None
    try:
        corpus = corpora.find(session, request.corpus)
    except NotFoundError as error:
        raise InputError(str(error), place="corpus") from None
    if corpus.state == "failed":
        raise InputError(f"its import failed: {corpus.error}", place="corpus")
    return corpus


def create(
    session: Session, request: Request, schedule_id: int | None = None, due_at: datetime | None = None
) -> Campaign:
    corpus, settings = check(session, request), Settings.from_json(request.fuzzer).to_json()
    campaign = Campaign(
        name=request.name or f"{corpus.name} on {', '.join(request.targets)}"[:200],
        corpus=corpus,
        seed=secrets.randbits(32) if request.seed is None else request.seed,
        trials=request.trials,
        seconds=request.seconds,
        fuzzer={name: v for name, v in settings.items() if name != "capabilities" or name in request.fuzzer},
        feedback=request.feedback,
        lanes=[Lane(target=target) for target in sorted(set(request.targets))],
        schedule_id=schedule_id,
        due_at=due_at,
    )
    session.add(campaign)
    session.flush()
    return campaign


def clone(session: Session, campaign_id: int, seed: int | None = None) -> Campaign:
    """The same corpus revision and settings, with a fresh seed unless one is given."""
    old = require(session, Campaign, campaign_id)
    return create(
        session,
        Request(
            old.name, old.corpus_id, old.targets, seed, old.trials, old.seconds, old.fuzzer, old.feedback
        ),
    )


def page(session: Session, limit: int, cursor: str | None, state: str | None = None) -> paging.Page[Campaign]:
    query = select(Campaign).where(Campaign.state == state) if state else select(Campaign)
    return paging.newest_first(session, query, Campaign, limit, cursor)


def since(session: Session, moment: datetime, limit: int) -> list[Campaign]:
    """Those that are active, or ended after that moment."""
    query = select(Campaign).where(Campaign.state.in_(ACTIVE) | (Campaign.finished_at > moment))
    return list(session.scalars(query.order_by(Campaign.id.desc()).limit(limit)))


def _in_state(session: Session, campaign_id: int, action: str, *states: str) -> Campaign:
    campaign = require(session, Campaign, campaign_id, lock=True)
    if campaign.state not in states:
        raise ConflictError(f"a campaign that is {campaign.state} cannot be {action}")
    return campaign


def pause(session: Session, campaign_id: int) -> Campaign:
    """Batches that have started are still recorded."""
    campaign = _in_state(session, campaign_id, "paused", "queued", "running")
    campaign.state, campaign.paused_at = "paused", now(session)
    return campaign


def resume(session: Session, campaign_id: int) -> Campaign:
    campaign = _in_state(session, campaign_id, "resumed", "paused")
    if campaign.ends_at and campaign.paused_at:
        campaign.ends_at += now(session) - campaign.paused_at
    campaign.state, campaign.paused_at = "running" if campaign.started_at else "queued", None
    return campaign


def cancel(session: Session, campaign_id: int) -> Campaign:
    """Failures that it has found are still triaged."""
    campaign = _in_state(session, campaign_id, "cancelled", *ACTIVE)
    unstarted = select(Work.id).filter_by(
        campaign_id=campaign_id, kind="batch", lease=None, is_set_aside=False
    )
    session.execute(delete(Work).where(Work.id.in_(unstarted.with_for_update(skip_locked=True))))
    end(session, campaign, "cancelled")
    return campaign


def end(session: Session, campaign: Campaign, state: str, error: str = "") -> None:
    campaign.state, campaign.error, campaign.finished_at = state, error, now(session)
    webhooks.enqueue(session, campaign.id)


def set_aside(session: Session, campaign_id: int) -> list[Work]:
    query = select(Work).filter_by(campaign_id=campaign_id, is_set_aside=True)
    return list(session.scalars(query.order_by(Work.id).limit(100)))


def warnings(session: Session, campaign: Campaign) -> list[str]:
    found = []
    if not campaign.is_over:
        statuses = fleet.targets(session)
        idle = [name for name in campaign.targets if name not in statuses or not statuses[name].workers]
        found += [f"no live worker has the target {name}" for name in idle]
        found += ["its corpus is still being imported"] * (campaign.corpus.state == "importing")
    for work in set_aside(session, campaign.id):
        last = f" to {work.first + work.count - 1}" * (work.count > 1)
        what = f"trial {work.first}{last}" if work.kind == "batch" else f"a task of {work.kind}"
        found.append(f"{what} on {work.target} is set aside after {work.attempts} attempts: {work.cause}")
    return found
