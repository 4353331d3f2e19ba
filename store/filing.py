"""The database as the filer's repository."""

import zlib
from collections.abc import Sequence

from sqlalchemy import func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session, defer

from harness.bundles.bundle import bundle_files, zipped
from harness.findings import filer
from harness.findings.filer import Files
from harness.model import stored
from harness.system.config import Tools
from harness.triage.case import Case, Trait
from harness.triage.identity import identities_of, queue_key, title_of, traits_of
from harness.triage.known import Known, rank
from harness.triage.recheck import Recheck
from harness.triage.triage import Triaged
from store import blobs, counts, fleet, lifecycle
from store.database import now, require, storable
from store.models import Build, Check, Finding, OriginalHit, Sighting, Trial, Work

#: In characters.
_MOST_WORDS = 40_000


def lock(session: Session, target: str) -> None:
    """One transaction at a time files a target's findings. Take it before any count is written."""
    session.execute(select(func.pg_advisory_xact_lock(1, func.hashtext(target))))


def known(session: Session, target: str, builds: Sequence[str] = ()) -> list[Known]:
    """With their identities on the builds that have these digests. Those that were withdrawn are left out."""
    checked = select(Check.finding_id, Build.digest, Check.identities).join(Build)
    identities: dict[int, dict[str, tuple[str, ...]]] = {}
    for id_, digest, own in session.execute(
        checked.where(Build.target == target, Build.digest.in_(builds), ~Check.is_due)
    ):
        identities.setdefault(id_, {})[digest] = tuple(own)
    is_withdrawn = (Finding.hits == 0) & Finding.state.in_(("ignored", "duplicate"))
    rows = select(Finding).filter_by(target=target).where(~is_withdrawn)
    rows = rows.options(defer(Finding.group), defer(Finding.group_reason))
    return [
        Known(
            *(f.id, f.target, f.kind, f.hits, rank(f.status, f.is_triaged, len(f.transformations))),
            identities.get(f.id, {}),
            tuple(map(Trait._make, f.traits)),
            f.shader,
            tuple(f.transformations),
        )
        for f in session.scalars(rows.execution_options(populate_existing=True))
    ]


def file(session: Session, work: Work, triaged: Triaged, files: Files | None) -> None:
    """For a failure that triage is done with."""
    if work.subject_id is None:
        filer.file(Findings(session, work), triaged, files, work.reported_in)
        return
    trial = require(session, Trial, work.subject_id)
    findings = Findings(session, trial)
    if work.decides_trial and trial.outcome != triaged.outcome:
        key = (trial.campaign_id, trial.target, trial.file_id)
        counts.add_outcomes(session, {(*key, trial.outcome): -1, (*key, triaged.outcome): 1})
        trial.outcome, trial.message = triaged.outcome, storable(triaged.dismissal or trial.message)
    filed = filer.file(findings, triaged, files, work.reported_in)
    if trial.outcome == triaged.outcome:
        trial.finding_id = filed if work.decides_trial else trial.finding_id or filed


def report_unfinished(session: Session, work: Work) -> None:
    """For triage that has been set aside. The work stays, so that a user can have it tried again."""
    case = stored.load(Case, zlib.decompress(work.checkpoint or b""))
    trial = require(session, Trial, work.subject_id) if work.subject_id else None
    work.reported_in, is_done = filer.report_unfinished(Findings(session, trial or work), case)
    if trial and work.decides_trial:
        trial.finding_id = work.reported_in
    if is_done:
        session.delete(work)


class Findings:
    """For the failures of one trial, or of a piece of work that has none."""

    def __init__(self, session: Session, origin: Trial | Work) -> None:
        self._session, self._origin = session, origin
        lock(session, origin.target)

    def known(self, case: Case) -> list[Known]:
        return known(self._session, case.target, [case.setup.build])

    def queue(self, case: Case, decides_trial: bool) -> None:
        origin = self._origin
        work = Work(kind="triage", campaign_id=origin.campaign_id, target=case.target)
        work.subject_id = origin.id if isinstance(origin, Trial) else None
        work.key, work.decides_trial = storable(queue_key(case)), decides_trial
        work.build_id, work.checkpoint = origin.build_id, zlib.compress(stored.dump(case), 1)
        work.is_quick, work.is_named = case.is_quick, bool(identities_of(case))
        self._session.add(work)

    def keep(self, finding: int | None, case: Case, files: Files | None) -> int:
        session, campaign_id = self._session, self._origin.campaign_id
        row = self._locked(finding) if finding else Finding(target=case.target, first_campaign_id=campaign_id)
        replaced = row.bundle
        _describe(row, case, blobs.put(session, zipped(files or bundle_files(case, Tools()))))
        if finding:
            lifecycle.forget_checks(session, row, but_for=self._build_id(case.setup.build))
            sighting = update(Sighting).filter_by(campaign_id=campaign_id, finding_id=finding)
            session.execute(sighting.values(is_in_baseline=None))
            session.flush()
            blobs.delete_unused(session, [replaced])
        else:
            row.failing_build_id = self._build_id(case.setup.build)
            session.add(row)
            session.flush()
            lifecycle.add_event(session, row, "found", f"in campaign {campaign_id}")
        session.flush()
        return row.id

    def count(self, finding: int, case: Case, identities: Sequence[str]) -> None:
        row = self._add_hits(finding, 1)
        row.last_seen = now(self._session)
        lifecycle.note_hit(self._session, row, self._build_id(case.setup.build), identities)
        trial = self._origin
        # A trial that did not fail has no failure to file but that of its shader as it came.
        if isinstance(trial, Trial) and trial.outcome in ("ok", "skipped") and not case.log.steps:
            hit = {"campaign_id": trial.campaign_id, "target": trial.target, "file_id": trial.file_id}
            self._session.execute(
                insert(OriginalHit).values(finding_id=finding, **hit).on_conflict_do_nothing()
            )
        self._session.flush()

    def uncount(self, finding: int) -> int:
        return self._add_hits(finding, -1).hits

    def withdraw(self, finding: int, other: int | None, why: str) -> None:
        lifecycle.withdraw(self._session, self._locked(finding), other, why)

    def record(self, finding: int, build: str, found: Recheck) -> None:
        lifecycle.record_check(self._session, self._locked(finding), self._build_id(build), found)

    def _locked(self, finding: int) -> Finding:
        self._session.flush()
        return require(self._session, Finding, finding, lock=True)

    def _add_hits(self, finding: int, amount: int) -> Finding:
        row = self._locked(finding)
        row.hits += amount
        after = self._origin.number + 1 if isinstance(self._origin, Trial) else 0
        key = {"campaign_id": self._origin.campaign_id, "finding_id": finding}
        totals = {"count": Sighting.count + amount, "after_trials": func.least(Sighting.after_trials, after)}
        sighting = insert(Sighting).values(count=amount, after_trials=after, **key)
        self._session.execute(sighting.on_conflict_do_update(index_elements=list(key), set_=totals))
        return row

    def _build_id(self, digest: str) -> int:
        if digest:
            return fleet.find_build(self._session, self._origin.target, digest)
        assert self._origin.build_id
        return self._origin.build_id


def _describe(finding: Finding, case: Case, bundle: bytes) -> None:
    verdict, finding.kind = case.verdict, case.failure.kind
    finding.bundle, finding.signature = bundle, storable(title_of(case))
    finding.status, finding.reason = case.judged.status, storable(case.judged.reason)
    finding.is_triaged, finding.traits = (
        case.judgement is not None,
        lifecycle.storable_traits(traits_of(case)),
    )
    finding.verdict = {"fault": verdict.fault, "text": storable(verdict.text)} if verdict else None
    said = f"{case.failure.message} {case.failure.output}".lower()
    finding.words = storable(" ".join(dict.fromkeys(said.split())), _MOST_WORDS)
    finding.step = storable(case.step)
    finding.shader, finding.transformations = storable(case.shader_name), case.log.kinds
