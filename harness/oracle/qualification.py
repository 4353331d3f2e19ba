"""Finds out, before any fuzzing, what a shader's results are worth on one build of a target."""

import dataclasses
from dataclasses import dataclass, field
from typing import Literal

from fuzzcore.rng import Rng
from harness.model.result import Result
from harness.model.shader import Shader
from harness.oracle.comparison import Baseline, baseline_from
from harness.oracle.interpreted import Sample
from harness.oracle.judge import Judge
from harness.oracle.nudging import nudged
from harness.oracle.oracle import Oracle
from harness.oracle.preparing import SMALLEST_SIDE, compile_only, cropped, shades_vertices
from harness.reference.expecting import wrong_spots
from harness.reference.lawful import Spot
from harness.system.config import Tools
from harness.system.tools import check_scratch_space
from harness.targets.base import Options, Target

#: "results": every byte is compared. "expectations": only the script's own checks count. "crashes": no
#: result counts. "failed": the target fails on the original, which is a finding. The rest are not fuzzed.
Grade = Literal["results", "expectations", "crashes", "failed", "too_slow", "unsupported", "set_aside"]
_BEST_FIRST = ("results", "expectations", "crashes", "unsupported", "set_aside", "failed", "too_slow")

#: An original that runs for longer is cropped if it can be. One that reaches the limit is not fuzzed.
_SLOW_SECONDS = 0.5
_ORIGINAL_SECONDS = 10.0
_REPEATS = 2
_RANDOM_NUDGES = 2


@dataclass(frozen=True)
class Qualification:
    grade: Grade
    reason: str = ""
    #: The part of the framebuffer that is drawn, if not all.
    crop: tuple[int, int] | None = None
    compile_seconds: float = 0.0
    run_seconds: float = 0.0
    baseline: Baseline | None = None
    #: Both are False for a shader with no expectations.
    meets_expectations: bool = False
    fails_expectations: bool = False
    #: Whether the interpreter finds the shader undefined, so that it is only compiled.
    is_undefined: bool = False
    #: A buffer and an element at which the interpreter finds the baseline wrong.
    wrong_at: tuple[str, int] | None = None
    #: Whether a passing fault of the target or of the machine could have caused this grade.
    is_doubtful: bool = False
    #: A crash on the original that did not come again. It is a finding all the same.
    crash: Result | None = None
    #: For a target that has several ways: that of each, by its name. This one is the best of them.
    ways: dict[str, "Qualification"] = field(default_factory=dict)

    def of(self, way: Target) -> "Qualification":
        return self.ways.get(way.way, self)

    @property
    def is_fuzzed(self) -> bool:
        return self.grade in ("results", "expectations", "crashes")

    @property
    def time_limit(self) -> float:
        """Wide, since a variant does more work than its original and the machine may be busy."""
        return min(120.0, 3 + 20 * (self.compile_seconds + self.run_seconds))

    def prepare(self, shader: Shader) -> Shader:
        """The shader as trials run it."""
        if shader.mode == "compile" or self.is_undefined:
            return compile_only(shader, self.is_undefined)
        return cropped(shader, self.crop) if self.crop else shader

    def judge(self, shader: Shader, target: Target, tools: Tools, options: Options = ()) -> Judge:
        """With the oracle that holds for the shader's variants."""
        oracle = Oracle(is_qualified=self.is_fuzzed and self is not GENERATED)
        if self.grade == "expectations" and shader.has_known_answers:
            oracle = dataclasses.replace(oracle, source="interpreter")
        elif self.grade in ("results", "expectations"):
            source: Literal["baseline", "script"] = "baseline" if self.grade == "results" else "script"
            oracle = dataclasses.replace(oracle, source=source, baseline=self.baseline)
        return Judge(target, tools, self.prepare(shader), oracle, self.time_limit, options)


#: A generated program is small and well defined, and brings its own expectations.
GENERATED = Qualification("expectations", compile_seconds=0.35)


def qualify(shader: Shader, target: Target) -> Qualification:
    """A doubtful answer is asked for twice. Raises `TargetError` if the target stalls or dies anyhow."""
    if not shader.subjects:
        return Qualification("set_aside", "it has no shader of its own to fuzz")
    is_sampled = shader.mode == "run" and target.runs_shaders and not shader.has_known_answers
    sample = Sample(shader) if is_sampled else None
    ways = {way.way: _qualify_way(shader, way, sample) for way in target.ways}
    best = min(ways.values(), key=lambda found: _BEST_FIRST.index(found.grade))
    is_doubtful = any(found.is_doubtful for found in ways.values())
    return dataclasses.replace(best, ways=ways, is_doubtful=is_doubtful) if len(ways) > 1 else best


def _qualify_way(shader: Shader, target: Target, sample: Sample | None) -> Qualification:
    first = _qualify_once(shader, target, sample)
    if not first.is_doubtful:
        return first
    check_scratch_space()
    target.close()
    second = _qualify_once(shader, target, sample)
    best = min(first, second, key=lambda found: (found.is_doubtful, _BEST_FIRST.index(found.grade)))
    crash = first.crash or second.crash
    return dataclasses.replace(best, crash=crash, is_doubtful=best.is_doubtful or crash is not None)


def _qualify_once(shader: Shader, target: Target, sample: Sample | None) -> Qualification:
    undefined = sample and sample.undefined
    found, result = _sized(shader, target, Qualification("crashes", is_undefined=bool(undefined)))
    shader = found.prepare(shader)
    if result.status != "ok":
        return _of_failure(shader, target, found, result)
    if undefined:
        return dataclasses.replace(found, reason=f"it is undefined, and so is only compiled: {undefined}")
    if shader.mode == "compile":
        return dataclasses.replace(found, reason=why_only_compiled(shader))
    if result.buffers and shader.has_known_answers:
        return _of_known_answers(shader, found, result.buffers)
    if not (result.buffers and sample):
        return dataclasses.replace(found, reason=result.message or "the target gives no result to compare")
    found = dataclasses.replace(
        found,
        baseline=Baseline(result.buffers),
        meets_expectations=bool(result.passed) and not result.failed,
        fails_expectations=bool(result.failed),
    )
    if spot := (Sample(shader) if found.crop else sample).wrong_spot(result.buffers):
        return _wrong_at(found, spot)
    if result.failed:
        reason = f"it fails its own expectation at {result.failed[0]}"
        return dataclasses.replace(found, reason=reason, is_doubtful=True)
    return _of_results(shader, target, found, result.buffers)


def why_only_compiled(shader: Shader) -> str:
    if shader.why_not_run:
        return f"no inputs that we made up would do: {shader.why_not_run}"
    return f"we made up its inputs: {shader.made_up}"


def _of_known_answers(shader: Shader, found: Qualification, buffers: dict[str, bytes]) -> Qualification:
    """Its expectations allow for every lawful difference, so it needs no repeats and no nudging."""
    found = dataclasses.replace(found, baseline=Baseline(buffers))
    for spot in wrong_spots(shader, buffers):
        return _wrong_at(found, spot)
    return dataclasses.replace(found, grade="expectations", meets_expectations=True)


def _wrong_at(found: Qualification, spot: Spot) -> Qualification:
    reason = f"the interpreter finds {spot} of its result wrong"
    return dataclasses.replace(found, reason=reason, wrong_at=(spot.name, spot.number), is_doubtful=True)


def _sized(shader: Shader, target: Target, plain: Qualification) -> tuple[Qualification, Result]:
    """Runs the original, from a small crop up to the largest that is fast enough."""
    is_run = shader.mode == "run" and target.runs_shaders and not plain.is_undefined
    draw = shader.runs[0].draw if shader.may_crop and is_run else None
    sides = [SMALLEST_SIDE << n for n in range(0, 14, 2) if draw and SMALLEST_SIDE << n < max(draw.size)]
    best: tuple[Qualification, Result] | None = None
    for crop in [*((side, side) for side in sides), None]:
        found = dataclasses.replace(plain, crop=crop)
        result = target.run(
            found.prepare(shader), _ORIGINAL_SECONDS if best is None else 1 + 4 * _SLOW_SECONDS
        )
        # Some drivers compile at the first draw, so the time of the smallest crop is not running time.
        if best and (result.status == "hang" or result.run_seconds - best[1].run_seconds > _SLOW_SECONDS):
            break
        times = dataclasses.replace(
            found, compile_seconds=result.compile_seconds, run_seconds=result.run_seconds
        )
        best = times, result
        if result.status != "ok":
            break
    assert best
    return best


def _of_failure(shader: Shader, target: Target, found: Qualification, result: Result) -> Qualification:
    if result.status == "unsupported":
        return Qualification("unsupported", result.message)
    if result.status in ("crash", "hang") or result.doubt:
        target.check_health()
    cause = f"{result.message} {' '.join(result.output.split())[:200]}".strip()
    grade: Grade
    if result.checker:
        grade, reason = "crashes", f"{result.checker} cannot take the target's output: {cause}"
    elif (
        shader.mode == "compile"
        and result.phase == "run"
        and any(shades_vertices(shader, run) for run in shader.runs if run.draw and run.draw.count)
    ):
        grade, reason = "set_aside", f"it fails with the vertices that we made up: {cause}"
    elif result.status == "hang":
        grade, reason = "too_slow", f"it does not finish in {_ORIGINAL_SECONDS:g} seconds"
    else:
        grade, reason = "failed", f"{result.status} on the original: {cause}"
    if grade == "too_slow":
        found = dataclasses.replace(found, compile_seconds=0, run_seconds=0)
    crash = result if (grade, result.status, result.doubt) == ("failed", "crash", "") else None
    return dataclasses.replace(found, grade=grade, reason=reason, is_doubtful=True, crash=crash)


def _of_results(
    shader: Shader, target: Target, found: Qualification, plain: dict[str, bytes]
) -> Qualification:
    repeats = [target.run(shader, found.time_limit) for _ in range(_REPEATS)]
    varied = [target.run(variant, found.time_limit) for variant in _nudged_shaders(shader, target.is_gpu)]
    if any(result.buffers != plain for result in repeats):
        reason, is_doubtful = "its result differs from run to run", True
    elif any(not result.buffers for result in varied):
        reason, is_doubtful = "the target fails on it when its floats are nudged", True
    elif baseline := baseline_from(shader, plain, [result.buffers or {} for result in varied]):
        return dataclasses.replace(found, grade="results", baseline=baseline)
    else:
        reason, is_doubtful = "its result is sensitive to lawful differences in floats", False
    holds = found.meets_expectations and all(r.status == "ok" and not r.failed for r in (*repeats, *varied))
    grade: Grade = "expectations" if holds else "crashes"
    return dataclasses.replace(found, grade=grade, reason=reason, is_doubtful=is_doubtful)


def _nudged_shaders(shader: Shader, relaxed: bool) -> list[Shader]:
    """All up, all down, and at random: two equal values have to be able to part."""
    found = []
    for is_up in (lambda: True, lambda: False, *(Rng(n).coin for n in range(_RANDOM_NUDGES))):
        changed = shader
        for name in shader.subjects:
            if spirv := nudged(shader.codes[name].spirv, is_up, relaxed):
                changed = changed.about(name).with_spirv(spirv)
        if changed is shader:
            break
        found.append(changed)
    return found
