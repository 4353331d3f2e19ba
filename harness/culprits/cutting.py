"""Cuts down the whole module of a wrong result, for a fault that needs its surroundings.

A cut may change what the module computes. It stands if the interpreter finds the module well defined wherever
it runs, and the target's result unlawful at some spot.
"""

import contextlib
import dataclasses
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from fuzzcore.expressions.freedoms import is_dependable
from fuzzcore.expressions.tree import Bits, DataType
from fuzzcore.interpreter.values import Cause
from fuzzcore.reduction import cuts
from fuzzcore.reduction.cuts import Cutter
from fuzzcore.reduction.known_values import shrink_workgroups, use_values
from fuzzcore.reduction.probes import probed
from fuzzcore.reduction.reducer import reduce_module, size_of, tidied
from fuzzcore.reduction.repair import Repair
from fuzzcore.reduction.simplifications import COARSE_CUTTERS, FINE_CUTTERS, TIDIERS
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from harness.culprits.attribution import attribute
from harness.culprits.examiner import Examiner, Outcome, TimeSpentError
from harness.culprits.graph import Node, ancestors, is_data
from harness.culprits.scenes import without_unused
from harness.culprits.tracing import Trace
from harness.culprits.windows import windows
from harness.model.elements import NORMALISED
from harness.model.shader import Shader
from harness.reference.lawful import Spot
from harness.system.validator import validate

_PROBES = 6
#: A channel that is this far off stays so, since a smaller difference would be taken for rounding.
_PLAIN_TO_SEE = 8
#: A bug may need code that nothing uses, and then tidying fails every cut.
_UNTIDY_CUTTERS = (
    *(cutter for cutter in cuts.ALL_CUTTERS if cutter is not cuts.drop_trimmings),
    cuts.drop_harmless_trimmings,
)


class Witness(NamedTuple):
    """A valid, well-defined shader, and a spot at which the target gets it wrong."""

    shader: Shader
    spot: Spot
    outcome: Outcome

    @property
    def test(self) -> Shader:
        expected = self.outcome.lawful(self.spot).expectation(bytes(self.outcome.actual[self.spot.name]))
        return dataclasses.replace(self.shader, commands=(*self.shader.commands, expected))

    @property
    def values(self) -> tuple[str, str]:
        """The right one and the wrong one."""
        return str(self.outcome.lawful(self.spot)), self.spot.shown(self.outcome.actual[self.spot.name])


def witness(examiner: Examiner, shader: Shader, spots: Sequence[Spot], least_gap: int = 1) -> Witness | None:
    """The cheapest check comes first. A driver is never given an invalid module, which could crash it."""
    expected = examiner.interpret(shader)
    doubt = expected.gravest(shader.results)
    if expected.stop or (doubt and doubt.cause >= Cause.UNMODELLED):
        return None
    if not (examiner.is_tool or validate(examiner.tools, shader.code.spirv).is_valid):
        return None
    outcome = examiner.examine(shader, expected)
    spot = next(outcome.wrong(spots, least_gap), None) if outcome else None
    if outcome is None or spot is None:
        return None
    if examiner.is_tool and not validate(examiner.tools, shader.code.spirv).is_valid:
        return None
    return Witness(shader, spot, outcome)


def _reads_floats(node: Node) -> bool:
    return node.is_computed and any(node.index.types[s.instruction.type_id].has_floats for s in node.sources)


class Cutting:
    """`best` is the smallest so far, at any time."""

    def __init__(self, examiner: Examiner, first: Witness, spots: list[Spot], may_slip: bool) -> None:
        """Unless it `may_slip`, no cut stands that trades the fault for one that stands alone."""
        self._examiner, self._everywhere, self._may_slip = examiner, spots, may_slip
        self.best = self._last = first
        self._subject, self._name = first.shader.subject, first.shader.subject
        #: Other spots may be wrong for other reasons, so they count only once their stores are gone.
        self._spots = spots if first.spot.pixel else [first.spot]
        self._gap = 1
        self._was_dependable = self._is_dependable(first)
        self._accept(first)

    def run(self) -> Witness:
        with contextlib.suppress(TimeSpentError):
            self._keep_only_the_slice()
            others = [name for name in self.best.shader.subjects if name != self._subject]
            # What a later stage reads keeps an earlier one from being cut.
            for name in (self._subject, *others, self._subject) if others else (self._subject,):
                self._name, self._last = name, self.best
                self._reduce()
        trimmed = without_unused(self.best.shader, self.best.spot.name)
        return witness(self._examiner, trimmed, [self.best.spot]) or self.best

    @property
    def _spirv(self) -> bytes:
        return self._last.shader.codes[self._name].spirv

    def _reduce(self) -> None:
        def cut(cutters: Sequence[Cutter], tidiers: Sequence[Cutter] = TIDIERS) -> None:
            reduce_module(self._spirv, self._is_interesting, cutters, tidiers)

        any(map(self._is_interesting, itertools.islice(probed(self._spirv), _PROBES)))
        cut((shrink_workgroups, *COARSE_CUTTERS))
        self._spots = [self._last.spot, *self._everywhere]
        cut((shrink_workgroups, use_values(self._values())))
        cut((*FINE_CUTTERS, shrink_workgroups))
        cut(_UNTIDY_CUTTERS, ())
        # Now that runs are quick: a value further in may be wrong too, and need less code.
        for _ in filter(self._is_interesting, probed(self._spirv)):
            cut(COARSE_CUTTERS)
        self._last = self.best
        cut((use_values(self._values()), *FINE_CUTTERS))

    def _slice(self) -> list[Node]:
        """What led to the wrong spot, in the module that is being cut."""
        shader, spot = self._last.shader, self._last.spot
        stores = Trace(shader, [spot], self._examiner.steps).stores_to(spot)
        is_ours = stores and write_module(stores[0].index.module) == self._spirv
        return ancestors(stores, with_branches=True) if is_ours else []

    def _values(self) -> dict[Id, Bits]:
        return {
            node.instruction.result: DataType.of(node.index.type_of(node.instruction.result)).bits_of(
                node.value
            )
            for node in self._slice()[::-1]
            if node.instruction.result and is_data(node.index, node.instruction.type_id)
        }

    def _keep_only_the_slice(self) -> None:
        """One cut that most often does what would take dozens."""
        if nodes := self._slice():
            index, kept = nodes[0].index, {node.instruction for node in nodes}
            stores = index.instructions(Op.Store, Op.CopyMemory, Op.ImageWrite)
            repair = Repair(index.module)
            repair.remove([store for store in stores if store not in kept])
            self._is_interesting(tidied(repair, TIDIERS))

    def _is_interesting(self, spirv: bytes) -> bool:
        self._examiner.check_time()
        changed = self._last.shader.about(self._name).with_spirv(spirv)
        if self._name != self._subject and not validate(self._examiner.tools, spirv).is_valid:
            return False
        found = witness(self._examiner, changed.about(self._subject), self._spots, self._gap)
        if found is None or self._has_slipped(found):
            return False
        self._accept(found)
        return True

    def _has_slipped(self, found: Witness) -> bool:
        """A cut that keeps both the right value and the wrong one has kept the bug."""
        if found.values == self._last.values:
            return False
        if self._was_dependable and not self._is_dependable(found):
            return True
        return not self._may_slip and any(
            each.faults for each in attribute(found.shader, [found.spot], self._examiner)
        )

    def _is_dependable(self, found: Witness) -> bool:
        """Whether no lawful reordering of floats could explain the wrong value."""
        stores = Trace(found.shader, [found.spot], self._examiner.steps).stores_to(found.spot)
        last_runs = {node.instruction: node for node in ancestors(stores)[::-1] if _reads_floats(node)}
        return all(is_dependable(window) for node in last_runs.values() for window in windows(node))

    def _accept(self, found: Witness) -> None:
        examiner, outcome, self._last = self._examiner, found.outcome, found
        if size_of(self._spirv) <= size_of(self.best.shader.codes[self._name].spirv):
            self.best = found
        # A cut may well make a loop endless, and that must cost little.
        examiner.steps = min(examiner.steps, 4 * outcome.expected.steps + 20_000)
        examiner.run_seconds = min(examiner.run_seconds, 2 + 4 * outcome.seconds)
        if found.spot.pixel and found.spot.buffer.element.fields[0].kind in NORMALISED:
            self._gap = max(self._gap, min(outcome.gap(found.spot), _PLAIN_TO_SEE))
