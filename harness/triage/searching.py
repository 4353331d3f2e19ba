"""Asks whether a smaller module still shows a case's bug, and keeps any other bug that it shows instead."""

from fuzzcore.analysis.objections import objections
from harness.model.signature import Signature
from harness.oracle.judge import Failure, Judge
from harness.oracle.oracle import Oracle
from harness.system.validator import validate
from harness.triage.case import Case

#: A flaky target gets this many chances to fail on each module.
_FLAKY_TRIES = 6
#: While a hang is shrunk, each test that still hangs takes this share of the time limit. A compiler's takes
#: less, since its backtrace shows afterwards whether it was stuck or only slow.
_HANG_PATIENCE, _COMPILER_PATIENCE = 0.4, 0.15
_OF_AN_OUTPUT = ("wrong_result", "invalid_output")


def patience_for(case: Case) -> float:
    if case.failure.is_stuck_compiling and not case.failure.lacks_backtrace:
        return _COMPILER_PATIENCE
    return _HANG_PATIENCE if case.failure.kind == "hang" else 1


class Search:
    def __init__(self, case: Case, judge: Judge) -> None:
        self._case, self._judge, self.runs = case, judge, 0
        self._others: dict[Signature, Case] = {}

    @property
    def others(self) -> tuple[Case, ...]:
        return (*self._case.others, *self._others.values())

    def shows(self, spirv: bytes, is_exact: bool = False) -> bool:
        """If it `is_exact`, a failure that does not say where it is gets a backtrace, which costs seconds."""
        return any(
            self._shows_once(spirv, is_exact) for _ in range(_FLAKY_TRIES if self._case.is_flaky else 1)
        )

    def _shows_once(self, spirv: bytes, is_exact: bool) -> bool:
        """An outage makes every module fail, so whatever could be one is checked by a control."""
        self.runs += 1
        ours, found = self._case.failure, self._judge.failure(spirv, patience_for(self._case))
        if found is None:
            return False
        if not (ours.is_like(found) and (found.signature.assertion or found.kind in _OF_AN_OUTPUT)):
            self._judge.rule_out_outage(found)
        if is_exact and ours.is_like(found) and ours.signature.is_placed:
            found = self._judge.with_backtrace(found, spirv)
            if not found.signature.is_placed:
                return False
        if not ours.is_like(found):
            self._keep(found, spirv)
        return ours.is_like(found)

    def _keep(self, found: Failure, spirv: bytes) -> None:
        if found.kind in ("hang", "wrong_result") or found.doubt or found.signature in self._others:
            return
        if validate(self._judge.tools, spirv).is_valid and not objections(spirv):
            shader = self._judge.shader.with_spirv(spirv)
            self._others[found.signature] = self._case.another(shader, Oracle(), found)
