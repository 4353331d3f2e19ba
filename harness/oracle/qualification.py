"""Finds out, before any fuzzing, what a shader's results are worth on one build of a target."""

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from fuzzcore.interpreter.values import Cause, Doubt
from fuzzcore.rng import Rng
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import Capability, Op
from fuzzcore.spirv.grammar import implied_capabilities
from harness.model.result import Result
from harness.model.shader import Run, Shader
from harness.oracle.comparison import Reference, reference_from
from harness.oracle.nudging import nudged
from harness.reference.interpretation import interpret
from harness.targets.base import Target

#: "results": every byte is compared. "expectations": only the script's own checks count. "crashes": no
#: result counts. "failed": the target fails on the original, which is a finding. The rest are not fuzzed.
Verdict = Literal["results", "expectations", "crashes", "failed", "too_slow", "unsupported", "set_aside"]

#: An original that runs for longer is cropped if it can be. One that reaches the limit is not fuzzed.
_SLOW_SECONDS = 0.5
_ORIGINAL_SECONDS = 10.0
_SMALLEST_SIDE = 16
_REPEATS = 2
_RANDOM_NUDGES = 2
_PIXELS_INTERPRETED = 8
_STEPS_INTERPRETED = 400_000


@dataclass(frozen=True)
class Qualification:
    verdict: Verdict
    reason: str = ""
    #: The part of the framebuffer that is drawn, if not all.
    crop: tuple[int, int] | None = None
    compile_seconds: float = 0.0
    run_seconds: float = 0.0
    reference: Reference | None = None
    #: Both are False for a shader with no expectations.
    meets_expectations: bool = False
    fails_expectations: bool = False

    @property
    def is_fuzzed(self) -> bool:
        return self.verdict in ("results", "expectations", "crashes")

    @property
    def is_lasting(self) -> bool:
        """False where a busy machine or bad luck may be the cause, so that it is worth asking again."""
        return self.verdict not in ("too_slow", "failed")

    @property
    def time_limit(self) -> float:
        """Wide, since a variant does more work than its original and the machine may be busy."""
        return min(120.0, 3 + 20 * (self.compile_seconds + self.run_seconds))

    def prepare(self, shader: Shader) -> Shader:
        """The shader as trials run it."""
        if shader.mode == "compile":
            return compile_only(shader)
        return cropped(shader, self.crop) if self.crop else shader


def qualify(shader: Shader, target: Target) -> Qualification:
    if not shader.subjects:
        return Qualification("set_aside", "it has no shader of its own to fuzz")
    found, result = _sized(shader, target)
    shader = found.prepare(shader)
    if result.status != "ok":
        return _of_failure(shader, target, found, result)
    found = dataclasses.replace(found, meets_expectations=bool(result.passed) and not result.failed)
    if shader.mode == "compile":
        return dataclasses.replace(found, reason=f"we made up its inputs: {shader.made_up}")
    if not result.buffers:
        return dataclasses.replace(found, reason="the target gives no result to compare")
    found = dataclasses.replace(found, reference=Reference(result.buffers))
    if result.failed:
        reason = f"it fails its own expectation at {result.failed[0]}"
        return dataclasses.replace(found, reason=reason, fails_expectations=True)
    return _of_results(shader, target, found, result.buffers)


def _sized(shader: Shader, target: Target) -> tuple[Qualification, Result]:
    """Runs the original, from a small crop up to the largest that is fast enough."""
    draw = shader.runs[0].draw if shader.may_crop and shader.mode == "run" and target.runs_shaders else None
    sides = [_SMALLEST_SIDE << n for n in range(0, 14, 2) if draw and _SMALLEST_SIDE << n < max(draw.size)]
    best: tuple[Qualification, Result] | None = None
    for crop in [*((side, side) for side in sides), None]:
        found = Qualification("crashes", crop=crop)
        result = target.run(
            found.prepare(shader), _ORIGINAL_SECONDS if best is None else 1 + 4 * _SLOW_SECONDS
        )
        # Some drivers compile at the first draw, so the time of the smallest crop is not running time.
        if best and (result.status == "hang" or result.run_seconds - best[1].run_seconds > _SLOW_SECONDS):
            break
        best = (
            dataclasses.replace(
                found, compile_seconds=result.compile_seconds, run_seconds=result.run_seconds
            ),
            result,
        )
        if result.status != "ok":
            break
    assert best
    return best


def _of_failure(shader: Shader, target: Target, found: Qualification, result: Result) -> Qualification:
    cause = f"{result.message} {' '.join(result.output.split())[:200]}".strip()
    if result.status == "unsupported":
        return Qualification("unsupported", result.message)
    if result.checker:
        return dataclasses.replace(found, reason=f"{result.checker} cannot run the target's output: {cause}")
    if result.status == "error" and target.kind != "vulkan":
        return Qualification("unsupported", f"the target refuses the original: {cause}")
    if (
        shader.inputs == "made_up"
        and result.phase == "run"
        and any(run.draw and not run.draw.colors for run in shader.runs)
    ):
        return Qualification("set_aside", f"it fails with the vertices that we made up: {cause}")
    if result.status == "hang":
        return Qualification("too_slow", f"it does not finish in {_ORIGINAL_SECONDS:g} seconds", found.crop)
    return Qualification("failed", f"{result.status} on the original: {cause}", found.crop)


def _of_results(
    shader: Shader, target: Target, found: Qualification, plain: dict[str, bytes]
) -> Qualification:
    if undefined := _undefined(shader):
        verdict: Verdict = "expectations" if found.meets_expectations else "crashes"
        return dataclasses.replace(found, verdict=verdict, reason=f"its result is undefined: {undefined}")
    repeats = [target.run(shader, found.time_limit) for _ in range(_REPEATS)]
    varied = [target.run(variant, found.time_limit) for variant in _nudged_shaders(shader, target.is_gpu)]
    reference = None
    if any(result.buffers != plain for result in repeats):
        reason = "its result differs from run to run"
    elif any(not result.buffers for result in varied):
        reason = "the target fails on it when its floats are nudged"
    else:
        reference = reference_from(shader, plain, [result.buffers or {} for result in varied])
        reason = "its result is sensitive to lawful differences in floats"
    if reference:
        return dataclasses.replace(found, verdict="results", reference=reference)
    holds = found.meets_expectations and all(r.status == "ok" and not r.failed for r in (*repeats, *varied))
    return dataclasses.replace(found, verdict="expectations" if holds else "crashes", reason=reason)


def _undefined(shader: Shader) -> Doubt | None:
    """What the interpreter meets in a short time, at a few pixels. Triage looks at the ones that matter."""
    rng, sizes = Rng(0), [run.draw.size for run in shader.runs if run.draw]
    pixels = [(rng.below(width), rng.below(height)) for width, height in sizes[-1:] * _PIXELS_INTERPRETED]
    for some in [[pixel] for pixel in pixels] or [None]:  # type: ignore[list-item]
        found = interpret(shader, some, is_thorough=False, steps=_STEPS_INTERPRETED // (len(pixels) or 1))
        doubt = found.gravest(shader.results)
        if doubt and doubt.cause == Cause.UNDEFINED:
            return doubt
    return None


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


def depends_on_device(shader: Shader) -> bool:
    """Whether two correct drivers may give different results, because their subgroups differ in size."""
    uses = {Capability.GroupNonUniform, Capability.SubgroupBallotKHR, Capability.SubgroupVoteKHR}
    return not uses.isdisjoint(_capabilities(shader))


def _capabilities(shader: Shader) -> Collection[int]:
    modules = [read_module(code.spirv) for code in shader.codes.values()]
    return implied_capabilities(i.operands[0] for module in modules for i in module.declared(Op.Capability))


def cropped(shader: Shader, size: tuple[int, int]) -> Shader:
    """Only the top left of the framebuffer is drawn. For a shader that `may_crop`."""
    (run,) = shader.runs
    assert run.draw
    width, height = min(size[0], run.draw.size[0]), min(size[1], run.draw.size[1])
    buffers = dict(shader.buffers)
    for name in run.draw.colors.values():
        blank = buffers[name].data[: width * height * buffers[name].element.stride]
        buffers[name] = dataclasses.replace(buffers[name], data=blank, extent=(width, height, 1))
    draw = dataclasses.replace(run.draw, size=(width, height))
    return dataclasses.replace(shader, buffers=buffers, commands=(dataclasses.replace(run, draw=draw),))


def compile_only(shader: Shader) -> Shader:
    """With made-up inputs a shader may do anything, so it gets no pixel and no workgroup to do it in.

    The draw or dispatch is still made, because that is when some drivers compile.
    """
    shader = dataclasses.replace(shader, mode="compile")
    if not shader.runs:
        return shader
    if shader.may_crop:
        shader = cropped(shader, (_SMALLEST_SIDE, _SMALLEST_SIDE))
    runs = (
        _without_work(run, Capability.PhysicalStorageBufferAddresses in _capabilities(shader))
        for run in shader.runs
    )
    return dataclasses.replace(shader, commands=tuple(runs))


def _without_work(run: Run, has_addresses: bool) -> Run:
    if run.draw is None:
        return dataclasses.replace(run, groups=(0, 1, 1))
    outside = (run.draw.size[0] + 8.0, run.draw.size[1] + 8.0, 1.0, 1.0, 0.0, 1.0)
    count = 0 if has_addresses and not run.draw.colors else run.draw.count
    return dataclasses.replace(run, draw=dataclasses.replace(run.draw, viewport=outside, count=count))
