"""Records trials and findings, as the filing policy says. A failure is on disk from when it is seen."""

import dataclasses
import time
import traceback
from typing import Any

from fuzzcore.reduction.reducer import instruction_count
from harness.bundles.bundle import bundle_files, folder_name
from harness.hunt.folder import Folder
from harness.hunt.state import Finding, State, Waiting
from harness.system.config import Tools
from harness.triage import filing
from harness.triage.case import Case
from harness.triage.filing import Filing
from harness.triage.fingerprints import title_of
from harness.triage.triage import Triaged
from harness.trials.loop import Trial

_FAULTS_KEPT = 100
_REMARKS_KEPT = 200


class Ledger:
    def __init__(self, folder: Folder, state: State, tools: Tools) -> None:
        self.folder, self.state, self._tools = folder, state, tools

    def save(self) -> None:
        self.folder.save(self.state)

    def add_known(self, source: str, case: Case) -> None:
        """Its hits are only counted. If its own target is not in the hunt, it is looked for on all."""
        findings, lanes = self.state.findings, self.state.lanes
        if any(finding.summary.get("source") == source for finding in findings.values()):
            return
        for target in [case.target] if case.target in lanes else lanes:
            id_, own = min((0, *findings)) - 1, dataclasses.replace(case, target=target)
            known = filing.after_hit(None, id_, filing.file(own, []), own)
            summary = {"source": source, "target": target, "signature": title_of(case)}
            findings[id_] = Finding(
                dataclasses.replace(known, hits=0), summary | {"bundle": self.folder.write_known(-id_, own)}
            )

    def add_trial(self, trial: Trial) -> None:
        lane, made, seen = self.state.lanes[trial.target], trial.input, self.state.cases_seen
        for case in trial.cases:
            self._admit(case, trial.outcome if len(trial.cases) == 1 else "")
        if trial.original_case:
            self._admit(trial.original_case, "")
        lane.count(trial.outcome)
        self.state.triage_seconds += trial.naming_seconds
        del lane.unfinished[made.number]
        if trial.outcome == "skipped" and made.log is None:
            lane.skipped[made.original.name] = trial.message
        elif trial.outcome == "inconclusive":
            self._remark(trial.target, trial.message)
        elif trial.outcome == "fuzzer_fault":
            files = {"variant.spv": made.spirv}
            if made.log:
                files |= {"original.spv": made.original.shader.code.spirv, "log.jsonl": made.log.to_bytes()}
            self.add_fault(f"{made.original.name}, seed {made.seed}: {trial.message}", files)
        if made.log:
            lane.skipped.pop(made.original.name, None)
            lane.not_compared.pop(made.original.name, None)
        if trial.not_compared:
            lane.not_compared[made.original.name] = trial.not_compared
        if self.state.cases_seen > seen:
            self.save()

    def _admit(self, case: Case, outcome: str) -> None:
        state, key = self.state, filing.key_of(case)
        if hit := filing.as_known_hit(case, state.known):
            self._apply(hit, case)
        elif filing.may_wait(sum((w.target, w.key) == (case.target, key) for w in state.waiting.values())):
            state.cases_seen += 1
            self.folder.write_case(state.cases_seen, case)
            state.waiting[state.cases_seen] = Waiting(
                state.cases_seen,
                case.target,
                key,
                outcome,
                is_quick=filing.is_quick(case),
                is_named=filing.is_named(case),
            )
        else:
            state.overflow += 1

    def add_fault(self, message: str, files: dict[str, bytes] | None = None) -> None:
        self.state.faults += 1
        if self.state.faults <= _FAULTS_KEPT:
            text = {"fault.txt": message.encode(errors="replace")}
            self.folder.write(f"faults/{self.state.faults}", (files or {}) | text)

    def add_triaged(self, waiting: Waiting, triaged: Triaged, files: dict[str, bytes] | None) -> None:
        state, case = self.state, triaged.case
        for (id_, build), found in triaged.rechecks.items():
            if id_ in state.findings:
                state.findings[id_].known = state.findings[id_].known.rechecked(
                    build, found.answer, found.fingerprints
                )
        if waiting.outcome:
            state.lanes[waiting.target].count(waiting.outcome, -1)
            state.lanes[waiting.target].count(triaged.outcome)
        bundles = {id_: finding.summary["bundle"] for id_, finding in state.findings.items()}
        if waiting.reported_in:
            self._take_back(waiting.reported_in)
        if triaged.dismissal:
            self._remark(waiting.target, triaged.dismissal)
        else:
            finding = state.findings[self._apply(triaged.filing_among(state.known), case, files)]
            if triaged.is_whole and finding.seconds_to_bundle is None:
                finding.seconds_to_bundle = round(time.time() - waiting.seen_at, 1)
        state.findings = {
            id_: finding for id_, finding in state.findings.items() if finding.known.hits or finding.was_known
        }
        del state.waiting[waiting.id]
        self.save()
        for bundle in set(bundles.values()) - {f.summary["bundle"] for f in state.findings.values()}:
            self.folder.remove(bundle)

    def _take_back(self, finding_id: int) -> None:
        """A hit that was reported unshrunk, now that triage has said what it is."""
        finding = self.state.findings[finding_id]
        finding.known = dataclasses.replace(finding.known, hits=finding.known.hits - 1)

    def report_unshrunk(self, waiting: Waiting) -> None:
        """It also stays on disk, for `--resume`."""
        try:
            if not waiting.reported_in:
                self._file_unshrunk(waiting, self.folder.read_case(waiting.id))
        except OSError:
            raise
        except Exception:
            self.add_fault(f"reporting {self.folder.case_file(waiting.id)}: {traceback.format_exc()}")

    def _file_unshrunk(self, waiting: Waiting, case: Case) -> None:
        if hit := filing.as_known_hit(case, self.state.known):
            self._apply(hit, case)
            del self.state.waiting[waiting.id]
        elif filing.is_worth_reporting_unshrunk(case, self.state.known):
            waiting.reported_in = self._apply(filing.file(case, self.state.known), case)

    def _apply(self, decided: Filing, case: Case, files: dict[str, bytes] | None = None) -> int:
        """Gives the finding's id."""
        findings = self.state.findings
        id_ = decided.finding or self.state.last_finding + 1
        self.state.last_finding = max(id_, self.state.last_finding)
        if id_ < 0:
            decided = dataclasses.replace(decided, is_kept=False)
        known = filing.after_hit(findings[id_].known if id_ in findings else None, id_, decided, case)
        if decided.is_kept:
            title = title_of(case)
            bundle = f"findings/{id_:02}-{folder_name(case.target, case.failure.kind, title)}"
            self.folder.write(bundle, files or bundle_files(case, self._tools))
            summary = _summary(id_, case, title, bundle)
            findings.setdefault(id_, Finding(known, summary)).summary = summary
        findings[id_].known = known
        return id_

    def _remark(self, target: str, text: str) -> None:
        remarks, remark = self.state.remarks, f"{target}: {text}"
        if remark in remarks or len(remarks) < _REMARKS_KEPT:
            remarks[remark] = remarks.get(remark, 0) + 1


def _summary(id_: int, case: Case, title: str, bundle: str) -> dict[str, Any]:
    return {
        "id": id_,
        "target": case.target,
        "kind": case.failure.kind,
        "signature": title,
        "status": case.status,
        "transformations": case.log.kinds,
        "bundle": bundle,
        "reason": case.reason,
        "verdict": case.verdict and {"fault": case.verdict.fault, "text": case.verdict.text},
        "shader": case.shader_name,
        "version": case.version,
        "options": case.options,
        "shown_by": case.shown_by,
        "shrink_runs": case.runs,
        "instructions": instruction_count(case.smallest),
    }
