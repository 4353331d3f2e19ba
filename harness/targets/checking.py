"""Runs a tool's output, and finds out whose fault it is when that fails."""

import dataclasses
import functools
import math
from collections.abc import Sequence

from fuzzcore.interpreter.values import Cause, Doubt
from fuzzcore.spirv.enums import Capability
from harness.model.declarations import declarations
from harness.model.result import Result
from harness.model.shader import Shader
from harness.reference.drawing import Pixel
from harness.reference.interpretation import Interpretation, interpret
from harness.targets.base import Target
from harness.targets.reference import ReferenceTarget

#: Nearly every shader with known answers ends within this many steps, and these for its rows of results.
_FIRST_STEPS, _STEPS_FOR_A_BYTE = 200_000, 10
#: An output never ends if it takes `_FIRST_STEPS` more than this many times its input's steps.
_MOST_SLOWDOWN = 100
#: Of a larger draw, the interpreter computes only `_SAMPLED_PIXELS` pixels.
_WHOLE_DRAW = 64
_SAMPLED_PIXELS = 4


class OutputCheck:
    """`given` has the tool's input, and `output` what it made of that. The first driver is the checker."""

    def __init__(self, given: Shader, output: Shader, drivers: Sequence[Target], seconds: float) -> None:
        self._given, self._output, self._seconds = given, output, seconds
        self._checker, *self._others = drivers

    def result(self) -> Result:
        """It has `checker` set, unless it is the tool's own failure.

        Drivers have bugs too, and SwiftShader even holds a copy of `spirv-opt`. So the interpreter runs a
        shader with known answers, which is small.
        """
        is_small = self._output.has_known_answers
        if is_small:
            steps = _FIRST_STEPS + _STEPS_FOR_A_BYTE * sum(
                len(self._output.buffers[n].data)
                for n in self._output.results
                if self._output.buffers[n].row_bytes
            )
            run = functools.partial(
                interpret, self._output, is_thorough=False, steps=steps, seconds=self._seconds
            )
            # One size of subgroup is enough to pass, as on a driver. To fail, it takes every size.
            found = run(most_arrangements=1)
            if (
                found.failed
                and Capability.GroupNonUniform in declarations(self._output.code.spirv).capabilities
            ):
                found = run()
            if answer := self._answer(found) or self._interpreted_answer():
                is_suspect = not answer.failed and _undefined_behaviour(found)
                return (self._if_undefined() if is_suspect else None) or answer
            if endless := self._if_endless():
                return endless
        result = self._on_a_driver()
        undefined = self._if_undefined() if is_small and result.status == "ok" else None
        # A wrong value says nothing of the output if its driver gets the input wrong too.
        if undefined and not (result.failed and self._passes_the_input(result.checker)):
            return undefined
        return result

    def _on_a_driver(self) -> Result:
        result = dataclasses.replace(
            self._checker.run(self._output, self._seconds), checker=self._checker.name
        )
        if result.status != "ok":
            return self._without_the_checker(result)
        return self._with_second_opinions(result) if result.failed else result

    def _passes_the_input(self, name: str) -> bool:
        drivers = (driver for driver in (self._checker, *self._others) if driver.name == name)
        return any(not driver.opinion(self._given, self._seconds).failed for driver in drivers)

    def _with_second_opinions(self, result: Result) -> Result:
        for other in self._others:
            second = other.opinion(self._output, self._seconds)
            if second.status == "ok" and not second.failed:
                # Two drivers may round differently, so its buffers cannot stand in for the checker's.
                return dataclasses.replace(second, buffers=None, checker=other.name)
        return result

    def _without_the_checker(self, result: Result) -> Result:
        """The interpreter is asked about a failure first, since lavapipe cuts an endless loop short."""
        if result.status != "unsupported" and (fault := self._if_endless() or self._if_undefined()):
            return fault
        tried = [(self._checker, result)]
        for other in (*self._others, ReferenceTarget("the interpreter")):
            second = other.opinion(self._output, self._seconds)
            if second.status == "ok":
                is_like_input = second.buffers == other.opinion(self._given, self._seconds).buffers
                return dataclasses.replace(second, checker=other.name, is_like_input=is_like_input)
            tried.append((other, second))
        return self._if_it_breaks_drivers(tried[:-1]) or result

    def _if_it_breaks_drivers(self, tried: Sequence[tuple[Target, Result]]) -> Result | None:
        """For an output that nothing could run. One driver's crash says little, unlike a shader's hang."""
        if self._is_input_undefined:
            return None
        broken = {
            driver.name: result
            for driver, result in tried
            if result.status != "unsupported"
            and not result.doubt
            and driver.opinion(self._given, self._seconds).status == "ok"
        }
        if len(broken) < 2 and not any((r.status, r.phase) == ("hang", "run") for r in broken.values()):
            return None
        fault = _fault(
            "its output fails on every driver that runs its input",
            "\n".join(f"{name}: {result.status}: {result.message}" for name, result in broken.items()),
        )
        return dataclasses.replace(
            fault, doubt="the drivers may be at fault, and the interpreter cannot tell"
        )

    def _if_endless(self) -> Result | None:
        if not (self._made and self._made.stop and self._made.steps > self._most_steps):
            return None
        detail = (
            f"Its input ends after {self._input.steps} steps. Its output was stopped at {self._most_steps}."
        )
        return _fault("its output never ends", detail)

    def _if_undefined(self) -> Result | None:
        doubt = self._made and _undefined_behaviour(self._made)
        return _fault("its output is undefined", str(doubt)) if doubt else None

    def _interpreted_answer(self) -> Result | None:
        return self._answer(self._made) if self._made and self._pixels is None else None

    def _answer(self, found: Interpretation) -> Result | None:
        if found.stop or found.unsure:
            return None
        buffers = {name: bytes(found.memory[name].data) for name in self._output.results}
        return Result(
            phase="run", buffers=buffers, passed=found.passed, failed=found.failed, checker="the interpreter"
        )

    @functools.cached_property
    def _pixels(self) -> list[Pixel] | None:
        """Spread along the diagonal. None stands for all."""
        size = max((run.draw.size for run in self._given.runs if run.draw), key=math.prod, default=(1, 1))
        if self._given.has_known_answers or math.prod(size) <= _WHOLE_DRAW:
            return None
        shares = ((n + 0.5) / _SAMPLED_PIXELS for n in range(_SAMPLED_PIXELS))
        return [(int(share * size[0]), int(share * size[1])) for share in shares]

    @functools.cached_property
    def _input(self) -> Interpretation:
        return interpret(self._given, self._pixels, seconds=self._seconds)

    @property
    def _is_input_undefined(self) -> bool:
        doubt = _undefined_behaviour(self._input) or self._input.gravest(self._given.results)
        return doubt is not None and doubt.cause == Cause.UNDEFINED

    @property
    def _most_steps(self) -> int:
        return _MOST_SLOWDOWN * self._input.steps + _FIRST_STEPS

    @functools.cached_property
    def _made(self) -> Interpretation | None:
        """The output's run. None unless the input surely ends and is defined, as a reduced one may not be."""
        if self._input.stop or self._input.unexplored or self._is_input_undefined:
            return None
        steps, seconds = self._most_steps, self._seconds
        return interpret(self._output, self._pixels, is_thorough=False, steps=steps, seconds=seconds)


def _undefined_behaviour(found: Interpretation) -> Doubt | None:
    """Such as an access out of bounds. An undefined value that is only passed on is none."""
    return next((d for d in (found.stop, found.unexplored) if d and d.cause == Cause.UNDEFINED), None)


def _fault(message: str, detail: str) -> Result:
    return Result("invalid_output", message, output=detail, phase="run")
