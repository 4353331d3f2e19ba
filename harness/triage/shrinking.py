"""Makes a case as small as it can within a budget: its log, its options, its donations, its whole module."""

import contextlib
import dataclasses
import hashlib
import time
from collections.abc import Callable

from fuzzcore import InputError, Log, Variant, shrink
from fuzzcore.reduction.donations import simplify_donations
from fuzzcore.reduction.reducer import reduce_module
from harness.oracle.judge import Failure, Judge
from harness.oracle.qualification import compile_only
from harness.system.config import Tools
from harness.system.validator import validate
from harness.targets.base import Target
from harness.targets.optimiser import OptimiserTarget
from harness.triage.case import Case

#: A flaky target gets this many chances to fail on each module.
_FLAKY_TRIES = 6
#: While a hang is shrunk, each test that still hangs takes this share of the time limit.
HANG_PATIENCE = 0.4


class BudgetSpentError(Exception):
    pass


def stopping_after(seconds: float) -> Callable[[], None]:
    deadline = time.monotonic() + seconds

    def check() -> None:
        if time.monotonic() > deadline:
            raise BudgetSpentError

    return check


class Shrinking:
    """`case` is the smallest so far. `on_progress` gets each, so that another process can go on from it."""

    def __init__(
        self, case: Case, target: Target, tools: Tools, seconds: float, on_progress: Callable[[Case], None]
    ) -> None:
        self.case, self._target, self._tools, self._on_progress = case, target, tools, on_progress
        self._check_budget = stopping_after(seconds)
        self._verdicts: dict[tuple[bytes, tuple[str, ...]], bool] = {}
        self.runs = 0
        self.reduced: bytes | None = None

    def shrink_log(self) -> bool:
        """Says whether it got to the end. Raises `InputError` if the case does not fail at all."""
        code = self.case.shader.code

        def keep(variant: Variant) -> None:
            self._keep(self.case.with_log(variant.log))

        with contextlib.suppress(BudgetSpentError):
            shrink(code.spirv, self.case.log, self._fails, uniforms=code.uniforms, on_progress=keep)
            return True
        return False

    def polish(self) -> None:
        with contextlib.suppress(BudgetSpentError):
            if isinstance(self._target, OptimiserTarget):
                self._shrink_options(self._target)
            if self.case.failure.kind != "hang":
                self._simplify_donations()

    def reduce(self, seconds: float) -> None:
        """Only for a failure while compiling: the cuts bring in undefined behaviour."""
        case, self._check_budget = self.case, stopping_after(seconds)
        if case.failure.kind not in ("crash", "invalid_output", "rejected") or case.is_flaky:
            return
        shader = compile_only(case.shader)
        judge = dataclasses.replace(case.judge(self._target), shader=shader)
        plain = judge.failure(case.variant, backtrace=False)
        if plain is None or judge.failure(case.variant) != case.failure:
            return
        accepted = [case.variant]

        def fails(spirv: bytes) -> bool:
            self._check_budget()
            if self._is_valid(spirv) and judge.failure(spirv, HANG_PATIENCE, backtrace=False) == plain:
                accepted.append(spirv)
            return accepted[-1] is spirv

        def fails_there(spirv: bytes) -> bool:
            if fails(spirv) and judge.failure(spirv) != case.failure:
                accepted.pop()
            return accepted[-1] is spirv

        with contextlib.suppress(BudgetSpentError):
            reduce_module(case.variant, fails)
        if plain != case.failure and judge.failure(accepted[-1]) != case.failure:
            # A backtrace for every test costs too much, until the crash has slipped to another place.
            del accepted[
                _last_true(len(accepted), lambda n: judge.failure(accepted[n]) == case.failure) + 1 :
            ]
            with contextlib.suppress(BudgetSpentError):
                reduce_module(accepted[-1], fails_there)
        self.reduced = accepted[-1] if len(accepted) > 1 else None

    def _keep(self, case: Case) -> None:
        self.case = case
        self._on_progress(case)

    def _is_valid(self, spirv: bytes) -> bool:
        validity = validate(self._tools, spirv)
        return not validity.error and not validity.unchecked

    def _fails(self, spirv: bytes, options: tuple[str, ...] | None = None) -> bool:
        options = options or self.case.options
        key = (hashlib.sha256(spirv).digest(), options)
        if key not in self._verdicts:
            self._check_budget()
            judge = dataclasses.replace(self.case.judge(self._target), options=options)
            tries = range(_FLAKY_TRIES if self.case.is_flaky else 1)
            fails = any(self._run(judge, spirv) == self.case.failure for _ in tries)
            self._verdicts[key] = fails and not validate(self._tools, spirv).error
        return self._verdicts[key]

    def _run(self, judge: Judge, spirv: bytes) -> Failure | None:
        self.runs += 1
        kind = self.case.failure.kind
        return judge.failure(spirv, HANG_PATIENCE if kind == "hang" else 1, backtrace=kind == "crash")

    def _shrink_options(self, optimiser: OptimiserTarget) -> None:
        options = optimiser.passes_in(self.case.options)
        if not options or not self._fails(self.case.variant, options):
            return
        chunk, kept = len(options) // 2, bool(self.case.guilty_pass)
        while chunk:
            for stop in range(len(options) - kept, 0, -chunk):
                fewer = options[: max(0, stop - chunk)] + options[stop:]
                if fewer and self._fails(self.case.variant, fewer):
                    options = fewer
                    self._keep(dataclasses.replace(self.case, options=options))
            chunk = min(chunk // 2, len(options))
        self._keep(dataclasses.replace(self.case, options=options))

    def _simplify_donations(self) -> None:
        def still_fails(log: Log) -> bool:
            self._check_budget()
            try:
                variant = self.case.replay(log)
            except (InputError, LookupError, AssertionError):
                return False  # A cut left the function ill formed, and a log's code is trusted not to be.
            if (
                variant.skipped
                or validate(self._tools, variant.spirv).error
                or not self._fails(variant.spirv)
            ):
                return False
            self._keep(self.case.with_log(variant.log))
            return True

        simplify_donations(self.case.log, still_fails)


def _last_true(count: int, holds: Callable[[int], bool]) -> int:
    """By bisection, given that it holds at 0 and not at the end."""
    low, high = 0, count - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
