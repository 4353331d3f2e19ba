"""What Vulkan lets a driver do to floats that no interval covers: reorder them, and give a zero either sign.

A difference that one of these may explain is no bug, whatever the interpreter says.
"""

import math
from collections.abc import Iterator

from fuzzcore.expressions.evaluation import evaluate
from fuzzcore.expressions.tree import Expression, Operation, operations, subtrees
from fuzzcore.generator import reordering
from fuzzcore.generator.operations import NAMED, Rounding
from fuzzcore.interpreter.values import scalars, typical
from fuzzcore.spirv.enums import Decoration

_SHOW_A_ZEROS_SIGN = ("Bitcast", "PackHalf2x16", "UnpackDouble2x32", "Atan2")


def _rounding(operation: Operation) -> Rounding:
    return NAMED[operation.name].rounding if operation.name in NAMED else Rounding.NONE


def _float_operands(operation: Operation) -> list[Expression]:
    return [operand for operand in operation.operands if operand.type.has_floats]


def needing_their_order(expression: Expression) -> Iterator[Operation]:
    """The operations whose result may change by more than a rounding if their steps are reordered."""
    spans: dict[Expression, reordering.Span] = {}
    for node in subtrees(expression):
        spans[node] = reordering.span_of([evaluate(node)])
        if isinstance(node, Operation) and (floats := _float_operands(node)):
            rounding = _rounding(node)
            spans[node] = reordering.combined(rounding, [spans[operand] for operand in floats], spans[node])
            width = 16 if Decoration.RelaxedPrecision in node.decorations else floats[0].type.scalar.width
            if rounding is not Rounding.NONE and not reordering.may_be_reordered(
                rounding, spans[node], width
            ):
                yield node


def shows_sign_of_zero(expression: Expression) -> bool:
    return any(
        typical(scalar) == 0
        for node in operations(expression)
        if node.name in _SHOW_A_ZEROS_SIGN
        for operand in _float_operands(node)
        for scalar in scalars(evaluate(operand))
    )


def is_dependable(expression: Expression) -> bool:
    """Whether it is defined, and every correct driver gives what the interpreter allows."""
    if evaluate(expression) is None or shows_sign_of_zero(expression):
        return False
    values = (scalar for node in subtrees(expression) for scalar in scalars(evaluate(node)))
    if not all(math.isfinite(typical(scalar)) for scalar in values):
        return False
    for node in needing_their_order(expression):
        steps = [step for step in operations(node) if _rounding(step) is not Rounding.NONE]
        arithmetic = (step for step in steps if _rounding(step) is not Rounding.COMPARISON)
        if len(steps) > 1 and any(Decoration.NoContraction not in step.decorations for step in arithmetic):
            return False
    return True
