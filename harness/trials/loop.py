"""The trial loop, for `hunt` and for the workers alike: make a variant, validate it, run it, judge it."""

import dataclasses
import functools
import time
import traceback
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from typing import Literal

from fuzzcore import FuzzerFaultError, Log, Settings, Variant, fuzz, replay
from fuzzcore.generator.filtering import StepFeatures
from fuzzcore.generator.mix import RARE_SHARE
from fuzzcore.generator.policy import Policy, Wishes
from fuzzcore.rng import Rng
from harness.culprits.probing import Simplified
from harness.model import outputs
from harness.model.result import RunnerFaultError
from harness.model.shader import Shader
from harness.oracle.judge import Judge, Kind, UnwellError
from harness.oracle.qualification import GENERATED, Qualification
from harness.system.deadline import DeadlineError, deadline
from harness.system.validator import validate
from harness.targets.base import Build, Options, Target, TargetError
from harness.targets.registry import Targets
from harness.triage.attributing import attributed
from harness.triage.case import Case, empty_log, new_case
from harness.triage.context import Context
from harness.triage.originals import case_of_original
from harness.trials.feedback import Feedback
from harness.trials.generated import generate_and_judge
from harness.trials.sources import Original, Originals, generated_name, trial_seed
from harness.trials.survey import Survey, policy_of

#: "flaky" failed once and not again. "inconclusive" showed something that proves nothing. "skipped" did
#: not run, because the shader does not qualify. "fuzzer_fault" is a bug of ours, and never the target's.
Outcome = Literal["ok", "flaky", "inconclusive", "skipped", "fuzzer_fault"] | Kind
#: Of the generated programs, this percentage is rewritten. The rest run bare, which is much quicker.
_REWRITTEN = 25
#: Added to the seed, so that no two choices go together. The fuzzer has 0, and the target's options have 1.
_REWRITING_STREAM, _FEEDBACK_STREAM, _RARE_STREAM, _WAY_STREAM = 2, 3, 4, 5
#: How much likelier a way is whose results are compared than one that only compiles.
_COMPARED_WEIGHT = 8
#: A pass that takes this much CPU time is looping.
MAKING_SECONDS = 30


@dataclass(frozen=True)
class Input:
    """What a trial gives its target."""

    number: int
    seed: int
    original: Original
    log: Log | None = None
    spirv: bytes = b""
    #: Why we could not make it.
    fault: str = ""
    #: How many values a generated program checks.
    values: int = 0


@dataclass(frozen=True)
class Trial:
    input: Input
    target: str
    build: Build
    #: Triage may yet find a failure flaky or inconclusive.
    outcome: Outcome
    message: str = ""
    #: The target's way, if it has several, and then its options.
    options: Options = ()
    seconds: float = 0.0
    #: The part of that which came after a failure, and went on its control, backtrace or culprits.
    naming_seconds: float = 0.0
    #: One for each bug that the run shows.
    cases: tuple[Case, ...] = ()
    #: What is wrong with the unchanged shader in each of the target's ways, if this is its first turn.
    original_cases: tuple[Case, ...] = ()
    #: Why only a crash would have counted, though the target gives results.
    not_compared: str = ""
    #: Why the target cannot be used for now, if the trial found that out.
    outage: str = ""
    #: Whether its result was held to an oracle, and not only compiled.
    is_compared: bool = False
    #: Those of the target's own code that the run took, if it is instrumented.
    edges: int = 0

    @property
    def skip_reason(self) -> str:
        """In words that its like share, so that they can be counted."""
        return outputs.normalised(self.message) if self.outcome == "skipped" else ""

    @property
    def is_generated(self) -> bool:
        return self.input.original.shader.inputs == "generated"


class _Rewritten:
    """A variant with all its steps. Each target gets it without those that its policy rules out."""

    def __init__(self, given: Input, settings: Settings, donors: Sequence[bytes]) -> None:
        self.given, self._code, features = given, given.original.shader.code, StepFeatures()
        self._variant = fuzz(
            self._code.spirv,
            given.seed,
            settings,
            uniforms=self._code.uniforms,
            donors=donors,
            perform=features.perform,
        )
        self._features = features.by_step
        #: By the numbers of the steps that it lacks.
        self.inputs: dict[tuple[int, ...], Input] = {}

    def ruled_out(self, features: Set[str]) -> tuple[int, ...]:
        """The numbers of the steps that bring in any of these."""
        return tuple(n for n, own in self._features.items() if not own.isdisjoint(features))

    def without(self, numbers: tuple[int, ...]) -> Variant:
        if not numbers:
            return self._variant
        log, dropped = self._variant.log, set(numbers)
        kept = log.with_steps([step for step in log.steps if step.number not in dropped])
        return replay(self._code.spirv, kept, uniforms=self._code.uniforms)


class TrialLoop:
    """With no feedback, a trial depends on the originals, the settings, the build and its number alone."""

    def __init__(
        self,
        originals: Originals,
        settings: Settings,
        targets: Targets,
        qualified: Callable[[str, Shader, Target], Qualification],
        feedback: Feedback | None = None,
        wishes: Wishes | None = None,
        surveyed: Callable[[Target], Survey | None] = lambda target: None,
    ) -> None:
        """`surveyed` gives the finished survey of a target's build, or None if trials do without one."""
        self._wishes, self._surveyed = wishes or Wishes(), surveyed
        self._policies: dict[tuple[str, str, str], Policy] = {}
        self._originals, self._settings, self._targets = originals, settings, targets
        self._qualified, self._feedback = qualified, feedback
        # Several targets in a row get the same input.
        self._choose = functools.lru_cache(1)(self._choose_from_corpus)
        self._rewritten: _Rewritten | None = None
        self._simplified: Simplified = {}

    def run(self, number: int, target: Target) -> Trial:
        """Raises `TargetError` or `OSError` if the trial could not be run, so that it is still to do."""
        build = target.build
        trial = self._run(number, target, build)
        if not trial.outage and target.build != build:
            return self._run(number, target, target.build)  # Either build may have given that result.
        return trial

    def _run(self, number: int, target: Target, build: Build) -> Trial:
        seed, turn = trial_seed(self._originals.seed, number), self._originals.turn_of(number)
        policies = {way: self._policy(target, way, build) for way in target.ways}
        if turn is None:
            way = _drawn(target.ways, seed)
            return self._try(self.generated(number, seed, policies[way]), way, build, GENERATED)
        (name, shader), settings = self._choose(turn, seed)
        whole, is_first = self._qualified(name, shader, target), turn < len(self._originals.corpus)
        found = (case_of_original(name, shader, whole.of(w), w, self._targets) for w in target.ways)
        original_cases = tuple(filter(None, found)) if is_first else ()
        way = _drawn([way for way in target.ways if whole.of(way).is_fuzzed] or target.ways[:1], seed)
        qualification, original = whole.of(way), Original(name, shader.for_seed(seed))
        if qualification.is_fuzzed:
            made = self._variant(Input(number, seed, original), settings, policies[way])
            trial = self._try(made, way, build, qualification)
        else:
            trial = Trial(Input(number, seed, original), target.name, build, "skipped", qualification.reason)
        if self._feedback:
            has_failed = trial.outcome not in ("ok", "skipped")
            self._feedback.learn(name, settings, trial.input.log, has_failed, trial.seconds)
        not_compared = whole.reason if whole.grade == "crashes" and target.runs_shaders else ""
        return dataclasses.replace(trial, original_cases=original_cases, not_compared=not_compared)

    def _policy(self, target: Target, way: Target, build: Build) -> Policy:
        if (key := (target.name, way.way, build.digest)) not in self._policies:
            self._policies[key] = policy_of(way, self._surveyed(target), self._wishes)
        return self._policies[key]

    def _try(self, made: Input, target: Target, build: Build, qualification: Qualification) -> Trial:
        if made.fault:
            return Trial(made, target.name, build, "fuzzer_fault", made.fault)
        shader = made.original.shader
        judge = qualification.judge(
            shader, target, self._targets.tools, target.options_for(made.seed, shader)
        )
        return try_input(made, judge, build, self._simplified)

    def _choose_from_corpus(self, turn: int, seed: int) -> tuple[Original, Settings]:
        """Every shader has one turn before feedback picks any."""
        corpus = self._originals.corpus
        if self._feedback is None:
            return corpus[turn % len(corpus)], self._settings
        rng = Rng(seed + _FEEDBACK_STREAM)
        index = turn if turn < len(corpus) else self._feedback.shader(rng)
        return corpus[index], self._feedback.settings(self._settings, rng)

    def generated(self, number: int, seed: int, policy: Policy) -> Input:
        is_rewritten = Rng(seed + _REWRITING_STREAM).percent(_REWRITTEN)
        policy = policy.for_the_interpreter() if is_rewritten else policy
        try:
            with deadline(MAKING_SECONDS, "generating the program", of_cpu=True):
                shader, _, values = generate_and_judge(seed, policy)
        except (FuzzerFaultError, DeadlineError):
            return Input(number, seed, Original(generated_name(seed), _NOTHING), fault=traceback.format_exc())
        given = Input(number, seed, Original(generated_name(seed), shader), values=values)
        if is_rewritten:
            return self._variant(given, self._settings, policy)
        return self._validated(
            dataclasses.replace(given, log=empty_log(shader.code, seed), spirv=shader.code.spirv)
        )

    def _variant(self, given: Input, settings: Settings, policy: Policy) -> Input:
        donors, found = self._originals.donors, self._rewritten
        is_rare = Rng(given.seed + _RARE_STREAM).percent(RARE_SHARE)
        try:
            with deadline(MAKING_SECONDS, "making the variant", of_cpu=True):
                if found is None or found.given != given:
                    found = self._rewritten = _Rewritten(given, settings, donors)
                dropped = found.ruled_out(policy.unwanted if is_rare else policy.unwanted.union(policy.rare))
                variant = None if dropped in found.inputs else found.without(dropped)
        except FuzzerFaultError as fault:
            return dataclasses.replace(given, log=fault.log, fault=traceback.format_exc())
        except (DeadlineError, RecursionError):
            return dataclasses.replace(given, fault=traceback.format_exc())
        if variant:
            found.inputs[dropped] = self._validated(
                dataclasses.replace(given, log=variant.log, spirv=variant.spirv)
            )
        return found.inputs[dropped]

    def _validated(self, made: Input) -> Input:
        validity = validate(self._targets.tools, made.spirv)
        if validity.error:
            return dataclasses.replace(made, fault=f"the variant is invalid: {validity.error}")
        if validity.has_failed:
            return dataclasses.replace(
                made, fault=f"the variant could not be validated: {validity.unchecked}"
            )
        return made


_NOTHING = Shader({}, "", inputs="generated")


def _drawn(ways: Sequence[Target], seed: int) -> Target:
    weights = {n: _COMPARED_WEIGHT if way.runs_shaders else 1 for n, way in enumerate(ways)}
    return ways[Rng(seed + _WAY_STREAM).weighted(weights)]


def try_input(made: Input, judge: Judge, build: Build, simplified: Simplified) -> Trial:
    options = (*filter(None, [judge.target.way]), *judge.options)
    trial, start = Trial(made, judge.target.name, build, "fuzzer_fault", options=options), time.monotonic()
    try:
        trial = _judged(trial, judge, simplified)
    except RunnerFaultError as fault:
        trial = dataclasses.replace(trial, message=str(fault))
    return dataclasses.replace(trial, seconds=time.monotonic() - start)


def _judged(trial: Trial, judge: Judge, simplified: Simplified) -> Trial:
    judge.target.take_edges()  # Those of earlier runs, such as triage's.
    made, result = trial.input, judge.run(trial.input.spirv)
    is_compared = result.is_checked and judge.oracle.source != "none" and judge.shader.mode == "run"
    trial = dataclasses.replace(trial, is_compared=is_compared, edges=judge.target.take_edges())
    if failure := judge.failure_in(result):
        assert made.log
        start, case = time.monotonic(), new_case(made.original.name, judge, trial.build, made.log, failure)
        trial = _attributed(trial, case, Context(judge.target, judge.tools, simplified=simplified))
        return dataclasses.replace(trial, naming_seconds=time.monotonic() - start)
    if result.status == "ok":
        return _ended(trial, "ok")
    if result.status == "unsupported":
        return _ended(trial, "skipped", result.message)
    return _ended(trial, "inconclusive", f"{result.checker} fails on the target's output: {result.message}")


def _attributed(trial: Trial, case: Case, context: Context) -> Trial:
    """A wrong value needs no control, since its culprit's test runs the target again."""
    failure, judge = case.failure, context.judge(case)
    try:
        if not case.oracle.is_qualified and judge.refuses_anything(failure):
            return _ended(
                trial, "skipped", f"the target refuses a known-good shader too: {failure.signature}"
            )
        if failure.kind == "hang" and not case.log.steps:
            judge.rule_out_outage(failure)  # Its control would be the same long run.
        elif failure.kind != "wrong_result":
            judge.control()
        return _ended(trial, failure.kind, failure.message, *attributed(case, context))
    except TargetError as error:
        if isinstance(error, UnwellError) and failure.is_like(error.failure):
            return _ended(trial, "inconclusive", error.cause, outage=error.cause)
        # The failure came before the outage, so triage takes it up when the target is back.
        return _ended(trial, failure.kind, failure.message, case, outage=error.cause)
    except Exception:
        # The failure is kept. Triage attributes it again, and reports our fault if that repeats.
        return _ended(trial, failure.kind, failure.message, case)


def _ended(trial: Trial, outcome: Outcome, message: str = "", *cases: Case, outage: str = "") -> Trial:
    return dataclasses.replace(trial, outcome=outcome, message=message, cases=cases, outage=outage)
