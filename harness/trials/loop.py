"""The trial loop, for `hunt` and for the workers alike: make a variant, validate it, run it, judge it."""

import functools
import hashlib
import time
import traceback
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fuzzcore import FuzzerFaultError, Log, Settings, fuzz
from fuzzcore.rng import Rng
from harness.model.result import RunnerFaultError
from harness.model.shader import Shader
from harness.oracle.judge import PATIENCE, Failure, Judge, Kind
from harness.oracle.qualification import Qualification
from harness.system.config import Tools
from harness.system.validator import validate
from harness.targets.base import Target
from harness.trials.feedback import Feedback

#: "flaky" failed once and not again. "inconclusive" showed something that proves nothing. "skipped" did
#: not run, because the shader does not qualify. "fuzzer_fault" is a bug of ours, and never the target's.
Outcome = Literal["ok", "flaky", "inconclusive", "skipped", "fuzzer_fault"] | Kind
#: How often a failure has to repeat, each time in a fresh process.
_CONFIRMATIONS = 2


class Original(NamedTuple):
    """A shader of a corpus, by its path there."""

    name: str
    shader: Shader


@dataclass(frozen=True)
class Specimen:
    """One trial's variant. It is the same on every target."""

    number: int
    seed: int
    member: Original
    log: Log | None = None
    spirv: bytes = b""
    fault: str = ""


@dataclass(frozen=True)
class Trial:
    specimen: Specimen
    target: str
    outcome: Outcome
    message: str = ""
    options: tuple[str, ...] = ()
    failure: Failure | None = None
    seconds: float = 0.0
    #: For a trial that failed.
    qualification: Qualification | None = None


def trial_seed(campaign_seed: int, number: int) -> int:
    """Below 2**53, which is as far as a browser counts."""
    return int.from_bytes(hashlib.sha256(f"{campaign_seed}/{number}".encode()).digest()[:8], "little") >> 11


class TrialLoop:
    """With no feedback, a trial depends on the corpus, the settings, the seed and its number alone."""

    def __init__(
        self,
        members: Sequence[Original],
        seed: int,
        settings: Settings,
        tools: Tools,
        qualified: Callable[[Original, Target], Qualification],
        feedback: Feedback | None = None,
    ) -> None:
        self._members, self._seed, self._settings, self._tools = members, seed, settings, tools
        self._qualified, self._feedback = qualified, feedback
        self._donors = sorted({m.shader.codes[name].spirv for m in members for name in m.shader.subjects})

    def _choose(self, number: int, seed: int) -> tuple[Original, Settings]:
        """Every shader has one turn before feedback picks any."""
        if self._feedback is None:
            return self._members[number % len(self._members)], self._settings
        rng = Rng(seed + 1)
        index = number if number < len(self._members) else self._feedback.shader(rng)
        return self._members[index], self._feedback.settings(self._settings, rng)

    def run(
        self, number: int, targets: Sequence[Target], known: Container[tuple[str, Failure]] = ()
    ) -> list[Trial]:
        """A hang or a failure that names its cause is not confirmed again if it is `known` on that target."""
        seed = trial_seed(self._seed, number)
        (name, shader), settings = self._choose(number, seed)
        member = Original(name, shader.for_seed(seed))
        made = functools.cache(lambda: self.make(number, seed, member, settings))
        trials = []
        for target in targets:
            qualification = self._qualified(Original(name, shader), target)
            if not qualification.is_fuzzed:
                trials.append(
                    Trial(Specimen(number, seed, member), target.name, "skipped", qualification.reason)
                )
            elif made().fault:
                trials.append(Trial(made(), target.name, "fuzzer_fault", made().fault))
            else:
                judge = Judge(
                    target, qualification.prepare(member.shader), qualification, target.options_for(seed)
                )
                trials.append(try_variant(judge, made(), known))
        if self._feedback:
            log = next((trial.specimen.log for trial in trials if trial.specimen.log), None)
            has_failed = any(trial.outcome not in ("ok", "skipped") for trial in trials)
            self._feedback.learn(name, settings, log, has_failed, sum(trial.seconds for trial in trials))
        return trials

    def make(self, number: int, seed: int, member: Original, settings: Settings) -> Specimen:
        code = member.shader.code
        try:
            variant = fuzz(code.spirv, seed, settings, uniforms=code.uniforms, donors=self._donors)
        except FuzzerFaultError as fault:
            return Specimen(number, seed, member, fault.log, fault="".join(traceback.format_exception(fault)))
        error = validate(self._tools, variant.spirv).error
        return Specimen(
            number, seed, member, variant.log, variant.spirv, error and f"the variant is invalid: {error}"
        )


def try_variant(judge: Judge, specimen: Specimen, known: Container[tuple[str, Failure]]) -> Trial:
    start = time.monotonic()
    failure = None
    try:
        outcome, message, failure = _judged(judge, specimen.spirv, known)
    except RunnerFaultError as fault:
        outcome, message = "fuzzer_fault", str(fault)
    return Trial(
        specimen,
        judge.target.name,
        outcome,
        message,
        judge.options,
        failure,
        time.monotonic() - start,
        judge.qualification if failure else None,
    )


def _judged(
    judge: Judge, spirv: bytes, known: Container[tuple[str, Failure]]
) -> tuple[Outcome, str, Failure | None]:
    result = judge.run(spirv)
    failure = judge.failure_in(result)
    if failure is None:
        if result.status == "unsupported":
            return "skipped", result.message, None
        if result.status != "ok":
            return "inconclusive", f"{result.checker} fails on the target's output: {result.message}", None
        return "ok", "", None
    named = judge.with_backtrace(failure, result, spirv)
    if (named.names_its_cause or named.kind == "hang") and (judge.target.name, named) in known:
        return named.kind, named.message, named
    with judge.target.alone():
        judge.target.close()
        original = judge.failure(judge.shader.code.spirv, PATIENCE, backtrace=False)
        if original and original.kind == failure.kind == "rejected":
            return "skipped", f"the target refuses the original too: {original.signature}", None
        is_usual = judge.options == judge.target.options_for(0)
        if original and original.kind == failure.kind == "wrong_result" and is_usual:
            return "inconclusive", "the original no longer gives the result that it gave", None
        for _ in range(1 if failure.kind == "hang" else _CONFIRMATIONS):
            judge.target.close()
            again = judge.failure(spirv, PATIENCE, backtrace=False)
            if failure.kind == "hang" and again != failure:
                return "inconclusive", "the variant is slow, but it does end", None
            if again != failure:
                return "flaky", named.message, named
    return named.kind, named.message, named
