"""A failure, with all that is needed to show it again, and the result of each stage of triage."""

import dataclasses
import functools
import hashlib
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from fuzzcore import Log, Variant, replay
from fuzzcore.facts.uniforms import digest
from harness.culprits.scenes import without_unused
from harness.culprits.witness import Culprit, Witness
from harness.model.shader import Code, Shader
from harness.oracle.arbiter import Verdict
from harness.oracle.comparison import Baseline
from harness.oracle.judge import Failure, Judge, wrong_result
from harness.oracle.oracle import Oracle
from harness.oracle.preparing import compile_only, without_unread
from harness.system.config import Tools
from harness.targets.base import Artifact, Build, Options, StepFacts, Target

#: "confirmed" is the target's bug. "unconfirmed" repeats, but may be the shader's fault or ours.
Status = Literal["confirmed", "unconfirmed", "flaky"]


class DismissedError(Exception):
    """The case turns out to show no bug of the target. The message says why."""


class ClearedError(DismissedError):
    """More than that, the target is shown to have done right, so its trial passes."""


class Trait(NamedTuple):
    """Something that related findings have in common on one target."""

    target: str
    basis: Literal["operation", "place", "message", "surroundings", "step", "flaky"]
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Setup:
    """The target as it was when it failed."""

    kind: str
    version: str
    build: str
    #: The commands that show the failure with the bare tools, for a target that is a program.
    commands: tuple[tuple[str, ...], ...] = ()
    #: The variables that it ran with, and the config file that makes such a target, for a driver.
    env: dict[str, str] = field(default_factory=dict)
    config: str = ""
    #: False for a driver that was only given pipelines to make.
    runs_shaders: bool = True
    #: Which of the target's ways it was, and that way's steps.
    way: str = ""
    steps: tuple[StepFacts, ...] = ()
    #: The driver under test that the commands' output goes to, in a chain that ends with one.
    driver: str = ""


@dataclass(frozen=True)
class Repeats:
    """How many more runs failed in the same way."""

    failed: int
    runs: int


@dataclass(frozen=True)
class Shrunk:
    #: How often the target was run, and whether no step can go.
    runs: int
    is_minimal: bool


@dataclass(frozen=True)
class Reduced:
    #: A smaller module that fails in the same way, though it no longer does what the original does.
    spirv: bytes | None = None
    #: For a wrong result: a shader with that module and one expectation, which the interpreter has followed
    #: whole; its title; and how the target fails it.
    test: Shader | None = None
    title: str = ""
    complaint: str = ""
    #: What a program made of the variant and of the smaller module.
    from_variant: bytes | None = None
    translated: bytes | None = None
    #: Which of the ways in which people commonly run the target show it. None if it has no such ways.
    shown_by: tuple[str, ...] | None = None
    #: Whether the test's invocations have to be given values that differ.
    needs_different_values: bool = False
    #: All that the steps wrote for the smallest module.
    artifacts: tuple[Artifact, ...] = ()
    #: For a crash: whether the smaller module has to run to show it. The interpreter has followed that whole.
    has_to_run: bool = False
    #: And whether it shows with no more bindings and buffers than the smaller module declares.
    needs_only_its_buffers: bool = False
    #: The expressions that make a crash of what the commands print, whatever they exit with.
    fail_on: tuple[str, ...] = ()

    #: For a reader: the test as a worked example, and words such as "gives 3 instead of 7"; the functions
    #: that a tool wrote in its place; and for a driver, GLSL that shows the bug too.
    example: str = ""
    outcome: str = ""
    written: str = ""
    glsl: str = ""


@dataclass(frozen=True)
class Judgement:
    status: Status
    reason: str
    #: What each other driver made of it, and the traits of the bugs that it shows there.
    second_opinions: dict[str, str] = field(default_factory=dict)
    traits_elsewhere: tuple[Trait, ...] = ()
    #: For an invalid output: the wrong fold that it comes from, if the right value cures it.
    spoiler: Culprit | None = None
    #: The name of the step at fault, or of every step that it could be.
    steps: tuple[str, ...] = ()


@dataclass(frozen=True)
class Case:
    """A bundle holds one, and so does work that waits. So add fields with a default, and rename none."""

    target: str
    setup: Setup
    #: Of the shader that it was found with.
    shader_name: str
    #: As trials run it, with the fuzzed module as its subject.
    shader: Shader
    oracle: Oracle
    seconds: float
    log_bytes: bytes
    options: Options
    failure: Failure

    # One for each stage.
    repeats: Repeats | None = None
    is_attributed: bool = False
    shrunk: Shrunk | None = None
    verdict: Verdict | None = None
    reduced: Reduced = Reduced()
    judgement: Judgement | None = None

    #: If it has one, its shader is that culprit alone.
    culprit: Culprit | None = None
    #: Other bugs that triage has met on the way. Each is filed as a failure of its own.
    others: tuple["Case", ...] = ()

    @functools.cached_property
    def log(self) -> Log:
        return Log.from_bytes(self.log_bytes)

    @functools.cached_property
    def variant(self) -> bytes:
        return self.replay(self.log).spirv if self.log.steps else self.shader.code.spirv

    @property
    def smallest(self) -> bytes:
        return self.reduced.spirv or self.variant

    @property
    def test(self) -> Shader | None:
        return self.reduced.test

    @property
    def smallest_test(self) -> Shader:
        """The smallest module, with what it needs to show the failure."""
        if self.test or not self.reduced.spirv:
            return self.test or self.shader.with_spirv(self.variant)
        shader = self.shader.without_expectations() if self.reduced.has_to_run else compile_only(self.shader)
        shader = dataclasses.replace(shader, features=()).with_spirv(self.smallest)
        return without_unread(without_unused(shader)) if self.reduced.needs_only_its_buffers else shader

    @property
    def is_its_own_test(self) -> bool:
        """Whether its shader is no more than the test of a wrong result."""
        return self.test is not None and self.smallest == self.shader.code.spirv

    @property
    def expected(self) -> Baseline | None:
        return self.oracle.expected(self.shader, self.failure.actual) if self.failure.actual else None

    @property
    def is_flaky(self) -> bool:
        return self.repeats is not None and self.repeats.failed < self.repeats.runs

    @property
    def judged(self) -> Judgement:
        """So far."""
        if self.judgement:
            return self.judgement
        if self.repeats and self.is_flaky:
            count = f"{self.repeats.failed} of {self.repeats.runs} more runs did"
            return Judgement("flaky", f"it does not always fail: {count}")
        return Judgement(
            "unconfirmed", f"{'it repeats, but ' * bool(self.repeats)}triage did not get to the end"
        )

    @property
    def is_quick(self) -> bool:
        """Whether it takes seconds to triage: it has a culprit, or is a survey's table of them."""
        is_table = (
            self.failure.kind == "wrong_result" and self.shader.has_known_answers and not self.log.steps
        )
        return self.culprit is not None or (is_table and not self.is_attributed)

    @property
    def step(self) -> str:
        """The step at fault, or every step that it could be."""
        names = self.judged.steps or dict.fromkeys(step.name for step in self.setup.steps)
        return " or ".join(names) or self.target

    def replay(self, log: Log) -> Variant:
        return replay(self.shader.code.spirv, log, uniforms=self.shader.code.uniforms)

    def with_log(self, log: Log) -> "Case":
        return dataclasses.replace(self, log_bytes=log.to_bytes())

    def without_steps(self) -> "Case":
        return self.with_log(self.log.with_steps(()))

    def another(self, shader: Shader, oracle: Oracle, failure: Failure) -> "Case":
        """A failure of another shader, which was met on the way from this one."""
        log = empty_log(shader.code, self.log.seed).to_bytes()
        about = (self.target, self.setup, self.shader_name)
        return Case(*about, shader, oracle, self.seconds, log, self.options, failure)

    def shown_by(self, witness: Witness) -> "Case":
        right, wrong = witness.values
        failure = wrong_result(f"{witness.spot} is {wrong}, and must be {right}", witness.comparison.actual)
        found = self.another(*witness.test, failure)
        return dataclasses.replace(found, culprit=witness.culprit, is_attributed=True)

    def judge(self, target: Target, tools: Tools) -> Judge:
        """For its variant."""
        options = self.options if target.kind == self.setup.kind else ()
        return Judge(target.way_named(self.setup.way), tools, self.shader, self.oracle, self.seconds, options)

    def reduced_judge(self, target: Target, tools: Tools) -> Judge:
        """For a reduced module. Cuts bring in undefined behaviour, so it gets work only if it needs it."""
        judge = self.judge(target, tools)
        if self.test:
            return dataclasses.replace(judge, shader=self.test, oracle=Oracle("interpreter"))
        if self.reduced.has_to_run:
            return dataclasses.replace(judge, shader=self.shader.without_expectations(), oracle=Oracle())
        return (
            judge
            if (self.failure.kind, self.failure.phase) == ("invalid_output", "run")
            else judge.compiling()
        )

    def smallest_judge(self, target: Target, tools: Tools) -> Judge:
        return self.reduced_judge(target, tools) if self.reduced.spirv else self.judge(target, tools)


def empty_log(code: Code, seed: int = 0) -> Log:
    sha256 = hashlib.sha256(code.spirv).hexdigest()
    return Log(original_sha256=sha256, uniforms_sha256=digest(code.uniforms), seed=seed)


def setup_of(target: Target, build: Build, spirv: bytes, options: Options) -> Setup:
    about = (target.commands(spirv, options), dict(target.env), target.config_text(), target.runs_shaders)
    driver = target.driver.name if about[0] and target.driver and not target.checker else ""
    return Setup(target.kind, build.version, build.digest, *about, target.way, target.steps, driver)


def new_case(name: str, judge: Judge, build: Build, log: Log, failure: Failure) -> Case:
    setup = setup_of(judge.target, build, judge.shader.code.spirv, judge.options)
    about = (judge.shader, judge.oracle, judge.seconds, log.to_bytes(), judge.options, failure)
    return Case(judge.target.name, setup, name, *about)
