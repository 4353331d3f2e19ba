import hashlib
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import func, select, tuple_, update
from sqlalchemy.orm import Session

from fuzzcore import Log, replay
from harness.model import stored
from harness.triage.case import Case
from harness.triage.grouping import group_of
from harness.triage.triage import MOST_WAITING, is_worth_shrinking
from harness.trials import loop as trials
from store import blobs, corpora, counts, findings, paging
from store.database import now, require, storable
from store.errors import NotFoundError
from store.models import Campaign, KindCount, Lane, TimeCount, Trial, Work


class Done(NamedTuple):
    trial: trials.Trial
    file_id: int
    case: Case | None


def record(session: Session, work: Work, build_id: int, batch: Sequence[Done]) -> None:
    """The caller holds the lease, and ends it in the same transaction."""
    if not batch:
        return
    campaign = require(session, Campaign, work.campaign_id or 0)
    logs = {n: done.trial.specimen.log.to_bytes() for n, done in enumerate(batch) if done.trial.specimen.log}
    keys = dict(zip(logs, blobs.put_all(session, logs.values()), strict=True))
    rows = [_row(campaign.id, build_id, done, keys.get(n)) for n, done in enumerate(batch)]
    session.add_all(rows)
    session.flush()
    failures = [(row, done.case) for row, done in zip(rows, batch, strict=True) if done.case]
    if failures:
        _queue_triage(session, work.target, failures)
    if (first := rows[0].number) < campaign.corpus.shaders:
        count = min(len(rows), campaign.corpus.shaders - first)
        session.add(
            Work(kind="originals", campaign_id=campaign.id, target=work.target, first=first, count=count)
        )
    _count(session, campaign, work.target, batch)


def _row(campaign_id: int, build_id: int, done: Done, log: bytes | None) -> Trial:
    trial, specimen = done.trial, done.trial.specimen
    return Trial(
        campaign_id=campaign_id,
        number=specimen.number,
        target=trial.target,
        file_id=done.file_id,
        module=storable(specimen.member.shader.subject),
        seed=specimen.seed,
        build_id=build_id,
        options=list(trial.options),
        outcome=trial.outcome,
        message=storable(trial.message[-4000:]),
        variant_sha256=hashlib.sha256(specimen.spirv).digest() if specimen.spirv else None,
        log=log,
        steps=len(specimen.log.steps) if specimen.log else 0,
        seconds=trial.seconds,
    )


def _queue_triage(session: Session, target: str, failures: list[tuple[Trial, Case]]) -> None:
    findings.lock(session, target)
    for row, case in failures:
        key = storable(f"{case.failure.kind}: {case.failure.signature}")
        finding = findings.of_group(session, group_of(case)) if case.failure.names_its_cause else None
        if finding and not is_worth_shrinking(findings.known_of(finding), True, case.is_flaky):
            findings.add_hit(session, finding, row.campaign_id, row.build_id, row)
            continue
        waiting = session.scalar(
            select(func.count()).select_from(Work).filter_by(target=target, key=key, is_set_aside=False)
        )
        if (waiting or 0) < MOST_WAITING:
            work = Work(kind="triage", campaign_id=row.campaign_id, target=target, subject_id=row.id, key=key)
            work.build_id, work.checkpoint = row.build_id, zlib.compress(stored.dump(case), 1)
            session.add(work)


def _count(session: Session, campaign: Campaign, target: str, batch: Sequence[Done]) -> None:
    logs = [done.trial.specimen.log for done in batch if done.trial.specimen.log]
    moment, start = now(session), campaign.started_at or campaign.created_at
    period = start + (moment - start) // counts.PERIOD * counts.PERIOD
    counts.add_outcomes(
        session, Counter((campaign.id, target, done.file_id, str(done.trial.outcome)) for done in batch)
    )
    counts.add(
        session,
        KindCount,
        ("campaign_id", "kind"),
        Counter((campaign.id, k) for log in logs for k in log.kinds),
    )
    counts.add(session, TimeCount, ("campaign_id", "at"), {(campaign.id, period): len(batch)})
    lane = update(Lane).filter_by(campaign_id=campaign.id, target=target)
    session.execute(lane.values(trials_done=Lane.trials_done + len(batch)))


def clear(session: Session, trial: Trial, remark: str) -> None:
    """For a failure that triage has shown to be no bug of the target."""
    key = (trial.campaign_id, trial.target, trial.file_id)
    counts.add_outcomes(session, {(*key, trial.outcome): -1, (*key, "inconclusive"): 1})
    trial.outcome, trial.message = "inconclusive", storable(remark)


def page(
    session: Session, campaign_id: int, limit: int, cursor: str | None, outcome: str | None = None
) -> paging.Page[Trial]:
    """In order of number."""
    require(session, Campaign, campaign_id)
    query = select(Trial).filter_by(campaign_id=campaign_id, **({"outcome": outcome} if outcome else {}))
    if cursor:
        number, _, target = cursor.partition("~")
        query = query.where(tuple_(Trial.number, Trial.target) > (paging.cursor_number(number), target))
    rows = list(session.scalars(query.order_by(Trial.number, Trial.target).limit(limit + 1)))
    return paging.Page(
        rows[:limit], f"{rows[limit - 1].number}~{rows[limit - 1].target}" if len(rows) > limit else None
    )


def log(session: Session, trial: Trial) -> bytes:
    if trial.log is None:
        raise NotFoundError(f"trial {trial.id} made no variant: {trial.message}")
    return blobs.get(session, trial.log)


def original(session: Session, trial: Trial) -> bytes:
    return corpora.shader_of(session, trial.file).codes[trial.module].spirv


def variant(session: Session, trial: Trial) -> bytes:
    """Made again from the log, which is much smaller to keep."""
    steps, code = (
        Log.from_bytes(log(session, trial)),
        corpora.shader_of(session, trial.file).codes[trial.module],
    )
    if trial.variant_sha256 is None:
        raise NotFoundError(f"trial {trial.id} made no variant, because of a fault in the fuzzer")
    return replay(code.spirv, steps, uniforms=code.uniforms).spirv
