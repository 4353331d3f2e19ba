"""Keeps findings and waiting failures in Postgres, as `harness.triage.filing` decides."""

import zlib
from collections.abc import Mapping, Sequence
from typing import cast

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from harness.bundles.bundle import bundle_files, zipped
from harness.model import stored
from harness.system.config import Tools
from harness.triage import filing
from harness.triage.case import Case
from harness.triage.filing import Answer, Filing, Known
from harness.triage.fingerprints import Basis, Fingerprint, title_of
from harness.triage.triage import Triaged
from store import blobs, counts, fleet, lifecycle
from store.database import now, require, storable
from store.models import Build, Check, Finding, Lane, Sighting, Trial, Work

#: In characters.
_MOST_WORDS = 40_000


def lock(session: Session, target: str) -> None:
    """One transaction at a time files a target's findings. Take it before any count is written."""
    session.execute(select(func.pg_advisory_xact_lock(1, func.hashtext(target))))


def known(session: Session, target: str, builds: Sequence[str] = ()) -> list[Known]:
    """With their reproducers' answers on the builds that have these digests."""
    checked = select(Check.finding_id, Build.digest, Check.answer).join(Build)
    answers: dict[int, dict[str, Answer]] = {}
    for id_, digest, answer in session.execute(
        checked.where(Build.target == target, Build.digest.in_(builds), ~Check.is_due)
    ):
        answers.setdefault(id_, {})[digest] = cast(Answer, answer)
    rows = select(Finding).filter_by(target=target).execution_options(populate_existing=True)
    return [
        Known(
            f.id,
            f.target,
            f.kind,
            tuple(Fingerprint(cast(Basis, basis), value) for basis, value in f.fingerprints),
            f.hits,
            filing.rank(f.status, len(f.transformations), (f.verdict or {}).get("fault"), f.is_triaged),
            answers.get(f.id, {}),
            f.state in ("fixed", "ignored"),
            f.shader,
            tuple(f.transformations),
        )
        for f in session.scalars(rows)
    ]


def admit(session: Session, trial: Trial, case: Case, decides_trial: bool, is_original: bool = False) -> None:
    """For a failure that a trial has just seen."""
    lock(session, case.target)
    key = storable(filing.key_of(case))
    waiting = (
        select(func.count()).select_from(Work).filter_by(target=case.target, key=key, is_set_aside=False)
    )
    if hit := filing.as_known_hit(case, known(session, case.target, [case.build])):
        _apply(session, hit, case, trial, is_original)
    elif filing.may_wait(session.scalar(waiting) or 0):
        work = Work(
            kind="triage", campaign_id=trial.campaign_id, target=case.target, subject_id=trial.id, key=key
        )
        work.build_id, work.checkpoint = trial.build_id, zlib.compress(stored.dump(case), 1)
        work.decides_trial = decides_trial
        work.is_quick, work.is_named = filing.is_quick(case), filing.is_named(case)
        session.add(work)
    else:
        lane = update(Lane).filter_by(campaign_id=trial.campaign_id, target=case.target)
        session.execute(lane.values(overflow=Lane.overflow + 1))


def file(session: Session, work: Work, triaged: Triaged, files: Mapping[str, bytes] | None) -> None:
    """For a failure that triage is done with."""
    lock(session, work.target)
    case, trial = triaged.case, require(session, Trial, work.subject_id or 0)
    for (id_, digest), found in triaged.rechecks.items():
        finding = require(session, Finding, id_, lock=True)
        lifecycle.record_check(session, finding, fleet.find_build(session, work.target, digest), found)
    reported = require(session, Finding, work.reported_in, lock=True) if work.reported_in else None
    if reported:
        reported.hits -= 1
        counts.add(session, Sighting, ("campaign_id", "finding_id"), {(trial.campaign_id, reported.id): -1})
    if work.decides_trial and trial.outcome != triaged.outcome:
        key = (trial.campaign_id, trial.target, trial.file_id)
        counts.add_outcomes(session, {(*key, trial.outcome): -1, (*key, triaged.outcome): 1})
        trial.outcome, trial.message = triaged.outcome, storable(triaged.dismissal or trial.message)
    filed = None
    if not triaged.dismissal:
        decided = triaged.filing_among(known(session, work.target, [case.build]))
        filed = _apply(session, decided, case, trial, trial.outcome != triaged.outcome, files)
    if reported and not reported.hits:
        lifecycle.withdraw(session, reported, filed, triaged.dismissal)


def report_unshrunk(session: Session, work: Work) -> None:
    """For triage that has been set aside. The work stays, so that a user can have it tried again."""
    lock(session, work.target)
    case, trial = (
        stored.load(Case, zlib.decompress(work.checkpoint or b"")),
        require(session, Trial, work.subject_id or 0),
    )
    findings = known(session, work.target, [case.build])
    if hit := filing.as_known_hit(case, findings):
        _apply(session, hit, case, trial, not work.decides_trial)
        session.delete(work)
    elif filing.is_worth_reporting_unshrunk(case, findings):
        work.reported_in = _apply(
            session, filing.file(case, findings), case, trial, not work.decides_trial
        ).id


def _apply(
    session: Session,
    decided: Filing,
    case: Case,
    trial: Trial,
    is_original: bool,
    files: Mapping[str, bytes] | None = None,
) -> Finding:
    """A failure of the unchanged shader is not the trial's own, so the trial does not link to its finding."""
    build_id = fleet.find_build(session, case.target, case.build) if case.build else trial.build_id
    if decided.finding:
        finding = require(session, Finding, decided.finding, lock=True)
    else:
        finding = Finding(target=case.target, kind=case.failure.kind, hits=0, failing_build_id=build_id)
        finding.first_campaign_id = trial.campaign_id
    finding.fingerprints = [[basis, storable(value)] for basis, value in decided.fingerprints]
    if decided.is_kept:
        _describe(finding, case, blobs.put(session, zipped(files or bundle_files(case, Tools()))))
    if not decided.finding:
        session.add(finding)
        session.flush()
        lifecycle.note_found(session, finding, trial.campaign_id, decided.split_from)
    elif decided.is_kept:
        lifecycle.forget_checks(session, finding)
    finding.hits, finding.last_seen = finding.hits + 1, now(session)
    counts.add(session, Sighting, ("campaign_id", "finding_id"), {(trial.campaign_id, finding.id): 1})
    if not is_original:
        trial.finding_id = finding.id
    lifecycle.note_hit(session, finding, build_id)
    session.flush()
    return finding


def _describe(finding: Finding, case: Case, bundle: bytes) -> None:
    verdict = case.verdict
    finding.bundle, finding.signature, finding.is_triaged = bundle, storable(title_of(case)), case.is_triaged
    finding.status, finding.reason = case.status, storable(case.reason)
    finding.verdict = {"fault": verdict.fault, "text": storable(verdict.text)} if verdict else None
    said = f"{case.failure.message} {case.failure.output}".lower()
    finding.words = storable(" ".join(dict.fromkeys(said.split())), _MOST_WORDS)
    finding.shader, finding.transformations = storable(case.shader_name), case.log.kinds
