"""Tries made-up inputs until the interpreter finds some good: safe, quick, exact, and reaching much code."""

import dataclasses
from typing import NamedTuple

from fuzzcore.garbage import collected_afterwards
from fuzzcore.interpreter.values import Cause, Doubt
from harness.model.shader import Shader
from harness.readers.pipelines.building import INTERPRETED, build_shader
from harness.readers.pipelines.guesses import Guess, hints_in
from harness.readers.pipelines.parts import Parts
from harness.readers.pipelines.pinning import pinned
from harness.reference.expecting import narrow_expectations
from harness.reference.interpretation import interpret

_ATTEMPTS = 6
#: Instructions for one attempt, and for all of a pipeline's. No clock has a say, so the result repeats.
_STEPS, _ALL_STEPS = 60_000, 120_000
#: It stops once this share of the code has run, and this share of the result is narrow.
_GOOD_COVERAGE, _GOOD_SHARE = 0.85, 0.5
_LEAST_SHARE = 1 / 8
_MOST_SPOTS = 64
_TOO_WIDE = Doubt(Cause.VARIES, "its results may lawfully vary too widely, or are all zero")


class _Attempt(NamedTuple):
    shader: Shader
    #: Why it will not do.
    doubt: Doubt | None
    steps: int = 0
    coverage: float = 0
    #: Of the pixels or elements that are written, those whose range is narrow.
    share: float = 0


@collected_afterwards
def runnable_shader(*choices: Parts) -> Shader:
    """From the first of these ways to build it that can be shown safe. Else the first way, only compiled."""
    plain = build_shader(choices[0])
    if plain.cannot_run and choices[1:]:
        return runnable_shader(*choices[1:])
    if plain.mode == "run":
        return plain
    reason = _hindrance(choices[0], plain)
    for parts in choices if not reason else ():
        best = _best_attempt(parts)
        if not best.doubt:
            return best.shader
        reason = str(best.doubt)
    return dataclasses.replace(plain, why_not_run=reason)


def _hindrance(parts: Parts, plain: Shader) -> str:
    (run,) = plain.runs
    if others := parts.by_stage.keys() - INTERPRETED:
        return f"the interpreter runs no {min(others).lower().replace('_', ' ')} shader"
    if run.is_only_made:
        return "the runner makes no subpass input and no acceleration structure"
    if "FRAGMENT" in parts.by_stage and run.draw and not run.draw.colors:
        return "it writes no colour"
    return ""


def _best_attempt(parts: Parts) -> _Attempt:
    """If none will do, the first says why."""
    named = {name: pinned(part) if part.stage == "VERTEX" else part for name, part in parts.named.items()}
    parts = dataclasses.replace(parts, named=named)
    hints = [hint for part in named.values() for hint in hints_in(part.module.index)]
    tried, side, channels = list[_Attempt](), 4, 4
    while len(tried) < _ATTEMPTS and sum(attempt.steps for attempt in tried) < _ALL_STEPS:
        last = _attempt(build_shader(parts, Guess(len(tried), hints, side, channels)))
        tried.append(last)
        if last.doubt is None:
            if last.coverage >= _GOOD_COVERAGE and last.share >= _GOOD_SHARE:
                break
        elif last.steps > _STEPS or (
            "FRAGMENT" not in parts.by_stage and last.doubt.cause == Cause.UNDEFINED
        ):
            side = 2  # Fewer pixels, or just the three vertices that a table in the shader has.
        elif last.doubt.cause == Cause.UNDEFINED and "not written" in last.doubt.text:
            channels = 3
        elif last.doubt.cause == Cause.UNMODELLED:
            break
    return max(tried, key=lambda a: (not a.doubt, a.coverage + min(a.share, _GOOD_SHARE) / 2))


def _attempt(shader: Shader) -> _Attempt:
    found = interpret(shader, steps=_STEPS)
    doubt = found.gravest(shader.results)
    if found.stop or found.unexplored or (doubt and doubt.cause >= Cause.UNMODELLED):
        return _Attempt(shader, found.stop or found.unexplored or doubt, found.steps)
    spots = [
        expected
        for name in shader.results
        for expected in narrow_expectations(name, shader.buffers[name], found.memory[name])
    ]
    narrow = [expected for expected in spots if expected]
    share = len(narrow) / max(1, len(spots))
    if share < _LEAST_SHARE or not any(one.values[0] for expected in narrow for one in expected):
        return _Attempt(shader, doubt or _TOO_WIDE, found.steps)
    kept = narrow[:: -(-len(narrow) // _MOST_SPOTS)]
    commands = (*shader.commands, *(one for expected in kept for one in expected))
    shader = dataclasses.replace(shader, commands=commands, inputs="made_up", mode="run")
    return _Attempt(shader, None, found.steps, found.coverage[shader.subject], share)
