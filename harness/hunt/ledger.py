"""Records trials and findings, as the filer says. A failure is on disk from when it is seen."""

import dataclasses
import time
import traceback
from collections.abc import Sequence
from typing import Any

from fuzzcore.reduction.modules import instruction_count
from harness.bundles.bundle import bundle_files, folder_name
from harness.findings import filer
from harness.findings.filer import Files
from harness.hunt.folder import Folder
from harness.hunt.state import Finding, State, Waiting
from harness.hunt.tasks import Surveyed
from harness.system.config import Tools
from harness.triage.case import Case
from harness.triage.identity import identities_of, queue_key, title_of, traits_of
from harness.triage.known import Known, rank_of
from harness.triage.recheck import Recheck
from harness.triage.triage import Triaged
from harness.trials.loop import Trial

_FAULTS_KEPT = 100
_MOST_REASONS = 200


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
            known = Known(
                id_, target, case.failure.kind, 0, (0, 0), traits=traits_of(own) if case.culprit else ()
            )
            summary = {"source": source, "target": target, "signature": title_of(case)}
            findings[id_] = Finding(known, summary | {"bundle": self.folder.write_known(-id_, own)})

    def add_trial(self, trial: Trial) -> None:
        lane, made, seen = self.state.lanes[trial.target], trial.input, self.state.cases_seen
        for case in trial.cases:
            filer.admit(self, case, decides_trial=len(trial.cases) == 1)
        for case in trial.original_cases:
            filer.admit(self, case)
        lane.count(trial.outcome)
        self.state.triage_seconds += trial.naming_seconds
        del lane.unfinished[made.number]
        if trial.outcome == "skipped":
            _tally(lane.exercised.skipped, trial.skip_reason)
            if made.log is None:
                lane.skipped[made.original.name] = trial.message
        elif trial.outcome == "inconclusive":
            _tally(self.state.remarks, f"{trial.target}: {trial.message}")
        elif trial.outcome == "fuzzer_fault":
            files = {"variant.spv": made.spirv}
            if made.log:
                files |= {"original.spv": made.original.shader.code.spirv, "log.jsonl": made.log.to_bytes()}
            self.add_fault(f"{made.original.name}, seed {made.seed}: {trial.message}", files)
        else:
            lane.exercised.compared += trial.is_compared
            lane.exercised.compiled += not trial.is_compared
            lane.exercised.values += made.values * trial.is_compared
            for name in made.original.shader.features:
                lane.exercised.features[name] = lane.exercised.features.get(name, 0) + 1
        if made.log:
            lane.skipped.pop(made.original.name, None)
            lane.not_compared.pop(made.original.name, None)
        if trial.not_compared:
            lane.not_compared[made.original.name] = trial.not_compared
        if self.state.cases_seen > seen:
            self.save()

    def add_survey(self, target: str, found: Surveyed) -> None:
        lane = self.state.lanes[target]
        lane.survey_progress = found.progress if found.progress < 1 else None
        if lane.survey_progress is None and lane.survey != found.key:
            lane.survey, lane.surveyed = found.key, found.counts
            for case in found.cases:
                filer.admit(self, case)
            self.save()

    def add_fault(self, message: str, files: dict[str, bytes] | None = None) -> None:
        self.state.faults += 1
        if self.state.faults <= _FAULTS_KEPT:
            text = {"fault.txt": message.encode(errors="replace")}
            self.folder.write(f"faults/{self.state.faults}", (files or {}) | text)

    def add_triaged(self, waiting: Waiting, triaged: Triaged, files: Files | None) -> None:
        state = self.state
        if waiting.outcome:
            state.lanes[waiting.target].count(waiting.outcome, -1)
            state.lanes[waiting.target].count(triaged.outcome)
        bundles = {finding.summary["bundle"] for finding in state.findings.values()}
        if triaged.outcome == "inconclusive":
            _tally(state.remarks, f"{waiting.target}: {triaged.dismissal}")
        filed = filer.file(self, triaged, files, waiting.reported_in)
        if filed and files and state.findings[filed].seconds_to_bundle is None:
            state.findings[filed].seconds_to_bundle = round(time.time() - waiting.seen_at, 1)
        del state.waiting[waiting.id]
        self.save()
        for bundle in bundles - {finding.summary["bundle"] for finding in state.findings.values()}:
            self.folder.remove(bundle)

    def report_unfinished(self, waiting: Waiting) -> None:
        """It also stays on disk, for `--resume`."""
        try:
            if not waiting.reported_in:
                waiting.reported_in, is_done = filer.report_unfinished(
                    self, self.folder.read_case(waiting.id)
                )
                if is_done:
                    del self.state.waiting[waiting.id]
        except OSError:
            raise
        except Exception:
            self.add_fault(f"reporting {self.folder.case_file(waiting.id)}: {traceback.format_exc()}")

    # The filer's repository.

    def known(self, case: Case) -> list[Known]:
        return [known for known in self.state.known if known.target == case.target]

    def queue(self, case: Case, decides_trial: bool) -> None:
        id_ = self.state.cases_seen = self.state.cases_seen + 1
        self.folder.write_case(id_, case)
        waiting = Waiting(id_, case.target, queue_key(case), case.failure.kind if decides_trial else "")
        waiting.is_quick, waiting.is_named = case.is_quick, bool(identities_of(case))
        self.state.waiting[id_] = waiting

    def keep(self, finding: int | None, case: Case, files: Files | None) -> int:
        id_, title = finding or self.state.last_finding + 1, title_of(case)
        self.state.last_finding = max(id_, self.state.last_finding)
        bundle = f"findings/{id_:02}-{folder_name(case.target, case.failure.kind, title)}"
        self.folder.write(bundle, files or bundle_files(case, self._tools))
        known = Known(id_, case.target, case.failure.kind, 0, rank_of(case), {}, traits_of(case))
        known = dataclasses.replace(known, shader=case.shader_name, kinds=tuple(case.log.kinds))
        kept = self.state.findings.setdefault(id_, Finding(known, {}))
        kept.known = dataclasses.replace(known, hits=kept.known.hits, identities=kept.known.identities)
        kept.summary = _summary(id_, case, title, bundle)
        return id_

    def count(self, finding: int, case: Case, identities: Sequence[str]) -> None:
        kept = self.state.findings[finding]
        kept.known = dataclasses.replace(
            kept.known.seen_on(case.setup.build, identities), hits=kept.known.hits + 1
        )

    def uncount(self, finding: int) -> int:
        kept = self.state.findings[finding]
        kept.known = dataclasses.replace(kept.known, hits=kept.known.hits - 1)
        return kept.known.hits

    def withdraw(self, finding: int, other: int | None, why: str) -> None:
        del self.state.findings[finding]

    def record(self, finding: int, build: str, found: Recheck) -> None:
        if kept := self.state.findings.get(finding):
            kept.known = kept.known.seen_on(build, found.identities, found.traits)


def _tally(counts: dict[str, int], text: str) -> None:
    text = text if text in counts or len(counts) < _MOST_REASONS else "other reasons"
    counts[text] = counts.get(text, 0) + 1


def _summary(id_: int, case: Case, title: str, bundle: str) -> dict[str, Any]:
    return {
        "id": id_,
        "target": case.target,
        "kind": case.failure.kind,
        "signature": title,
        "status": case.judged.status,
        "transformations": case.log.kinds,
        "bundle": bundle,
        "reason": case.judged.reason,
        "verdict": case.verdict and {"fault": case.verdict.fault, "text": case.verdict.text},
        "shader": case.shader_name,
        "version": case.setup.version,
        "step": case.step,
        "options": (*filter(None, [case.setup.way]), *case.options),
        "shown_by": case.reduced.shown_by,
        "shrink_runs": case.shrunk.runs if case.shrunk else 0,
        "instructions": instruction_count(case.smallest),
    }
