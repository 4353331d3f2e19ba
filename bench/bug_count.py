"""Counts distinct bugs with one triage for every fuzzer: it knows a variant only as a list of steps.

It signs, confirms and groups as `hunt` does. It shrinks by plain delta debugging, and makes no reproducers.
"""

import dataclasses
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fuzzcore import Log, catalogue
from harness.oracle.judge import Failure
from harness.system.validator import validate
from harness.targets.registry import Targets
from harness.triage import grouping, verdicts
from harness.triage.case import Case
from harness.triage.grouping import Group
from harness.triage.shrinking import HANG_PATIENCE
from harness.trials.feedback import Lesson
from harness.trials.loop import Trial

_SHRINK_SECONDS = 60
_MOST_KINDS = 4
NO_STEPS = Log(original_sha256="0" * 64, uniforms_sha256="0" * 64)


class Steps(NamedTuple):
    kinds: Sequence[str]
    #: The module from the steps with these numbers, or None.
    replay: Callable[[Sequence[int]], bytes | None]


@dataclass(frozen=True)
class _Case(Case):
    spirv: bytes = b""

    @property
    def variant(self) -> bytes:
        return self.spirv


class BugCount:
    def __init__(self, targets: Targets) -> None:
        self._targets = targets
        self.hits = Counter[Group]()
        self.confirmed: set[tuple[str, Failure]] = set()
        #: The groups that are bugs of their target.
        self.bugs: set[Group] = set()
        self._needs: dict[Group, tuple[str, tuple[str, ...]]] = {}

    @property
    def lessons(self) -> list[Lesson]:
        return [Lesson(self.hits[group], *needs) for group, needs in self._needs.items()]

    def add(self, trial: Trial, steps: Steps) -> None:
        if not (trial.failure and trial.qualification) or trial.outcome == "flaky":
            return
        (name, shader), target = trial.specimen.member, self._targets[trial.target]
        prepared, no_steps = trial.qualification.prepare(shader), NO_STEPS.to_bytes()
        case: Case = _Case(
            trial.target,
            name,
            prepared,
            trial.qualification,
            no_steps,
            trial.options,
            trial.failure,
            spirv=trial.specimen.spirv,
        )
        case = grouping.with_guilty_pass(case, target)
        group = Group(case.target, case.failure.kind, grouping.signature_of(case))
        is_named = bool(case.guilty_pass) or case.failure.names_its_cause
        known = (group if group in self.hits else None) if is_named else self._guess(case, steps)
        if known is None:
            kept = self._shrunk(case, steps)
            case = dataclasses.replace(case, spirv=steps.replay(kept) or case.variant)  # type: ignore[call-arg]
            needed = [steps.kinds[n] for n in kept]
            kinds = () if is_named else _telling(needed)
            group = group._replace(kinds=kinds if len(kinds) <= _MOST_KINDS else ())
            known = grouping.same_bug(group, list(self.hits), needed) or group
            self._needs.setdefault(known, (name, tuple(needed)))
            if known not in self.bugs:
                if verdicts.decide(case, target, self._targets.second_opinions(target)).status == "confirmed":
                    self.bugs.add(known)
                    self.confirmed.add((case.target, case.failure))
        self.hits[known] += 1

    def _fails(self, case: Case, spirv: bytes | None) -> bool:
        if spirv is None or validate(self._targets.tools, spirv).error:
            return False
        patience = HANG_PATIENCE if case.failure.kind == "hang" else 1
        found = case.judge(self._targets[case.target]).failure(spirv, patience, backtrace=False)
        return found is not None and found.kind == case.failure.kind

    def _guess(self, case: Case, steps: Steps) -> Group | None:
        for group, _ in self.hits.most_common():
            if group[:3] == (case.target, case.failure.kind, case.failure.signature) and group.kinds:
                others = [n for n, kind in enumerate(steps.kinds) if kind not in group.kinds]
                if set(group.kinds) <= set(steps.kinds) and not self._fails(case, steps.replay(others)):
                    return group
        return None

    def _shrunk(self, case: Case, steps: Steps) -> list[int]:
        kept, deadline = list(range(len(steps.kinds))), time.monotonic() + _SHRINK_SECONDS
        chunk = len(kept) // 2
        while chunk:
            for stop in range(len(kept), 0, -chunk):
                fewer = kept[: max(0, stop - chunk)] + kept[stop:]
                if time.monotonic() < deadline and self._fails(case, steps.replay(fewer)):
                    kept = fewer
            chunk = min(chunk // 2, len(kept))
        return kept


def _telling(kinds: Sequence[str]) -> tuple[str, ...]:
    """spirv-fuzz's kinds have the same names as ours."""
    ours = catalogue.transformations()
    working = {k for k in kinds if k not in ours or catalogue.describe(ours[k])["family"] != "declarations"}
    return tuple(sorted(working - grouping.PREPARING or working))
