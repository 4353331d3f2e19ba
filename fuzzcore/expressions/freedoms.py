"""Where an expression meets what Vulkan lets a driver do to floats: regroup them, and sign a zero."""

import math
from collections.abc import Iterator

from fuzzcore.expressions.evaluation import evaluate
from fuzzcore.expressions.tree import Expression, Operation, operations, subtrees
from fuzzcore.interpreter.values import Approx, scalars, typical

_SHOW_A_ZEROS_SIGN = ("Bitcast", "PackHalf2x16", "UnpackDouble2x32", "Atan2")


def needing_their_order(expression: Expression) -> Iterator[Operation]:
    """The operations whose result is a sum that has more than one lawful value."""
    for node in operations(expression):
        values = scalars(evaluate(node))
        if any(x.__class__ is Approx and x.expansion and x.expansion.terms > 1 for x in values):
            yield node


def shows_sign_of_zero(expression: Expression) -> bool:
    return any(
        typical(scalar) == 0
        for node in operations(expression)
        if node.name in _SHOW_A_ZEROS_SIGN
        for operand in node.operands
        if operand.type.has_floats
        for scalar in scalars(evaluate(operand))
    )


def is_dependable(expression: Expression) -> bool:
    """Whether it is defined, and rests on no infinity, no NaN and no zero's sign."""
    if evaluate(expression) is None or shows_sign_of_zero(expression):
        return False
    values = (scalar for node in subtrees(expression) for scalar in scalars(evaluate(node)))
    return all(math.isfinite(typical(scalar)) for scalar in values)
