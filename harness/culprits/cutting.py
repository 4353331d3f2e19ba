"""Cuts down the whole module of a wrong result, for a fault that needs its surroundings.

A cut may change what the module computes. It stands if the interpreter finds the module well defined wherever
it runs, and the target's result unlawful at some spot, and no culprit has taken the fault's place.
"""

import contextlib
import itertools
from collections.abc import Sequence

from fuzzcore.reduction import cuts
from fuzzcore.reduction.cuts import Cutter
from fuzzcore.reduction.known_values import run_alone, shrink_workgroups, use_values
from fuzzcore.reduction.modules import cutting, size_of, tidied, without_new_objections
from fuzzcore.reduction.probes import probed
from fuzzcore.reduction.reducer import BudgetSpentError, Reducer
from fuzzcore.reduction.repair import Repair
from fuzzcore.reduction.simplifications import COARSE_CUTTERS, FINE_CUTTERS, TIDIERS
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.opcodes import WRITES
from harness.culprits.attribution import attribute
from harness.culprits.graph import Node, ancestors, is_data
from harness.culprits.invocations import fewest_invocations, trimmed_to_its_invocations
from harness.culprits.probing import Prober
from harness.culprits.scenes import scenes, without_unused
from harness.culprits.tracing import Trace
from harness.culprits.witness import Witness, witness
from harness.model.elements import NORMALISED
from harness.model.shader import Shader
from harness.reference.interpretation import STEPS
from harness.reference.lawful import Spot

_PROBES = 6
#: A channel that is this far off stays so, since a smaller difference would be taken for rounding.
_PLAIN_TO_SEE = 8
#: A bug may need code that nothing uses, and then tidying fails every cut.
_UNTIDY_CUTTERS = (
    *(cutter for cutter in cuts.ALL_CUTTERS if cutter is not cuts.drop_trimmings),
    cuts.drop_harmless_trimmings,
)


def cut_down(prober: Prober, shader: Shader, spot: Spot) -> tuple[Witness | None, list[Witness]]:
    """The smallest test that the budget allows, if one shows the fault; and other bugs that cuts reached."""
    shader, spot = fewest_invocations(prober, shader.without_expectations(), spot)
    for scene, spots in scenes(shader, spot):
        if first := witness(prober.judge, scene, spots if spot.pixel else [spot], 4 * STEPS):
            search = _Cutting(prober, first, spots)
            return search.run(), list(search.others.values())
    return None, []


class _Cutting:
    def __init__(self, prober: Prober, first: Witness, spots: list[Spot]) -> None:
        self._prober, self._everywhere = prober, spots
        self.others: dict[object, Witness] = {}
        #: The smallest so far, the one that is being cut, and the last module to be wrong.
        self._best = self._current = self._tested = first
        #: Of the module that is being cut.
        self._name = first.shader.subject
        #: Other spots may be wrong for other reasons, so they count only once their stores are gone.
        self._spots = spots if first.spot.pixel else [first.spot]
        self._gap, self._steps = 1, 4 * STEPS

    def run(self) -> Witness:
        subject = self._best.shader.subject
        others = [name for name in self._best.shader.subjects if name != subject]
        with contextlib.suppress(BudgetSpentError):
            # What a later stage reads keeps an earlier one from being cut.
            for self._name in (subject, *others, subject) if others else (subject,):
                self._reduce()
        best = self._best
        for shader, spot in (trimmed_to_its_invocations(best), (best.shader, best.spot)):
            if found := witness(self._prober.judge, without_unused(shader, spot.name), [spot], self._steps):
                return found
        return best

    def _reduce(self) -> None:
        def cut(cutters: Sequence[Cutter], tidiers: Sequence[Cutter] = TIDIERS) -> None:
            if not self._reducer.run(cutting(cutters, tidiers)):
                raise BudgetSpentError

        self._start(self._best)
        self._keep_only_the_slice()
        any(map(self._start_from_probe, itertools.islice(probed(self._spirv), _PROBES)))
        cut((shrink_workgroups, *COARSE_CUTTERS))
        self._spots = [self._current.spot, *self._everywhere]
        cut((shrink_workgroups, self._using_values()))
        cut((*FINE_CUTTERS, shrink_workgroups))
        cut(_UNTIDY_CUTTERS, ())
        # Now that runs are quick: a value further in may be wrong too, and need less code.
        for _ in filter(self._start_from_probe, probed(self._spirv)):
            cut(COARSE_CUTTERS)
        self._start(self._best)
        cut((self._running_alone(),))
        cut((self._using_values(), *FINE_CUTTERS))

    @property
    def _spirv(self) -> bytes:
        return self._current.shader.codes[self._name].spirv

    def _start(self, first: Witness) -> None:
        self._accept(first)
        self._shows = without_new_objections(self._spirv, self._is_same_bug)
        self._reducer = Reducer(
            self._spirv,
            self._shows,
            size_of,
            check_budget=self._prober.check_budget,
            on_progress=lambda spirv: self._accept(self._tested),
        )

    def _start_from_probe(self, spirv: bytes) -> bool:
        """A probe makes the module larger, so it starts a search of its own."""
        self._prober.check_budget()
        if shows := self._shows(spirv):
            self._start(self._tested)
        return shows

    def _slice(self) -> list[Node]:
        """What led to the wrong spot, in the module that is being cut."""
        shader, spot = self._current.shader, self._current.spot
        stores = Trace(shader, [spot], self._steps).stores_to(spot)
        is_ours = stores and write_module(stores[0].index.module) == self._spirv
        return ancestors(stores, with_branches=True) if is_ours else []

    def _using_values(self) -> Cutter:
        nodes = (n for n in self._slice()[::-1] if n.instruction.result)
        return use_values(
            {n.instruction.result: n.bits for n in nodes if is_data(n.index, n.instruction.type_id)}
        )

    def _running_alone(self) -> Cutter:
        loads = (n for n in self._slice() if n.instruction.opcode == Op.Load)
        inputs = (
            n for n in loads if n.index.type_of(n.instruction.pointer).storage_class == StorageClass.Input
        )
        return run_alone({n.instruction.result: n.bits for n in inputs})

    def _keep_only_the_slice(self) -> None:
        """One cut that most often does what would take dozens."""
        if nodes := self._slice():
            index, kept = nodes[0].index, {node.instruction for node in nodes}
            stores = index.instructions(*WRITES)
            repair = Repair(index.module)
            repair.remove([store for store in stores if store not in kept])
            self._reducer.attempt(tidied(repair, TIDIERS))

    def _is_same_bug(self, spirv: bytes) -> bool:
        """A cut that keeps both the right value and the wrong one has kept the bug."""
        shader = self._current.shader
        changed = shader.about(self._name).with_spirv(spirv).about(shader.subject)
        found = witness(self._prober.judge, changed, self._spots, self._steps, self._gap)
        if found is None:
            return False
        if found.values != self._current.values:
            if proofs := attribute(self._prober, changed, [found.spot], found.comparison.actual).proofs:
                self.others |= {proof.culprit: proof for proof in proofs}
                return False
        self._tested = found
        return True

    def _accept(self, found: Witness) -> None:
        self._current = found
        if size_of(self._spirv) <= size_of(self._best.shader.codes[self._name].spirv):
            self._best = found
        # A cut may well make a loop endless, and that must cost little.
        self._steps = min(self._steps, 4 * found.comparison.expected.steps + 20_000)
        if found.spot.pixel and found.spot.buffer.element.fields[0].kind in NORMALISED:
            self._gap = max(self._gap, min(found.comparison.gap(found.spot), _PLAIN_TO_SEE))
