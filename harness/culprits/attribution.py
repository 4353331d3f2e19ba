"""Attributes wrong spots to their culprits, in a few runs whatever their number.

Every instruction that led to a wrong spot is tried alone, and at the end of its chain, with the operands that
it had. Whichever the target gets wrong there is a bug in its own right. Its right value is then put in its
place, and whatever is still wrong is another bug.
"""

import contextlib
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from fuzzcore.expressions.tree import applications
from fuzzcore.garbage import collected_afterwards
from fuzzcore.reduction.known_values import use_values
from fuzzcore.reduction.modules import tidied
from fuzzcore.reduction.reducer import BudgetSpentError
from fuzzcore.reduction.repair import Repair
from fuzzcore.spirv.binary import read_module, write_module
from harness.culprits.graph import Node, ancestors
from harness.culprits.guessing import explains, with_constant_operands
from harness.culprits.mistakes import Fault
from harness.culprits.probing import Prober
from harness.culprits.tracing import Trace, pixels_of
from harness.culprits.windows import windows, within_window
from harness.culprits.witness import Witness, compared
from harness.model.shader import Shader
from harness.reference.interpretation import STEPS
from harness.reference.lawful import Spot

T = TypeVar("T")

#: Of the spots that one instruction stores, as for each invocation or each trip of a loop.
_SPOTS_FOR_EACH_STORE = 2
_MOST_PIXELS, _MOST_SPOTS = 8, 256
#: For each spot: the instructions that are tried, and the runs of each.
_MOST_NODES, _RUNS_OF_EACH = 150, 3
#: For each spot. Each costs a run of the interpreter.
_MOST_GUESSES = 4


class Attribution(NamedTuple):
    #: A test for each culprit.
    proofs: list[Witness]
    #: The shader with the culprits' right values in their place, and what the target gives for that.
    shader: Shader
    actual: dict[str, bytes]
    #: Those that are wrong even so, one for each part of the code that they come from.
    rest: list[Spot]


@collected_afterwards
def attribute(prober: Prober, shader: Shader, spots: Sequence[Spot], actual: dict[str, bytes]) -> Attribution:
    proofs: dict[object, Witness] = {}
    spots = _spread(spots, _MOST_PIXELS if any(run.draw for run in shader.runs) else _MOST_SPOTS)
    shader, stores = shader.without_expectations(), dict[int, list[Node]]()
    with contextlib.suppress(BudgetSpentError):
        while spots:
            trace = Trace(shader, spots, 4 * STEPS)
            stores = _sampled(trace, spots)
            found = _culprits(prober, trace, shader, spots, stores, actual)
            proofs |= {proof.culprit: proof for proof in found.values()}
            if (mended := _with_right_values(shader, found)) == shader:
                break
            comparison = compared(prober.judge, mended, trace.steps_after_cuts, pixels_of(shader, spots))
            spots = list(filter(comparison.is_wrong, spots)) if comparison else []
            shader, actual, stores = mended, comparison.actual if comparison else {}, {}
    return Attribution(list(proofs.values()), shader, actual, _unrelated(spots, stores))


def spoilers(prober: Prober, shader: Shader) -> tuple[list[Witness], Shader]:
    """For a run that gives no result: the culprits anywhere in it, and the shader with their right values."""
    shader = shader.without_expectations()
    pixels = [Spot(shader.picture, shader.buffers[shader.picture], 0)] if shader.picture else []
    nodes = _chosen(Trace(shader, pixels, STEPS).steering([]), 4 * _MOST_NODES)
    with contextlib.suppress(BudgetSpentError):
        found = _wrong_alone(prober, nodes)
        return list({proof.culprit: proof for proof in found.values()}.values()), _with_right_values(
            shader, found
        )
    return [], shader


def _spread(items: Sequence[T], count: int) -> list[T]:
    """Evenly, with the first and the last."""
    if len(items) <= count:
        return list(items)
    return [items[n * (len(items) - 1) // (count - 1)] for n in range(count)]


def _sampled(trace: Trace, spots: Sequence[Spot]) -> dict[int, list[Node]]:
    """The instructions that stored each spot, by its position, for enough of them to stand for all."""
    by_store: dict[object, list[tuple[int, list[Node]]]] = {}
    for n, spot in enumerate(spots):
        stores = trace.stores_to(spot)
        by_store.setdefault((spot.name, stores[0].instruction if stores else None), []).append((n, stores))
    return dict(each for alike in by_store.values() for each in _spread(alike, _SPOTS_FOR_EACH_STORE))


def _culprits(
    prober: Prober,
    trace: Trace,
    shader: Shader,
    spots: Sequence[Spot],
    stores: Mapping[int, list[Node]],
    actual: dict[str, bytes],
) -> dict[Node, Witness]:
    """The likeliest places are searched first, and the others only if nothing is wrong there."""
    behind = [node for own in stores.values() for node in _chosen(ancestors(own))]
    if found := _wrong_alone(prober, behind):
        return found
    # A wrong condition or a stray store spoils values that it is no operand of.
    if found := _wrong_alone(prober, (n for own in stores.values() for n in _chosen(trace.steering(own)))):
        return found
    tried = {n: _chosen(ancestors(own, with_branches=True)) for n, own in stores.items()}
    guesses = {node: with_constant_operands(node) for nodes in tried.values() for node in nodes}
    wrong = prober.faults_among(itertools.chain.from_iterable(guesses.values()))
    for n, nodes in tried.items():
        suspects = [(node, wrong[guess]) for node in nodes for guess in guesses[node] if guess in wrong]
        for node, fault in suspects[:_MOST_GUESSES]:
            prober.check_budget()
            if explains(shader, spots[n], actual[spots[n].name], node, fault):
                found |= _proven(prober, {node: fault})
                break
    return found


def _chosen(nodes: Iterable[Node], most: int = _MOST_NODES) -> list[Node]:
    by_instruction: dict[object, list[Node]] = {}
    for node in nodes:
        if node.is_computed:
            by_instruction.setdefault(node.instruction, []).append(node)
    runs = [_spread(alike, _RUNS_OF_EACH) for alike in by_instruction.values()]
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*runs))
    return list(filter(None, in_turn))[:most]


def _wrong_alone(prober: Prober, nodes: Iterable[Node]) -> dict[Node, Witness]:
    cut = {node: windows(node) for node in dict.fromkeys(nodes)}
    wrong = prober.faults_among(window for listed in cut.values() for window in listed)
    first: dict[Node, Fault] = {}
    for node, listed in cut.items():
        if faults := [wrong[window] for window in listed if window in wrong]:
            first[node] = min(faults, key=lambda fault: len(applications(fault.expression)))
    # A chain that holds a wrong instruction is only its victim.
    own = {
        node.instruction: node
        for node, fault in first.items()
        if len(applications(fault.expression)) == 1 or not any(map(first.get, within_window(node)))
    }
    return _proven(prober, {node: first[node] for node in own.values()})


def _proven(prober: Prober, faults: Mapping[Node, Fault]) -> dict[Node, Witness]:
    return {node: proof for node, fault in faults.items() if (proof := prober.proof_of(fault))}


def _with_right_values(shader: Shader, culprits: Iterable[Node]) -> Shader:
    """Each becomes a constant. That changes what one in a loop means, and the interpreter follows."""
    mended = shader
    for index, nodes in itertools.groupby(sorted(culprits, key=lambda n: id(n.index)), lambda n: n.index):
        spirv = write_module(index.module)
        repair = Repair(read_module(spirv))
        for cut in use_values({node.instruction.result: node.bits for node in nodes})(repair):
            cut()
        for name in (name for name, code in shader.codes.items() if code.spirv == spirv):
            mended = mended.about(name).with_spirv(tidied(repair, ()))
    return mended.about(shader.subject)


def _unrelated(spots: Sequence[Spot], stores: Mapping[int, list[Node]]) -> list[Spot]:
    """Without those that share an instruction or a branch with another: one fault would spoil both."""
    slices = {
        n: {node.instruction for node in ancestors(own) if node.is_computed and not node.is_constant}
        | {node.instruction for store in own for node in (store, store.branch) if node}
        for n, own in stores.items()
    }
    found, seen = list[Spot](), set[object]()
    for n in sorted(slices, key=lambda n: (not slices[n], len(slices[n]))):
        if not found or (slices[n] and seen.isdisjoint(slices[n])):
            found.append(spots[n])
        seen |= slices[n]
    return found or list(spots[:1])
