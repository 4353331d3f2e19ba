"""Carries out a shader's commands in the interpreter."""

import dataclasses
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from fuzzcore.garbage import collected_afterwards
from fuzzcore.interpreter.addresses import address_of
from fuzzcore.interpreter.arrangements import SUBGROUP_SIZES
from fuzzcore.interpreter.choices import Budget
from fuzzcore.interpreter.dispatch import Dispatch, Memory
from fuzzcore.interpreter.entry import Entry
from fuzzcore.interpreter.lockstep import Observer
from fuzzcore.interpreter.program import Program
from fuzzcore.interpreter.storage import Codec, Storage
from fuzzcore.interpreter.values import Approx, Cause, Doubt, StoppedError, bounds, gravest
from fuzzcore.spirv.enums import ExecutionModel
from harness.model import expectations
from harness.model.shader import Copy, Expectation, ExpectRanges, ExpectSame, ExpectValues, Run, Shader, Write
from harness.reference.binding import resources_of
from harness.reference.drawing import NOT_COMPUTED, Drawing, Pixel

#: A few seconds' worth.
STEPS = 3_000_000
OWN_FAULT = "a bug in the interpreter"
_MODELS = {
    "VERTEX": ExecutionModel.Vertex,
    "FRAGMENT": ExecutionModel.Fragment,
    "COMPUTE": ExecutionModel.GLCompute,
}


@dataclass
class Interpretation:
    memory: Memory
    #: Why it did not get to the end.
    stop: Doubt | None = None
    steps: int = 0
    #: Why some lawful way through the code was not followed. That way could be undefined.
    unexplored: Doubt | None = None
    #: The share of each module's instructions that ran, in its last run.
    coverage: dict[str, float] = field(default_factory=dict)
    #: The expectations that the typical result meets, those that no lawful one can, and the rest.
    passed: int = 0
    failed: list[str] = field(default_factory=list)
    unsure: list[str] = field(default_factory=list)

    def gravest(self, names: Collection[str]) -> Doubt | None:
        """The gravest doubt about what was computed into these buffers."""
        doubts = (
            doubt for name in names for doubt in self.memory[name].doubts() if doubt is not NOT_COMPUTED
        )
        return self.stop or gravest(doubts)


@collected_afterwards
def interpret(
    shader: Shader,
    pixels: Collection[Pixel] | None = None,
    *,
    is_thorough: bool = True,
    steps: int = STEPS,
    seconds: float = 1e9,
    observer: Observer | None = None,
    most_arrangements: int | None = None,
) -> Interpretation:
    """A draw computes only `pixels`, if they are given, and then no expectation is checked.

    If it `is_thorough`, it follows every lawful way that the run may go, and not just the typical one. A
    dispatch is run with each way of forming subgroups, up to `most_arrangements`.
    """
    deadline = time.monotonic() + seconds

    def check_time() -> None:
        if time.monotonic() > deadline:
            raise StoppedError(Doubt(Cause.UNMODELLED, f"it takes more than {seconds:g} seconds"))

    found = Interpretation({name: Storage(bytearray(buffer.data)) for name, buffer in shader.buffers.items()})
    memory, budget = found.memory, Budget(steps, check_time)
    try:
        if shader.cannot_run:
            raise StoppedError(Doubt(Cause.UNMODELLED, shader.cannot_run))
        for command in shader.commands:
            if isinstance(command, Run):
                _run(shader, command, found, pixels, budget, is_thorough, observer, most_arrangements)
            elif isinstance(command, Write):
                memory[command.buffer].overwrite(command.offset, command.data * command.times)
            elif isinstance(command, Copy):
                memory[command.buffer] = memory[command.source].copy()
            elif pixels is None:
                _check(shader, command, found)
    except StoppedError as stop:
        found.stop = stop.doubt
    except RecursionError:
        found.stop = Doubt(Cause.UNMODELLED, "its calls or its types nest too deeply")
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        # A module that surprises the interpreter must not end a campaign, or be blamed for it.
        found.stop = Doubt(Cause.UNMODELLED, f"{OWN_FAULT}: {error!r}")
    found.steps = budget.used
    return found


def _run(
    shader: Shader,
    run: Run,
    found: Interpretation,
    pixels: Collection[Pixel] | None,
    budget: Budget,
    is_thorough: bool,
    observer: Observer | None,
    most_arrangements: int | None,
) -> None:
    memory = found.memory
    if run.is_only_made:
        raise StoppedError(Doubt(Cause.UNMODELLED, "it needs resources that we do not make"))
    for number, address in enumerate(run.addresses):
        memory[address.holder].store(address.offset, Codec(False, 8), address_of(number))
    entries = {}
    for stage in run.stages:
        if stage.stage not in _MODELS:
            raise StoppedError(Doubt(Cause.UNMODELLED, f"a {stage.stage.lower()} shader is not modelled"))
        program = Program(
            shader.codes[stage.code].spirv, _MODELS[stage.stage], stage.entry, stage.specialization
        )
        program.budget = budget
        entries[stage.stage] = Entry(program, observer)
    if run.draw:
        drawing = Drawing(shader, run.draw, entries, resources_of(shader, run, memory), is_thorough)
        drawing.run(memory, pixels)
        unexplored = drawing.unexplored
    else:
        size = run.stages[0].subgroup_size
        sizes = (size,) if size and isinstance(size, int) else SUBGROUP_SIZES
        unexplored = Dispatch(entries["COMPUTE"], run.groups).run(
            memory,
            run.written,
            lambda own: resources_of(shader, run, own),
            sizes,
            is_thorough,
            most_arrangements,
        )
    found.unexplored = found.unexplored or unexplored
    found.coverage |= {stage.code: entries[stage.stage].coverage for stage in run.stages}


def _check(shader: Shader, expected: Expectation, found: Interpretation) -> None:
    complaint = expectations.complaint(expected, shader.buffers, {n: s.data for n, s in found.memory.items()})
    if not complaint:
        found.passed += 1
        return
    names = [expected.buffer, *[getattr(expected, "other", "")] * isinstance(expected, ExpectSame)]
    doubt = gravest(d for name in names for d in found.memory[name].doubts(is_strict=False))
    if doubt and not (
        isinstance(expected, ExpectValues | ExpectRanges) and _is_out_of_reach(expected, found.memory)
    ):
        found.unsure.append(f"{complaint}, but that rests on {doubt}")
    else:
        found.failed.append(complaint)


def _is_out_of_reach(expected: ExpectValues | ExpectRanges, memory: Memory) -> bool:
    """Whether some wrong value stays wrong, however it may vary. Doubts elsewhere do not count."""
    storage = memory[expected.buffer]
    size = 4 if isinstance(expected, ExpectRanges) else expected.element.fields[0].bits // 8
    for offset in expectations.wrong_offsets(expected, storage.data):
        marks = [mark for mark in storage.marks(offset, offset + size) if mark.doubt]
        if not marks:
            return True
        start, codec, value = marks[0]
        if value.__class__ is Approx and (start, codec.size) == (offset, size):
            if _misses(expected, offset, codec, *bounds(value)):
                return True
    return False


def _misses(
    expected: ExpectValues | ExpectRanges, offset: int, codec: Codec, low: float, high: float
) -> bool:
    """Whether no float in that range meets the expectation at that offset."""
    if isinstance(expected, ExpectRanges):
        least, most = (codec.decode(end[offset : offset + 4]) for end in (expected.low, expected.high))
        return expected.is_float and (high < least or most < low)
    if len(expected.values) > 1 or expected.element.fields[0].kind != "SFLOAT" or expected.comparator != "EQ":
        return False
    nearest = codec.encode(min(high, max(low, expected.values[0])))
    return any(True for _ in expectations.wrong_offsets(dataclasses.replace(expected, offset=0), nearest))
