"""All that a hunt knows. It is saved as one file, so that a hunt that was killed can go on from it."""

import time
from dataclasses import dataclass, field
from typing import Any

from harness.findings.groups import grouped
from harness.findings.queue import MOST_ATTEMPTS
from harness.findings.shortfalls import Exercised, shortfalls
from harness.hunt.plan import Request
from harness.oracle.accounts import Account
from harness.triage.known import Known


@dataclass
class Lane:
    """The hunt on one target."""

    next_number: int = 0
    #: The trials before that number that have not been recorded, each with its failed attempts.
    unfinished: dict[int, int] = field(default_factory=dict)
    outcomes: dict[str, int] = field(default_factory=dict)
    #: Why each shader is not fuzzed.
    skipped: dict[str, str] = field(default_factory=dict)
    #: Why the results of each shader that is fuzzed only for crashes do not count.
    not_compared: dict[str, str] = field(default_factory=dict)
    #: Why the target cannot be used now, and for how long it could not in all.
    outage: str = ""
    lost_seconds: float = 0.0
    exercised: Exercised = field(default_factory=Exercised)
    #: The key of the latest survey whose failures have been filed, and how many features have each status.
    survey: str = ""
    surveyed: dict[str, int] = field(default_factory=dict)
    #: From 0 to 1, while its trials wait for a survey.
    survey_progress: float | None = None

    def count(self, outcome: str, amount: int = 1) -> None:
        self.outcomes[outcome] = self.outcomes.get(outcome, 0) + amount
        if not self.outcomes[outcome]:
            del self.outcomes[outcome]


@dataclass
class Waiting:
    """A failure that triage has not finished. Its case is in a file of its own."""

    id: int
    target: str
    key: str
    #: What its trial is counted as, if triage may change that.
    outcome: str = ""
    attempts: int = 0
    #: The finding of which it is already a hit, unshrunk.
    reported_in: int | None = None
    is_quick: bool = False
    is_named: bool = False
    #: As a Unix time.
    seen_at: float = field(default_factory=time.time)

    @property
    def is_set_aside(self) -> bool:
        return self.attempts >= MOST_ATTEMPTS


@dataclass
class Finding:
    known: Known
    #: Its entry in the report.
    summary: dict[str, Any]
    #: From when a hit was seen until triage had made the first bundle of it.
    seconds_to_bundle: float | None = None
    #: Whether its reproducer fails in the same way on the baseline.
    is_in_baseline: bool = False

    @property
    def was_known(self) -> bool:
        """Whether it comes from a bundle that the user gave. Those have the ids below 0."""
        return self.known.id < 0


@dataclass
class State:
    request: Request
    #: A hash of the shaders.
    corpus: str
    lanes: dict[str, Lane]
    #: How long it has fuzzed.
    seconds: float = 0.0
    #: The time of all its processes together, and the part of that which went on failures.
    busy_seconds: float = 0.0
    triage_seconds: float = 0.0
    findings: dict[int, Finding] = field(default_factory=dict)
    waiting: dict[int, Waiting] = field(default_factory=dict)
    #: The last ids that were given to a case and to a finding.
    cases_seen: int = 0
    last_finding: int = 0
    #: Failures that version 0.2.0 did not keep.
    overflow: int = 0
    faults: int = 0
    #: Why trials were inconclusive.
    remarks: dict[str, int] = field(default_factory=dict)
    #: False while it runs, and after it has been killed.
    has_ended: bool = False
    #: What ended it early, such as a full disk.
    error: str = ""
    files: tuple[Account, ...] = ()

    @property
    def trials(self) -> int:
        return sum(sum(lane.outcomes.values()) for lane in self.lanes.values())

    @property
    def known(self) -> list[Known]:
        return [finding.known for finding in self.findings.values()]

    @property
    def new_findings(self) -> list[Finding]:
        return [
            finding for finding in self.findings.values() if not (finding.was_known or finding.is_in_baseline)
        ]

    def resume(self, request: Request) -> None:
        """Whatever was given up gets another chance."""
        self.request, self.has_ended, self.error = request, False, ""
        for lane in self.lanes.values():
            lane.outage = ""
        for waiting in self.waiting.values():
            waiting.attempts = 0

    def report(self) -> dict[str, Any]:
        """`report.json`. Programs rely on these keys: add to them, and rename none."""
        lanes, untriaged = self.lanes, self.overflow + len(self.waiting)
        outcomes = {name: lane.outcomes for name, lane in lanes.items()}
        exercised = {name: lane.exercised for name, lane in lanes.items()}
        outages = {name: lane.outage for name, lane in lanes.items() if lane.outage}
        lost = {
            name: lane.lost_seconds / (self.request.seconds or float("inf")) for name, lane in lanes.items()
        }
        problems = shortfalls(outcomes, exercised, outages, lost, untriaged, self.faults, self.request.favour)
        if self.error or not self.has_ended:
            problems.insert(0, self.error or "the hunt is still running, or was killed")
        findings = sorted(self.new_findings, key=lambda f: (f.known.rank[0], f.known.target, f.known.id))
        members = grouped(
            {f.known.id: f.known.target for f in findings}, {f.known.id: f.known.traits for f in findings}
        )
        groups: dict[int, list[int]] = {}
        for finding in findings:
            groups.setdefault(members[finding.known.id].group, []).append(finding.known.id)
        return {
            "trials": self.trials,
            "fuzzer_faults": self.faults,
            "problems": problems,
            "findings": [
                f.summary
                | {"hits": f.known.hits, "seconds_to_bundle": f.seconds_to_bundle}
                | dict(zip(("group", "group_reason"), members[f.known.id], strict=True))
                for f in findings
            ],
            "groups": [
                {"id": id_, "findings": ids, "reason": members[id_].reason} for id_, ids in groups.items()
            ],
            "known": [self._as_known(f) for f in self.findings.values() if f.was_known or f.is_in_baseline],
            "exercised": {name: counts.to_json() for name, counts in exercised.items()},
            "surveys": {name: lane.surveyed for name, lane in lanes.items() if lane.surveyed},
            "outcomes": {name: counts for name, counts in outcomes.items() if counts},
            "inconclusive": self.remarks,
            "untriaged": untriaged,
            "triage_share": round(self.triage_seconds / (self.busy_seconds or 1), 3),
            "skipped": {name: lane.skipped for name, lane in lanes.items() if lane.skipped},
            "not_compared": {name: lane.not_compared for name, lane in lanes.items() if lane.not_compared},
            "files": [vars(account) for account in self.files],
        }

    def _as_known(self, finding: Finding) -> dict[str, Any]:
        summary = finding.summary
        source = summary["source"] if finding.was_known else f"the baseline {self.request.baseline}"
        found = {"source": source, "target": summary["target"], "signature": summary["signature"]}
        return (
            found
            | {"hits": finding.known.hits}
            | ({} if finding.was_known else {"bundle": summary["bundle"]})
        )
