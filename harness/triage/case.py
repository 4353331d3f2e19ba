"""A failure, with all that is needed to show it again, and all that triage has found out about it."""

import dataclasses
import functools
import hashlib
from dataclasses import dataclass, field
from typing import Literal

from fuzzcore import Log, Variant, replay
from fuzzcore.facts.uniforms import digest
from harness.culprits import Culprit
from harness.model.shader import Code, Shader
from harness.oracle.judge import Failure, Judge
from harness.oracle.qualification import Qualification
from harness.reference.arbiter import Verdict
from harness.targets.base import Build, Options, Target

#: "confirmed" is the target's bug. "unconfirmed" repeats, but may be the shader's fault or ours.
Status = Literal["confirmed", "unconfirmed", "flaky"]
Stage = Literal["confirm", "attribute", "shrink", "judge", "reduce"]
NOT_TRIAGED = "triage did not get to the end"


class DismissedError(Exception):
    """The case turns out to show no bug of the target. The message says why."""


@dataclass(frozen=True)
class Case:
    """A bundle holds one, and so does work that waits. So add fields with a default, and rename none."""

    target: str
    shader_name: str
    #: As its qualification prepares it, with the fuzzed module as its subject.
    shader: Shader
    qualification: Qualification
    log_bytes: bytes
    options: Options
    failure: Failure
    #: The target's version and digest, and its kind.
    version: str = ""
    build: str = ""
    target_kind: str = "vulkan"
    #: The commands that show the failure with the bare tools, for a target that is a program.
    commands: tuple[tuple[str, ...], ...] = ()
    #: The variables that the target ran with, and the config file that makes such a target, for a driver.
    env: dict[str, str] = field(default_factory=dict)
    config: str = ""
    #: False for a driver that was only given pipelines to make.
    target_runs: bool = True

    stages_done: tuple[Stage, ...] = ()
    status: Status = "unconfirmed"
    #: Why it has that status.
    reason: str = NOT_TRIAGED
    #: The kinds of a known finding, without which the failure goes away.
    suspected_kinds: tuple[str, ...] = ()
    #: How often shrinking the log ran the target, and whether it got to the end within its budget.
    runs: int = 0
    is_minimal: bool = False
    #: What each other driver made of the variant.
    second_opinions: dict[str, str] = field(default_factory=dict)
    #: A smaller module that fails in the same way, though it no longer does what the original does.
    reduced: bytes | None = None
    #: Which of the ways in which people commonly run the target show it. None if it has no such ways.
    shown_by: tuple[str, ...] | None = None

    # The rest are for a wrong result.
    #: What the target gave for the variant.
    actual: dict[str, bytes] | None = None
    culprit: Culprit | None = None
    #: What the interpreter says of it.
    verdict: Verdict | None = None
    #: For a proven one: the shader with the reduced module, and an expectation that the target fails.
    test: Shader | None = None
    #: What a program made of the variant and of the reduced module.
    translated: bytes | None = None
    reduced_translated: bytes | None = None

    @functools.cached_property
    def log(self) -> Log:
        return Log.from_bytes(self.log_bytes)

    @functools.cached_property
    def variant(self) -> bytes:
        return self.replay(self.log).spirv if self.log.steps else self.shader.code.spirv

    @property
    def smallest(self) -> bytes:
        return self.reduced or self.variant

    @property
    def is_proven(self) -> bool:
        return self.verdict is not None and self.verdict.fault == "driver"

    @property
    def is_triaged(self) -> bool:
        return "reduce" in self.stages_done

    def replay(self, log: Log) -> Variant:
        return replay(self.shader.code.spirv, log, uniforms=self.shader.code.uniforms)

    def with_log(self, log: Log) -> "Case":
        return dataclasses.replace(self, log_bytes=log.to_bytes())

    def without_steps(self) -> "Case":
        return self.with_log(self.log.with_steps(()))

    def with_status(self, status: Status, reason: str) -> "Case":
        return dataclasses.replace(self, status=status, reason=reason)

    def judge(self, target: Target) -> Judge:
        return Judge(target, self.shader, self.qualification, self.options)


def empty_log(code: Code, seed: int = 0) -> Log:
    return Log(
        original_sha256=hashlib.sha256(code.spirv).hexdigest(),
        uniforms_sha256=digest(code.uniforms),
        seed=seed,
    )


def new_case(
    name: str, judge: Judge, build: Build, log: Log, failure: Failure, actual: dict[str, bytes] | None = None
) -> Case:
    target = judge.target
    return Case(
        target.name,
        name,
        judge.shader,
        judge.qualification,
        log.to_bytes(),
        judge.options,
        failure,
        build.version,
        build.digest,
        target.kind,
        target.commands(judge.shader.code.spirv, judge.options),
        dict(target.env),
        target.config_text(),
        target.runs_shaders,
        actual=actual if failure.kind == "wrong_result" else None,
    )
