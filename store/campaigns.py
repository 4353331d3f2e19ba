"""Starting, pausing and ending campaigns."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Any

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from fuzzcore import InputError, Settings, catalogue
from fuzzcore.generator.features import matching
from fuzzcore.generator.policy import Wishes
from fuzzcore.settings import check_name
from harness.findings.shortfalls import shortfalls
from harness.model.words import counted
from harness.trials.sources import USUAL_GENERATED
from harness.trials.survey import needs_survey
from store import clocks, corpora, counts, fleet, groups, lanes, paging, webhooks
from store.database import now, require
from store.errors import ConflictError, NotFoundError
from store.models import Campaign, Corpus, Lane, Work

ACTIVE = ("queued", "running", "paused")


@dataclass(frozen=True)
class Request:
    name: str
    #: None is the bundled one.
    corpus: str | int | None
    targets: list[str]
    seed: int | None = None
    trials: int | None = None
    seconds: float | None = None
    fuzzer: dict[str, Any] = field(default_factory=dict)
    feedback: bool = False
    #: The percentage of generated trials. By default none with a corpus, and about half without.
    generated: int | None = None
    #: A finding that fails in the same way on this target is known, and not new.
    baseline: str = ""
    #: Features, as names or patterns.
    avoid: list[str] = field(default_factory=list)
    favour: list[str] = field(default_factory=list)
    #: The most time to shrink one failure, and again to reduce it.
    triage_seconds: float | None = None

    @property
    def generated_share(self) -> int:
        if self.generated is None:
            return USUAL_GENERATED if self.corpus is None else 0
        return self.generated


def check(session: Session, request: Request, also_known: Collection[str] = ()) -> Corpus:
    if (request.trials is None) == (request.seconds is None):
        raise InputError("give either trials or seconds")
    if request.seconds and request.seconds < 1:
        raise InputError("no trial would run in less than a second", place="seconds")
    known = {*fleet.target_names(session), *also_known}
    for target in request.targets:
        check_name("target", target, known)
    if request.baseline:
        check_name("baseline target", request.baseline, known)
    try:
        _check_it_fuzzes(Settings.from_json(request.fuzzer), request.generated_share)
    except InputError as error:
        raise InputError(error.cause, place="fuzzer") from None
    _check_wishes(request)
    try:
        corpus = (
            corpora.load_bundled(session) if request.corpus is None else corpora.find(session, request.corpus)
        )
    except NotFoundError as error:
        raise InputError(str(error), place="corpus") from None
    if corpus.state == "failed":
        raise InputError(f"its import failed: {corpus.error}", place="corpus")
    return corpus


def _check_it_fuzzes(settings: Settings, generated: int) -> None:
    if generated < 100 and set(settings.passes or catalogue.passes()) <= set(settings.without):
        raise InputError("every pass that it may use is also left out, so no shader would be fuzzed")
    if not generated and 0 in (settings.max_transformations, settings.max_new_ids):
        raise InputError(
            "with a limit of 0 steps or new ids, and no generated programs, nothing would be fuzzed: "
            "raise the limit, or give generated programs a share of the trials"
        )


def _automatic_name(corpus: Corpus, targets: Sequence[str]) -> str:
    return f"{corpus.name} on {', '.join(targets)}"[:200]


def _check_wishes(request: Request) -> None:
    place = ""
    try:
        for place in ("favour", "avoid"):
            for pattern in getattr(request, place):
                matching(pattern)
        Wishes(tuple(request.avoid), tuple(request.favour))
    except InputError as error:
        raise InputError(error.cause, place=place) from None
    if request.favour and not request.generated_share:
        raise InputError("it is for generated programs, so give those a share of the trials", place="favour")


def create(
    session: Session,
    request: Request,
    schedule_id: int | None = None,
    due_at: datetime | None = None,
    also_known: Collection[str] = (),
) -> Campaign:
    """`also_known` has targets that workers are about to announce."""
    corpus, settings = check(session, request, also_known), Settings.from_json(request.fuzzer).to_json()
    campaign = Campaign(
        name=request.name or _automatic_name(corpus, sorted(set(request.targets))),
        corpus=corpus,
        seed=secrets.randbits(32) if request.seed is None else request.seed,
        trials=request.trials,
        seconds=request.seconds,
        triage_seconds=request.triage_seconds,
        fuzzer={name: v for name, v in settings.items() if name != "capabilities" or name in request.fuzzer},
        feedback=request.feedback,
        generated=request.generated_share,
        avoid=request.avoid,
        favour=request.favour,
        is_surveyed=needs_survey(request.generated_share, request.trials, request.seconds),
        baseline=request.baseline,
        lanes=[Lane(target=target) for target in sorted(set(request.targets))],
        schedule_id=schedule_id,
        due_at=due_at,
    )
    session.add(campaign)
    session.flush()
    return campaign


def request_of(campaign: Campaign) -> Request:
    """What would make it again. A name that no person gave is left out, so that it follows the settings."""
    same = {name: getattr(campaign, name) for name in (field.name for field in fields(Request))}
    # Earlier versions named the targets in the order in which they were given.
    corpus, _, targets = campaign.name.rpartition(" on ")
    is_automatic = campaign.name == _automatic_name(campaign.corpus, campaign.targets) or (
        (corpus, set(targets.split(", "))) == (campaign.corpus.name, set(campaign.targets))
    )
    name = "" if is_automatic or campaign.schedule_id or campaign.due_at else campaign.name
    return replace(Request(**same), name=name, corpus=campaign.corpus_id)


def clone(session: Session, campaign_id: int, seed: int | None = None) -> Campaign:
    """The same corpus revision and settings, with a fresh seed unless one is given."""
    return create(session, replace(request_of(require(session, Campaign, campaign_id)), seed=seed))


@dataclass(frozen=True)
class Filter:
    state: str | None = None
    target: str | None = None
    schedule: int | None = None
    corpus: int | None = None
    #: Words in its name.
    q: str | None = None


def page(session: Session, wanted: Filter, limit: int, cursor: str | None) -> paging.Page[Campaign]:
    equal = {"state": wanted.state, "schedule_id": wanted.schedule, "corpus_id": wanted.corpus}
    query = select(Campaign).filter_by(**{name: value for name, value in equal.items() if value})
    if wanted.target:
        query = query.where(Campaign.lanes.any(target=wanted.target))
    words = (Campaign.name.icontains(word, autoescape=True) for word in (wanted.q or "").split()[:10])
    return paging.newest_first(
        session, query.where(Campaign.state != "removed", *words), Campaign, limit, cursor
    )


def since(session: Session, moment: datetime, limit: int) -> list[Campaign]:
    """Those that are active, or ended after that moment."""
    query = select(Campaign).where(Campaign.state.in_(ACTIVE) | (Campaign.finished_at > moment))
    query = query.where(Campaign.state != "removed")
    return list(session.scalars(query.order_by(Campaign.id.desc()).limit(limit)))


def _in_state(session: Session, campaign_id: int, action: str, *states: str) -> Campaign:
    campaign = require(session, Campaign, campaign_id, lock=True)
    if campaign.state not in states:
        raise ConflictError(f"a campaign that is {campaign.state} cannot be {action}")
    return campaign


def pause(session: Session, campaign_id: int) -> Campaign:
    """Batches that have started are still recorded."""
    campaign = _in_state(session, campaign_id, "paused", "queued", "running")
    clocks.go_on(campaign, now(session))
    campaign.state, campaign.paused_at = "paused", now(session)
    for lane in campaign.lanes:
        lanes.end_outage(lane, campaign.paused_at)
    return campaign


def resume(session: Session, campaign_id: int) -> Campaign:
    campaign = _in_state(session, campaign_id, "resumed", "paused")
    clocks.go_on(campaign, now(session))
    campaign.state = "running" if campaign.started_at else "queued"
    return campaign


def cancel(session: Session, campaign_id: int) -> Campaign:
    """Failures that it has found are still triaged."""
    campaign = _in_state(session, campaign_id, "cancelled", *ACTIVE)
    unstarted = select(Work.id).filter_by(campaign_id=campaign_id, lease=None, is_set_aside=False)
    unstarted = unstarted.where(Work.kind.in_(("survey", "batch", "baseline")))
    session.execute(delete(Work).where(Work.id.in_(unstarted.with_for_update(skip_locked=True))))
    end(session, campaign, "cancelled")
    return campaign


def retry(session: Session, campaign_id: int) -> Campaign:
    """Takes up again the work that was set aside, and the targets that were given up."""
    campaign, moment = require(session, Campaign, campaign_id, lock=True), now(session)
    if not can_retry(session, campaign):
        raise ConflictError("none of this campaign's work is set aside")
    for work in session.scalars(select(Work).filter_by(campaign_id=campaign_id, is_set_aside=True)):
        work.is_set_aside = work.is_reviewed = False
        work.attempts, work.not_before, work.sent_at = 0, None, None
    for lane in campaign.lanes:
        lanes.end_outage(lane, campaign.finished_at or moment)
    if campaign.state in ("finished", "failed"):
        campaign.state = "running" if campaign.started_at else "queued"
        campaign.error = ""
        clocks.go_on(campaign, moment)
    return campaign


def can_retry(session: Session, campaign: Campaign) -> bool:
    has_trials_left = campaign.trials and campaign.state != "cancelled"
    is_given_up = any(lane.is_given_up for lane in campaign.lanes)
    return bool(set_aside(session, campaign.id) or (has_trials_left and is_given_up))


def end(session: Session, campaign: Campaign, state: str, error: str = "") -> None:
    """Its findings are grouped first, for whoever waits for it."""
    groups.regroup(session)
    clocks.go_on(campaign, now(session))
    campaign.state, campaign.error, campaign.finished_at = state, error, now(session)
    webhooks.enqueue(session, campaign.id)


def set_aside(session: Session, campaign_id: int) -> list[Work]:
    query = select(Work).filter_by(campaign_id=campaign_id, is_set_aside=True)
    return list(session.scalars(query.order_by(Work.id).limit(100)))


def pending(session: Session, campaign: Campaign) -> list[str]:
    """The work that is still to come. After a cancel, there may be some."""
    left = select(Work.kind, func.count()).filter_by(campaign_id=campaign.id, is_set_aside=False)
    by_kind = {kind: count for kind, count in session.execute(left.group_by(Work.kind))}  # noqa: C416
    running = select(Work.id).filter_by(campaign_id=campaign.id, kind="batch").where(Work.lease.is_not(None))
    is_finishing = "batch" in by_kind and (
        campaign.is_over or (campaign.state == "paused" and session.scalar(running.limit(1)))
    )
    found = ["trials that had started are finishing"] if is_finishing else []
    if "survey" in by_kind and campaign.is_over:
        found.append("a survey is stopping")
    if count := by_kind.get("triage"):
        found.append("1 failure waits for triage" if count == 1 else f"{count} failures wait for triage")
    if "baseline" in by_kind and not campaign.is_over:
        found.append(f"{counted(by_kind['baseline'], 'finding')} to try on the baseline")
    return found


def warnings(session: Session, campaign: Campaign) -> list[str]:
    """What a user should know while it runs, and which work is set aside."""
    found = []
    if not campaign.is_over:
        statuses = fleet.targets(session)
        needed = dict.fromkeys(filter(None, (*campaign.targets, campaign.baseline)))
        idle = [name for name in needed if name not in statuses or not statuses[name].workers]
        for name in idle:
            errors = statuses[name].errors if name in statuses else []
            found.append(
                f"{name} is out of service: {errors[0]}"
                if errors
                else f"no live worker has the target {name}"
            )
        if campaign.state == "running" and clocks.has_no_scheduler(campaign, now(session)):
            found.append("no scheduler is running, so it stands still")
        if campaign.corpus.state == "importing":
            found.append("its corpus is still being imported")
    for work in (work for work in set_aside(session, campaign.id) if work.kind != "baseline"):
        last = f" to {work.first + work.count - 1}" if work.count > 1 else ""
        named = {"batch": f"trial {work.first}{last}", "survey": "the survey"}
        what = named.get(work.kind, f"a task of {work.kind}")
        found.append(f"{what} on {work.target} is set aside after {work.attempts} attempts: {work.cause}")
    return found


def problems(session: Session, campaign: Campaign, with_pending: bool = True) -> list[str]:
    """The ways in which a campaign that has ended did not do its whole job.

    After a cancel, one is the triage that is still to come. A page that says so apart leaves that out.
    """
    if not campaign.is_over:
        return []
    by_target = counts.by_target(session, campaign.id)
    left = select(Work.kind, func.count(), func.sum(Work.count)).filter_by(campaign_id=campaign.id)
    left = left.where(Work.is_set_aside | (Work.kind == "triage") if with_pending else Work.is_set_aside)
    by_kind = {kind: (pieces, trials) for kind, pieces, trials in session.execute(left.group_by(Work.kind))}
    # A target that only a cancel kept from starting has not fallen short.
    unstarted = [
        lane for lane in campaign.lanes if campaign.state == "cancelled" and lane.target not in by_target
    ]
    found = shortfalls(
        {lane.target: by_target.get(lane.target, {}) for lane in campaign.lanes if lane not in unstarted},
        counts.exercised(session, campaign),
        {lane.target: lane.outage for lane in campaign.lanes if lane.outage},
        {lane.target: lane.lost_seconds / campaign.seconds for lane in campaign.lanes if campaign.seconds},
        by_kind.get("triage", (0, 0))[0] + sum(lane.overflow for lane in campaign.lanes),
        sum(outcomes["fuzzer_fault"] for outcomes in by_target.values()),
        campaign.favour,
    )
    for outage in dict.fromkeys(lane.outage for lane in unstarted if lane.outage):
        names = ", ".join(lane.target for lane in unstarted if lane.outage == outage)
        found.append(f"no trial ran on {names}: {outage}")
    if any(outcomes["ok"] for outcomes in by_target.values()) and _changed_nothing(session, campaign):
        found.append("its passes could not change any of its shaders, so nothing was fuzzed")
    if "batch" in by_kind:
        found.append(f"{by_kind['batch'][1]} of its trials were set aside")
    if "baseline" in by_kind:
        untried = select(Work).filter_by(campaign_id=campaign.id, kind="baseline", is_set_aside=True)
        cause = session.scalars(untried.order_by(Work.id).limit(1)).one().cause
        amount = counted(by_kind["baseline"][0], "finding")
        found.append(f"the baseline {campaign.baseline} could not be used for {amount}: {cause}")
    return found


def _changed_nothing(session: Session, campaign: Campaign) -> bool:
    """Earlier versions took a limit of 0, with which that was what a user asked for."""
    is_limited = 0 in (campaign.fuzzer.get("max_transformations"), campaign.fuzzer.get("max_new_ids"))
    return not (campaign.generated or is_limited or counts.by_kind(session, campaign.id))
