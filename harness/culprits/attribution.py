"""Attributes wrong spots to their culprits, in a few runs whatever their number.

Every instruction that led to a wrong spot is tried alone, and at the end of its chain, with the operands that
it had. Whichever the target gets wrong there is a bug in its own right.
"""

import contextlib
import itertools
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from fuzzcore.expressions.tree import Operation, operations
from fuzzcore.garbage import collected_afterwards
from harness.culprits import naming, surroundings
from harness.culprits.culprit import Culprit
from harness.culprits.examiner import Examiner, TimeSpentError
from harness.culprits.graph import Node, ancestors
from harness.culprits.guessing import explains, with_constant_operands
from harness.culprits.probing import Fault, faults_among, simplest
from harness.culprits.tracing import Trace
from harness.culprits.windows import operation_name, windows, within_window
from harness.model.shader import Shader
from harness.reference.lawful import Spot
from harness.system.config import Tools
from harness.targets.base import Options, Target

T = TypeVar("T")

#: Of the spots that one instruction stores, as for each invocation or each trip of a loop.
_SPOTS_FOR_EACH_STORE = 2
_MOST_PIXELS, _MOST_SPOTS = 8, 256
#: For each spot: the instructions that are tried, and the runs of each.
_MOST_NODES, _RUNS_OF_EACH = 150, 3
#: For each spot. Each costs a run of the interpreter.
_MOST_GUESSES = 4
#: For each target: the operations that it has got wrong with no chain behind them.
_SUSPECTS: weakref.WeakKeyDictionary[Target, set[str]] = weakref.WeakKeyDictionary()


class Attribution(NamedTuple):
    spot: Spot
    #: The instructions that stored it.
    stores: list[Node]
    #: Empty if nothing that led to it is wrong alone.
    faults: list[Fault]


def find_culprits(
    shader: Shader,
    spots: Sequence[Spot],
    target: Target,
    options: Options,
    tools: Tools,
    seconds: float,
    is_thorough: bool = True,
) -> list[Culprit]:
    """One for each key among the spots at which the target is wrong. Those that stand alone come first."""
    found: dict[str, Culprit] = {}
    attributions = attribute(shader, spots, Examiner(target, options, tools, seconds), is_thorough)
    for spot, _, faults in attributions:
        for culprit in (culprit_of(fault, spot) for fault in faults):
            found.setdefault(culprit.key, culprit)
    others = [(spot, _constructs_behind(stores)) for spot, stores, faults in attributions if not faults]
    seen: list[set[str]] = []
    for spot, constructs in sorted(others, key=lambda other: len(other[1])):
        # A spot with all the constructs of another is most likely its bug again, in more code.
        if not any(fewer.issubset(constructs) for fewer in seen):
            seen.append(set(constructs))
            key, title = (
                surroundings.key_within(constructs),
                surroundings.title_within(constructs, "gives a wrong value"),
            )
            found[key] = Culprit(key, title, False, spot.name, spot.number)
    return list(found.values())


def culprit_of(fault: Fault, spot: Spot) -> Culprit:
    return Culprit(naming.key_of(fault.expression), naming.title_of(fault), True, spot.name, spot.number)


def _constructs_behind(stores: list[Node]) -> list[str]:
    return surroundings.constructs_of({(node.index, node.instruction): None for node in ancestors(stores)})


@collected_afterwards
def attribute(
    shader: Shader, spots: Sequence[Spot], examiner: Examiner, is_thorough: bool = True
) -> list[Attribution]:
    """For enough of the spots to stand for all. Those that time does not reach have no faults.

    Unless it `is_thorough`, a spot behind which an earlier culprit is wrong again is looked into no further.
    """
    is_drawn = any(run.draw for run in shader.runs)
    spots = _spread(spots, _MOST_PIXELS if is_drawn else _MOST_SPOTS)
    trace = Trace(shader, spots, examiner.steps)
    by_store: dict[object, list[Attribution]] = {}
    for spot in spots:
        stores = trace.stores_to(spot)
        key = (spot.name, stores[0].instruction if stores else None)
        by_store.setdefault(key, []).append(Attribution(spot, stores, []))
    found = [each for alike in by_store.values() for each in _spread(alike, _SPOTS_FOR_EACH_STORE)]
    with contextlib.suppress(TimeSpentError):
        if not is_thorough:
            _try_suspects(examiner, found)
        _try(examiner, [(each, ancestors(each.stores)) for each in found if not each.faults])
        # A wrong condition or a stray store spoils values that it is no operand of.
        _try(examiner, [(each, trace.steering(each.stores)) for each in found if not each.faults])
        _guess(examiner, shader, [each for each in found if not each.faults])
    return found


def _spread(items: Sequence[T], count: int) -> list[T]:
    """Evenly, with the first and the last."""
    if len(items) <= count:
        return list(items)
    return [items[n * (len(items) - 1) // (count - 1)] for n in range(count)]


def _chosen(nodes: Iterable[Node]) -> list[Node]:
    by_instruction: dict[object, list[Node]] = {}
    for node in nodes:
        if node.is_computed:
            by_instruction.setdefault(node.instruction, []).append(node)
    runs = [_spread(alike, _RUNS_OF_EACH) for alike in by_instruction.values()]
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*runs))
    return list(filter(None, in_turn))[:_MOST_NODES]


def _try_suspects(examiner: Examiner, found: list[Attribution]) -> None:
    """Most hits are of a known bug, and a run of a few instructions shows that."""
    names = _SUSPECTS.get(examiner.target, ())

    def suspects(each: Attribution) -> list[Node]:
        return [node for node in ancestors(each.stores) if node.is_computed and operation_name(node) in names]

    def alone(node: Node) -> list[Operation]:
        return [window for window in windows(node) if len(operations(window)) == 1]

    _try(examiner, [(each, suspects(each)) for each in found if names], alone)


def _try(
    examiner: Examiner,
    behind: list[tuple[Attribution, Iterable[Node]]],
    windows_of: Callable[[Node], list[Operation]] = windows,
) -> None:
    cut: dict[Node, list[Operation]] = {}
    tried = [(each, _chosen(nodes)) for each, nodes in behind]
    for _, nodes in tried:
        cut.update((node, windows_of(node)) for node in nodes if node not in cut)
    wrong = faults_among(examiner, (window for listed in cut.values() for window in listed))
    first: dict[Node, Fault] = {}
    for node, listed in cut.items():
        if faults := [wrong[window] for window in listed if window in wrong]:
            first[node] = min(faults, key=lambda fault: len(operations(fault.expression)))
    # A chain that holds a wrong instruction is only its victim.
    own = {
        node: fault
        for node, fault in first.items()
        if len(operations(fault.expression)) == 1 or not any(map(first.get, within_window(node)))
    }
    simple = dict(zip(own, simplest(examiner, list(own.values())), strict=True))
    _SUSPECTS.setdefault(examiner.target, set()).update(
        operation_name(node) for node in own if simple[node] and len(operations(own[node].expression)) == 1
    )
    for each, nodes in tried:
        each.faults.extend(filter(None, map(simple.get, nodes)))


def _guess(examiner: Examiner, shader: Shader, rest: list[Attribution]) -> None:
    tried = [(each, _chosen(ancestors(each.stores, with_branches=True))) for each in rest]
    guesses = {node: with_constant_operands(node) for _, nodes in tried for node in nodes}
    wrong = faults_among(examiner, itertools.chain.from_iterable(guesses.values()))
    actual = examiner.buffers(shader) if wrong else {}
    for each, nodes in tried:
        suspects = [(node, wrong[guess]) for node in nodes for guess in guesses[node] if guess in wrong]
        for node, fault in suspects[:_MOST_GUESSES] if each.spot.name in actual else ():
            examiner.check_time()
            if explains(examiner, shader, each.spot, bytes(actual[each.spot.name]), node, fault):
                each.faults.extend(filter(None, simplest(examiner, [fault])))
                break
