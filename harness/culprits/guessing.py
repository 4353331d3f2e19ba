"""For a spot where nothing is wrong with the operands as they are written.

A compiler may have worked out that an operand is constant, as in `x & 0`, and then folded wrongly. Many an
instruction would go wrong if its operands were constant, so such a guess has to explain the result.
"""

from collections.abc import Callable

from fuzzcore.expressions.tree import Application, Leaf, is_loaded
from fuzzcore.expressions.types import (
    bits_of,
    nested,
    value_of,
)
from fuzzcore.interpreter.lanes import Lane
from fuzzcore.interpreter.site import Site
from harness.culprits.graph import Node
from harness.culprits.mistakes import Fault
from harness.culprits.tracing import pixels_of
from harness.culprits.windows import windows
from harness.model.shader import Shader
from harness.reference.interpretation import interpret
from harness.reference.lawful import Lawful, Spot


def with_constant_operands(node: Node) -> list[Application]:
    """The instruction alone: with all its operands made constant, and with each one."""
    found: list[Application] = []
    for window in windows(node)[:1]:
        loaded = [operand for operand in dict.fromkeys(window.operands) if is_loaded(operand)]
        for chosen in [loaded, *([leaf] for leaf in loaded)] if loaded else ():
            operands = tuple(
                Leaf(o.type, o.bits, "constant") if isinstance(o, Leaf) and o in chosen else o
                for o in window.operands
            )
            found.append(window._replace(operands=operands))
    return list(dict.fromkeys(found))


def explains(shader: Shader, spot: Spot, actual: bytes, node: Node, fault: Fault) -> bool:
    """Whether the interpreter gives the target's result, if the instruction gives the fault's wrong value."""
    type_, result = fault.expression.type, node.instruction.result
    right, wrong = node.bits, value_of(type_, nested(type_, iter(fault.actual)))

    def observer(site: Site) -> Callable[[Lane], None]:
        def spoil(lane: Lane) -> None:
            if bits_of(type_, lane.values[result]) == right:
                lane.values[result] = wrong

        is_suspect = repr(site.instruction) == repr(node.instruction)
        return spoil if is_suspect else lambda lane: None

    found = interpret(shader, pixels_of(shader, [spot]), is_thorough=False, observer=observer)
    return not found.stop and Lawful(found.memory[spot.name], spot).admits(actual)
