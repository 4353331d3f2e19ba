"""Reduces the whole module of a proven wrong result to a test that checks itself.

A cut may change what the module computes. It stands if the interpreter finds the module well defined at every
pixel that is drawn, and the target's result unlawful at one.
"""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterator

from fuzzcore.interpreter.values import Cause
from fuzzcore.reduction.cuts import ALL_CUTTERS
from fuzzcore.reduction.probes import probed
from fuzzcore.reduction.reducer import instruction_count, reduce_module
from fuzzcore.reduction.simplifications import COARSE_CUTTERS, FINE_CUTTERS, TIDIERS
from harness.model.shader import Expectation, Run, Shader
from harness.reference.arbiter import Ruling
from harness.reference.interpretation import STEPS, interpret
from harness.reference.lawful import Lawful, Spot
from harness.system.config import Tools
from harness.system.validator import validate
from harness.targets.base import Target
from harness.targets.program import ProgramTarget
from harness.targets.registry import Targets
from harness.triage.case import Case, Reproducer
from harness.triage.shrinking import BudgetSpentError, stopping_after

#: The squares around the wrong pixel that are tried. A bug may need the pixels that share its lanes.
_SIDES = (2, 4, 8, 16)
_PROBES = 6
#: A channel that is this far off stays so, since a smaller difference would be taken for rounding.
_PLAIN_TO_SEE = 8
_OPINION_SECONDS = 10


class _Proof:
    def __init__(self, case: Case, ruling: Ruling, target: Target, tools: Tools) -> None:
        self._case, self._ruling, self._target, self._tools = case, ruling, target, tools
        self._steps, self._seconds = 4 * STEPS, case.qualification.time_limit
        self._gap = 1

    def reduced(self, seconds: float) -> Shader | None:
        """With the expectation that the target fails. None if no small draw shows the fault."""
        case, check_budget = self._case, stopping_after(seconds)
        spirv = case.shader.code.spirv if self._ruling.on_original else case.variant
        tests = (self._test(shader.with_spirv(spirv), spots) for shader, spots in self._scenes())
        best = next(filter(None, tests), None)
        if best is None:
            return None
        smallest, spots = best
        bare = dataclasses.replace(smallest, commands=smallest.commands[:-1])

        def is_interesting(module: bytes) -> bool:
            nonlocal smallest
            check_budget()
            if found := self._test(bare.with_spirv(module), spots):
                smallest = min(found[0], smallest, key=lambda shader: instruction_count(shader.code.spirv))
            return found is not None

        with contextlib.suppress(BudgetSpentError):
            _reduce(spirv, is_interesting, lambda: smallest.code.spirv)
        return smallest

    def _scenes(self) -> Iterator[tuple[Shader, list[Spot]]]:
        shader, name = self._case.shader, self._ruling.buffer
        commands = tuple(c for c in shader.commands if not isinstance(c, Expectation))
        buffer, draws = shader.buffers[name], [run for run in shader.runs if run.draw]
        pixel = Spot(name, buffer, self._ruling.element).pixel
        if not draws:
            count = -(-len(buffer.data) // buffer.element.stride)
            yield (
                dataclasses.replace(shader, commands=commands),
                [Spot(name, buffer, n) for n in range(count)],
            )
            return
        for side in _SIDES if pixel and buffer.extent else ():
            assert pixel and buffer.extent
            (left, right), (top, bottom) = (
                (n // side * side, min(limit, n // side * side + side))
                for n, limit in zip(pixel, buffer.extent, strict=False)
            )
            viewport = (float(left), float(top), float(right - left), float(bottom - top), 0.0, 1.0)
            narrowed = tuple(
                dataclasses.replace(c, draw=dataclasses.replace(c.draw, viewport=viewport))
                if isinstance(c, Run) and c.draw
                else c
                for c in commands
            )
            places = itertools.product(range(top, bottom), range(left, right))
            spots = [Spot(name, buffer, y * buffer.extent[0] + x) for y, x in places]
            yield dataclasses.replace(shader, commands=narrowed), spots

    def _test(self, shader: Shader, spots: list[Spot]) -> tuple[Shader, list[Spot]] | None:
        validity = validate(self._tools, shader.code.spirv)
        if validity.error or validity.unchecked:
            return None
        found = interpret(shader, steps=self._steps)
        doubt = found.gravest(shader.results)
        if doubt and doubt.cause >= Cause.UNMODELLED:
            return None
        result = self._target.run(shader, self._seconds, self._case.options)
        if not result.buffers:
            return None
        name = spots[0].name
        storage, actual = found.memory[name], result.buffers[name]
        for spot in spots:
            gap = max(abs(storage.data[n] - actual[n]) for n in spot.span)
            if gap < self._gap:
                continue
            lawful = Lawful(storage, spot)
            if not (lawful.doubt or lawful.admits(actual)) and self._is_the_targets(shader, spot, lawful):
                # A cut may well make a loop endless, and that must cost little.
                self._steps = min(self._steps, 4 * found.steps + 20_000)
                self._seconds = min(self._seconds, 0.5 + 4 * result.seconds)
                self._gap = max(self._gap, min(gap, _PLAIN_TO_SEE)) if spot.pixel else 1
                expected = lawful.expectation(actual)
                return dataclasses.replace(shader, commands=(*shader.commands, expected)), spots
        return None

    def _is_the_targets(self, shader: Shader, spot: Spot, lawful: Lawful) -> bool:
        """The driver that runs a tool's output has bugs too."""
        if not isinstance(self._target, ProgramTarget):
            return True
        case = self._case
        made = self._target.translate(shader.code.spirv, case.qualification.time_limit, case.options).spirv
        found = interpret(shader.with_spirv(made), steps=self._steps) if made else None
        if found is None or found.stop:
            return bool(found and found.stop and found.stop.cause == Cause.UNDEFINED)
        theirs = Lawful(found.memory[spot.name], spot)
        return theirs.doubt.cause == Cause.UNDEFINED if theirs.doubt else not theirs.meets(lawful)


def _reduce(spirv: bytes, is_interesting: Callable[[bytes], bool], smallest: Callable[[], bytes]) -> None:
    spirv = next(filter(is_interesting, itertools.islice(probed(spirv), _PROBES)), spirv)
    # A bug may need code that nothing uses, and then tidying fails every cut.
    for cutters, tidiers in ((COARSE_CUTTERS, TIDIERS), (FINE_CUTTERS, TIDIERS), (ALL_CUTTERS, ())):
        spirv = reduce_module(spirv, is_interesting, cutters, tidiers)
    # Now that runs are quick: a value further in may be wrong too, and need less code.
    for module in filter(is_interesting, probed(spirv)):
        reduce_module(module, is_interesting, COARSE_CUTTERS, TIDIERS)
    reduce_module(smallest(), is_interesting, FINE_CUTTERS, TIDIERS)


def with_proof(found: Reproducer, targets: Targets, seconds: float) -> Reproducer:
    """A test that another driver fails too is not kept: the interpreter may be the one that is wrong."""
    target = targets[found.case.target]
    if not (found.ruling and found.ruling.fault == "driver" and found.status == "confirmed"):
        return found
    test = _Proof(found.case, found.ruling, target, targets.tools).reduced(seconds)
    if test is None or any(
        other.run(test, _OPINION_SECONDS).failed for other in targets.second_opinions(target)
    ):
        return found
    made = None
    if isinstance(target, ProgramTarget):
        made = target.translate(
            test.code.spirv, found.case.qualification.time_limit, found.case.options
        ).spirv
    return dataclasses.replace(found, test=test, reduced=test.code.spirv, reduced_translated=made)
