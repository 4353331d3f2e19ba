"""What a hunt has found so far, kept on disk as it goes."""

import json
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fuzzcore.reduction.reducer import instruction_count
from harness.bundles.bundle import folder_name
from harness.oracle.judge import Failure
from harness.triage.case import Reproducer
from harness.triage.grouping import Group
from harness.triage.triage import Known, rank
from harness.trials.loop import Trial

_FAULTS_KEPT = 100


@dataclass
class Finding:
    folder: str
    reproducer: Reproducer
    hits: int = 0

    @property
    def known(self) -> Known:
        case = self.reproducer.case
        kinds = tuple(case.log.kinds)
        return Known(
            self.hits,
            rank(self.reproducer.status, len(kinds), self.reproducer.fault),
            case.failure.signature,
            case.shader_name,
            kinds,
        )


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.findings: dict[Group, Finding] = {}
        self.outcomes: dict[str, Counter[str]] = {}
        self.faults = 0
        self._narrowed: dict[Group, Group] = {}
        #: Why trials were inconclusive.
        self.remarks = Counter[str]()
        self.untriaged = 0
        #: Why each shader that is not fuzzed on a target is not, and why each target was given up.
        self.skipped: dict[str, dict[str, str]] = {}
        self.out_of_service: dict[str, str] = {}

    @property
    def trials(self) -> int:
        return sum(counts.total() for counts in self.outcomes.values())

    @property
    def known(self) -> dict[Group, Known]:
        return {group: finding.known for group, finding in self.findings.items()}

    @property
    def confirmed(self) -> set[tuple[str, Failure]]:
        reproducers = (found.reproducer for found in self.findings.values())
        return {(r.case.target, r.case.failure) for r in reproducers if r.status == "confirmed"}

    def add_trial(self, trial: Trial) -> None:
        self.outcomes.setdefault(trial.target, Counter())[trial.outcome] += 1
        specimen = trial.specimen
        if trial.outcome == "skipped" and specimen.log is None:
            self.skipped.setdefault(trial.target, {})[specimen.member.name] = trial.message
        elif trial.outcome == "inconclusive":
            self.remarks[f"{trial.target}: {trial.message}"] += 1
        elif trial.outcome == "fuzzer_fault":
            files = {"original.spv": specimen.member.shader.code.spirv, "variant.spv": specimen.spirv}
            files |= {"log.jsonl": specimen.log.to_bytes()} if specimen.log else {}
            self.add_fault(f"{specimen.member.name}, seed {specimen.seed}: {trial.message}", files)

    def add_fault(self, message: str, files: dict[str, bytes] | None = None) -> None:
        self.faults += 1
        if self.faults <= _FAULTS_KEPT:
            self._write(
                f"faults/{self.faults}", (files or {}) | {"fault.txt": message.encode(errors="replace")}
            )

    def add_hit(
        self,
        group: Group,
        reproducer: Reproducer | None,
        files: dict[str, bytes] | None,
        narrowed: Group | None = None,
    ) -> None:
        while group in self._narrowed:
            group = self._narrowed[group]
        if narrowed and narrowed not in self.findings:
            self._narrowed[group] = narrowed
            self.findings = {narrowed if key == group else key: found for key, found in self.findings.items()}
            shutil.rmtree(self.folder / self.findings[narrowed].folder)
            group = narrowed
        if reproducer and files:
            finding = self.findings.setdefault(group, Finding("", reproducer))
            number = 1 + list(self.findings).index(group)
            finding.folder = f"findings/{number:02}-{folder_name(group.target, group.kind, group.title)}"
            finding.reproducer = reproducer
            self._write(finding.folder, files)
        self.findings[group].hits += 1

    def report(self) -> dict[str, Any]:
        order = sorted(self.findings, key=lambda group: (self.findings[group].known.rank[0], group))
        return {
            "trials": self.trials,
            "fuzzer_faults": self.faults,
            "findings": [_summary(group, self.findings[group]) for group in order],
            "outcomes": self.outcomes,
            "inconclusive": self.remarks,
            "untriaged": self.untriaged,
            "skipped": self.skipped,
            "out_of_service": self.out_of_service,
        }

    def save(self) -> None:
        draft = self.folder / "report.json.new"
        draft.write_text(json.dumps(self.report(), indent=2) + "\n")
        draft.replace(self.folder / "report.json")

    def _write(self, name: str, files: dict[str, bytes]) -> None:
        folder = self.folder / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for file, data in files.items():
            (folder / file).write_bytes(data)
            if file.endswith(".sh"):
                (folder / file).chmod(0o755)


def _summary(group: Group, finding: Finding) -> dict[str, Any]:
    found = finding.reproducer
    return {
        "target": group.target,
        "kind": group.kind,
        "signature": group.title,
        "status": found.status,
        "hits": finding.hits,
        "transformations": found.case.log.kinds,
        "bundle": finding.folder,
        "reason": found.reason,
        "verdict": found.ruling and {"fault": found.ruling.fault, "text": found.ruling.text},
        "shader": found.case.shader_name,
        "version": found.version,
        "options": found.case.options,
        "shrink_runs": found.runs,
        "instructions": instruction_count(found.smallest),
    }
