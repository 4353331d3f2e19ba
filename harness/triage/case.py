"""A failing variant with all that is needed to show the failure again."""

import dataclasses
import functools
from dataclasses import dataclass, field
from typing import Literal

from fuzzcore import Log, Variant, replay
from harness.model.shader import Shader
from harness.oracle.judge import Failure, Judge
from harness.oracle.qualification import Qualification
from harness.reference.arbiter import Ruling
from harness.targets.base import Target
from harness.trials.loop import Trial

#: "confirmed" is the target's bug. "unconfirmed" repeats, but may be the shader's fault or ours.
Status = Literal["confirmed", "unconfirmed", "flaky"]


@dataclass(frozen=True)
class Case:
    target: str
    shader_name: str
    #: As its qualification prepares it, with the fuzzed module as its subject.
    shader: Shader
    qualification: Qualification
    log_bytes: bytes
    options: tuple[str, ...]
    failure: Failure
    is_flaky: bool = False
    #: The optimiser's pass at which the failure first shows, where the signature does not tell its cause.
    guilty_pass: str = ""

    @functools.cached_property
    def log(self) -> Log:
        return Log.from_bytes(self.log_bytes)

    @functools.cached_property
    def variant(self) -> bytes:
        return self.replay(self.log).spirv

    def replay(self, log: Log) -> Variant:
        return replay(self.shader.code.spirv, log, uniforms=self.shader.code.uniforms)

    def with_log(self, log: Log) -> "Case":
        return dataclasses.replace(self, log_bytes=log.to_bytes())

    def judge(self, target: Target) -> Judge:
        return Judge(target, self.shader, self.qualification, self.options)


def case_of(trial: Trial) -> Case | None:
    """None for a trial that did not fail."""
    specimen, qualification = trial.specimen, trial.qualification
    if trial.failure is None or qualification is None or specimen.log is None:
        return None
    name, shader = specimen.member
    prepared, log, is_flaky = qualification.prepare(shader), specimen.log.to_bytes(), trial.outcome == "flaky"
    return Case(trial.target, name, prepared, qualification, log, trial.options, trial.failure, is_flaky)


@dataclass(frozen=True)
class Reproducer:
    """A case after triage. A bundle holds one, so add fields with a default, and rename none."""

    case: Case
    status: Status
    #: Why it has that status.
    reason: str
    version: str
    build: str
    #: A smaller module that fails in the same way, though it no longer does what the original does.
    reduced: bytes | None = None
    #: What the target gave for the variant, for a wrong result.
    actual: dict[str, bytes] | None = None
    #: What each other driver made of the variant.
    second_opinions: dict[str, str] = field(default_factory=dict)
    #: How often shrinking the log ran the target, and whether it got to the end within its budget.
    runs: int = 0
    is_minimal: bool = True
    #: The commands that show the failure with the bare tools, for a target that is a program.
    commands: tuple[tuple[str, ...], ...] = ()
    target_kind: str = "vulkan"
    #: What a program made of the variant, where that is what gives the wrong result.
    translated: bytes | None = None
    #: What the interpreter says of a wrong result.
    ruling: Ruling | None = None
    #: For a proven one: the shader with the reduced module, and an expectation that the target fails.
    test: Shader | None = None
    #: What a program made of the reduced module.
    reduced_translated: bytes | None = None

    @property
    def fault(self) -> str | None:
        return self.ruling.fault if self.ruling else None

    @property
    def smallest(self) -> bytes:
        return self.reduced or self.case.variant
