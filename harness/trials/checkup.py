"""Finds out whether a target can be trusted, and what a hunt would test it for."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from fuzzcore.generator.policy import policy_for
from fuzzcore.settings import ADDABLE_CAPABILITIES
from harness.model.control import CONTROL_SECONDS, known_answer_shader
from harness.model.result import Result
from harness.model.shader import Shader
from harness.system import debugger
from harness.targets.base import Build, Target, TargetError
from harness.trials.generated import generated_shader
from harness.trials.survey import Survey, avoided_by

_PROGRAMS = 12
#: One or two programs may meet a real bug. This many of a stage, and none that passes, is a broken target.
_ENOUGH = 3


@dataclass
class Answer:
    shader: str
    stage: str
    #: "right", "compiled", "unsupported" or "failed".
    outcome: str
    detail: str = ""


@dataclass
class Checkup:
    build: Build | None = None
    facts: dict[str, str] = field(default_factory=dict)
    answers: list[Answer] = field(default_factory=list)
    #: How many features have each status, and why those that are refused or wrong are so.
    survey: dict[str, int] = field(default_factory=dict)
    failing: dict[str, str] = field(default_factory=dict)
    tested_for: list[str] = field(default_factory=list)
    #: What limits a hunt, or is worth a look, without making it worthless.
    notes: list[str] = field(default_factory=list)
    #: Why its results could not be trusted.
    problems: list[str] = field(default_factory=list)


def check_up(target: Target, second_opinions: list[Target], surveyed: Callable[[], Survey]) -> Checkup:
    """A target that cannot be trusted is not surveyed."""
    found = Checkup()
    try:
        found.build, found.facts = target.build, target.describe()
        target.check_health()
        for way in target.ways:
            policy = policy_for(lacking=avoided_by(way)).for_the_interpreter()
            shaders = {"the control": known_answer_shader()}
            shaders |= {f"generated program {n}": generated_shader(n, policy) for n in range(_PROGRAMS)}
            where = f" in {way.way}" * (way is not target)
            answers = [_answer(way, name + where, shader) for name, shader in shaders.items()]
            found.answers += answers
            found.problems += (problem + where for problem in _problems(answers))
        if not found.problems:
            survey = surveyed()
            found.survey = survey.counts
            found.failing = {name: survey.answers[name].reason for name in survey.having("refused", "wrong")}
    except TargetError as error:
        found.problems.append(str(error))
        return found
    found.tested_for = ["crashes", "hangs", "refusals of valid modules"]
    if target.translate(known_answer_shader().code.spirv, CONTROL_SECONDS, target.options_for(0)).spirv:
        found.tested_for.append("invalid output")
    if target.runs_shaders:
        found.tested_for.append("wrong results")
    found.notes += _notes(target, second_opinions)
    return found


def _answer(target: Target, name: str, shader: Shader) -> Answer:
    stage = next(stage.stage for stage in shader.runs[0].stages if stage.code == shader.subject).lower()
    result = target.run(shader, CONTROL_SECONDS, target.options_for(0))
    if result.status == "unsupported":
        return Answer(name, stage, "unsupported", result.message)
    if result.status != "ok" or result.failed:
        return Answer(name, stage, "failed", _cause(result))
    return Answer(name, stage, "right" if result.passed else "compiled")


def _cause(result: Result) -> str:
    if result.status == "ok":
        return f"wrong result: {result.failed[0]}"
    return f"{result.status}: {result.message} {' '.join(result.output.split())[-200:]}".strip()


def _problems(answers: list[Answer]) -> list[str]:
    passed = {answer.stage for answer in answers if answer.outcome in ("right", "compiled")}
    if not passed:
        return [f"it takes none of the known-good shaders: {answers[0].detail}"]
    wrong = Counter(answer.stage for answer in answers if answer.detail.startswith("wrong result"))
    return [
        f"it computes no {stage} shader rightly"
        for stage, count in wrong.items()
        if count >= _ENOUGH and stage not in passed
    ]


def _notes(target: Target, second_opinions: list[Target]) -> list[str]:
    notes = []
    if target.runs_shaders and (idle := [way.way for way in target.ways if not way.runs_shaders]):
        notes.append(f"nothing runs its {' or '.join(idle)}, so no wrong result can be seen there")
    if not target.runs_shaders:
        notes.append("it runs no shader, so no wrong result can be seen")
    elif not second_opinions:
        notes.append(
            "no other software driver is installed, so only the interpreter can confirm a wrong result"
        )
    if lacking := [name for name in ADDABLE_CAPABILITIES if name not in target.capabilities]:
        notes.append(f"variants will not gain {', '.join(lacking)}")
    if not debugger.command():
        notes.append("gdb is not installed, so crashes and hangs get no backtrace")
    return notes
