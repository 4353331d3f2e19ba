"""The third stage: makes the log, the target's options and the donated functions as small as they can be."""

import contextlib
import dataclasses
import hashlib
import time
from collections.abc import Callable

import fuzzcore
from fuzzcore import InputError, Log, Variant
from fuzzcore.reduction.donations import simplify_donations
from harness.oracle.judge import Judge
from harness.system.validator import validate
from harness.targets.base import Options
from harness.triage.case import Case
from harness.triage.context import Context

#: A flaky target gets this many chances to fail on each module.
_FLAKY_TRIES = 6
#: While a hang is shrunk, each test that still hangs takes this share of the time limit.
_HANG_PATIENCE = 0.4
#: A compiler's takes less, since its backtrace shows afterwards whether it was stuck or only slow.
_COMPILER_PATIENCE = 0.15


class BudgetSpentError(Exception):
    pass


def stopping_after(seconds: float) -> Callable[[], None]:
    deadline = time.monotonic() + seconds

    def check() -> None:
        if time.monotonic() > deadline:
            raise BudgetSpentError

    return check


def patience_for(case: Case) -> float:
    if case.failure.is_stuck_compiling and not case.failure.lacks_backtrace:
        return _COMPILER_PATIENCE
    return _HANG_PATIENCE if case.failure.kind == "hang" else 1


def shows(case: Case, judge: Judge, spirv: bytes, is_exact: bool) -> bool:
    """Whether the module fails as the case does. If it `is_exact`, it has to be in the same place.

    An outage makes every module fail, or every module pass. So whatever could be one is checked by a control.
    """
    found = judge.failure(spirv, patience_for(case))
    if found is None:
        return False
    is_like = case.failure.is_like(found)
    if not (is_like and (found.signature.place or found.kind == "wrong_result")):
        judge.rule_out_outage(found)
    if is_like and is_exact and found.lacks_backtrace and not case.failure.lacks_backtrace:
        ours, theirs = case.failure.signature, judge.with_backtrace(found, spirv).signature
        return (ours.function, ours.offset) == (theirs.function, theirs.offset)
    return is_like


def shrink(case: Case, context: Context) -> Case:
    """A backtrace for every test costs too much, unless the crash has slipped to another place."""
    check_budget = stopping_after(context.budget.shrinking)
    shrunk = _Shrinker(case, context, check_budget, is_exact=False).run()
    if case.failure.may_have_frames and case.status != "flaky":
        if not shows(shrunk, shrunk.judge(context.target), shrunk.variant, is_exact=True):
            context.on_progress(case)
            return _Shrinker(case, context, check_budget, is_exact=True).run()
    return shrunk


class _Shrinker:
    def __init__(
        self, case: Case, context: Context, check_budget: Callable[[], None], is_exact: bool
    ) -> None:
        self._case, self._context, self._check_budget, self._is_exact = case, context, check_budget, is_exact
        self._answers: dict[tuple[bytes, Options], bool] = {}
        self._runs = 0

    def run(self) -> Case:
        runs, is_minimal = None, False
        with contextlib.suppress(BudgetSpentError):
            is_minimal, runs = self._shrink_log(), self._runs
            if is_minimal:
                self._shrink_options()
            if is_minimal and self._case.failure.kind != "hang":
                simplify_donations(self._case.log, self._fails_with_donations)
        return dataclasses.replace(
            self._case, runs=self._runs if runs is None else runs, is_minimal=is_minimal
        )

    def _shrink_log(self) -> bool:
        """False if it does not fail to begin with, which the next stage looks into."""
        code, log = self._case.shader.code, self._case.log

        def keep(variant: Variant) -> None:
            self._keep(self._case.with_log(variant.log))

        try:
            if log.steps:
                fuzzcore.shrink(code.spirv, log, self._fails, uniforms=code.uniforms, on_progress=keep)
        except InputError:
            return False
        return True

    def _keep(self, case: Case) -> None:
        self._case = case
        self._context.on_progress(case)

    def _fails(self, spirv: bytes, options: Options | None = None) -> bool:
        case, options = self._case, options or self._case.options
        key = (hashlib.sha256(spirv).digest(), options)
        if key not in self._answers:
            self._check_budget()
            judge = dataclasses.replace(case.judge(self._context.target), options=options)
            fails = any(self._run(judge, spirv) for _ in range(_FLAKY_TRIES if case.status == "flaky" else 1))
            self._answers[key] = fails and self._is_valid(spirv)
        return self._answers[key]

    def _is_valid(self, spirv: bytes) -> bool:
        validity = validate(self._context.tools, spirv)
        return not (validity.error or validity.has_failed)

    def _run(self, judge: Judge, spirv: bytes) -> bool:
        self._runs += 1
        return shows(self._case, judge, spirv, self._is_exact)

    def _shrink_options(self) -> None:
        """The pass at fault is the last, and stays."""
        options = self._context.target.passes_in(self._case.options)
        if not options or not self._fails(self._case.variant, options):
            return
        chunk, kept = len(options) // 2, 1 if options[-1] == self._case.failure.signature.stage else 0
        while chunk:
            for stop in range(len(options) - kept, 0, -chunk):
                fewer = options[: max(0, stop - chunk)] + options[stop:]
                if fewer and self._fails(self._case.variant, fewer):
                    options = fewer
                    self._keep(dataclasses.replace(self._case, options=options))
            chunk = min(chunk // 2, len(options))
        self._keep(dataclasses.replace(self._case, options=options))

    def _fails_with_donations(self, log: Log) -> bool:
        self._check_budget()
        try:
            variant = self._case.replay(log)
        except (InputError, LookupError, AssertionError, AttributeError):
            return False  # A cut left the function ill formed, and a log's code is trusted not to be.
        if variant.skipped or not self._is_valid(variant.spirv) or not self._fails(variant.spirv):
            return False
        self._keep(self._case.with_log(variant.log))
        return True
