"""Files failures, by one procedure, in whatever keeps the findings: a hunt's folder or the database."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from harness.triage.case import Case
from harness.triage.identity import identities_of, queue_key
from harness.triage.known import Action, Known, action_for, owner_of, to_recheck
from harness.triage.recheck import Recheck
from harness.triage.triage import Triaged

Files = Mapping[str, bytes]


class Repository(Protocol):
    def known(self, case: Case) -> Sequence[Known]:
        """The findings of its target, with their identities on its build."""

    def queue(self, case: Case, decides_trial: bool) -> None:
        """Saves it for triage, which then sets its trial's outcome if it `decides_trial`."""

    def keep(self, finding: int | None, case: Case, files: Files | None) -> int:
        """Makes it the reproducer of that finding, or of a new one. Gives the finding's id."""

    def count(self, finding: int, case: Case, identities: Sequence[str]) -> None:
        """Adds a hit, and these to the finding's identities on the case's build."""

    def uncount(self, finding: int) -> int:
        """Takes a hit back. Gives how many are left."""

    def withdraw(self, finding: int, other: int | None, why: str) -> None:
        """For a finding whose only hit turned out to be that other bug, or none."""

    def record(self, finding: int, build: str, found: Recheck) -> None: ...


def admit(findings: Repository, case: Case, decides_trial: bool = False) -> int | None:
    """For a failure that has just been seen. Gives its finding, unless it has to wait for triage."""
    owner = owner_of(case, findings.known(case))
    if owner and action_for(case, owner) == Action.COUNT:
        return _hit(findings, owner.id, case)
    findings.queue(case, decides_trial)
    return None


def file(findings: Repository, triaged: Triaged, files: Files | None, reported_in: int | None) -> int | None:
    """For a failure that triage is done with, and may have been reported before. Gives its finding."""
    case, filed = triaged.case, None
    for (finding, build), found in triaged.rechecks.items():
        findings.record(finding, build, found)
    vacant = reported_in if reported_in and not findings.uncount(reported_in) else None
    if not triaged.dismissal:
        # Another worker may have filed the same bug meanwhile.
        owner = owner_of(case, findings.known(case))
        if owner and action_for(case, owner) != Action.KEEP:
            filed = _hit(findings, owner.id, case)
        elif case.judgement:
            filed = _hit(findings, findings.keep(owner.id if owner else vacant, case, files), case)
        else:
            findings.queue(case, False)  # The finding that it was taken for has to be rechecked first.
    if vacant and vacant != filed:
        findings.withdraw(vacant, filed, triaged.dismissal or "it is triaged again")
    for other in triaged.others:
        admit(findings, other)
    return filed


def report_unfinished(findings: Repository, case: Case) -> tuple[int | None, bool]:
    """For a failure that triage could not finish. Gives the finding that it is now a hit of, if any, and
    whether that is for good. Otherwise it stays saved, and counts as untriaged.

    One missed time limit, refusal or kill from outside says too little to be called a finding. So does a
    failure that may be any of the findings of its kind.
    """
    known = findings.known(case)
    if owner := owner_of(case, known):
        return _hit(findings, owner.id, case), owner.is_triaged
    is_weak = not case.repeats and (case.failure.kind in ("hang", "rejected") or case.failure.doubt)
    may_be_any = not identities_of(case) and any(finding.kind == case.failure.kind for finding in known)
    if is_weak or may_be_any or to_recheck(case, known):
        return None, False
    return _hit(findings, findings.keep(None, case, None), case), False


def _hit(findings: Repository, finding: int, case: Case) -> int:
    findings.count(finding, case, identities_of(case) or [queue_key(case)])
    return finding
