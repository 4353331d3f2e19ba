"""Which values may be checked: how far every correct driver has to agree on an expression."""

import enum
import math
from collections.abc import Iterator, Sequence

from fuzzcore.expressions.domains import Domain
from fuzzcore.expressions.evaluation import applied_to, column, evaluate
from fuzzcore.expressions.operations import Fact
from fuzzcore.expressions.tree import (
    Application,
    Expression,
    applications,
    float_controls,
    is_known,
    splat,
    subtrees,
)
from fuzzcore.expressions.types import filled
from fuzzcore.interpreter.floats import FORMATS
from fuzzcore.interpreter.values import Approx, Cause, Unknown, Value, scalars, typical
from fuzzcore.spirv.types import Type


class Trust(enum.IntEnum):
    #: In some row it is undefined, or rests on a choice that the interpreter would have to follow up.
    NONE = 0
    #: In at most half of the rows it has no bounds, as after an overflow. Those are not checked.
    MOST_ROWS = 1
    BOUNDED = 2
    EXACT = 3


def trust_in(node: Application) -> Trust:
    """Of this operation alone. Its operands have to be at least `BOUNDED`."""
    columns = list(_operand_columns(node))
    if len(columns) < len(node.operands):
        return Trust.NONE
    values = column(node) if is_known(node) else applied_to(node, columns)
    return trust_in_values(node.type, values) if values else Trust.NONE


def trust_on(node: Application, columns: Sequence[Sequence[Value]]) -> Trust:
    """With these values in place of its operands'."""
    is_taken = all(map(_accepts, node.operation.domains_for(node.signature), columns))
    values = applied_to(node, columns) if is_taken else None
    return trust_in_values(node.type, values) if values else Trust.NONE


def _accepts(domain: Domain | None, values: Sequence[Value]) -> bool:
    return not (domain and domain.accepts) or all(map(domain.accepts, scalars(tuple(values))))


def trust_in_values(type_: Type, values: Sequence[Value]) -> Trust:
    if type_.is_composite:
        return min(map(trust_in_values, type_.parts, zip(*values, strict=True)))
    if not type_.is_float and Unknown not in map(type, values):
        return Trust.EXACT
    least = FORMATS[type_.width].least_normal if type_.is_float else 0
    found = min(_trust_in_scalar(x, least) for x in dict(zip(map(id, values), values, strict=True)).values())
    if found == Trust.MOST_ROWS and 2 * sum(x.__class__ is Unknown for x in values) > len(values):
        return Trust.NONE
    return found


def _trust_in_scalar(x: Value, least_normal: float) -> Trust:
    """A driver may flush a denormal, and need not keep an infinity."""
    if x.__class__ is Approx:
        return Trust.BOUNDED
    if x.__class__ is Unknown:
        return Trust.BOUNDED if x.parts else Trust.MOST_ROWS if x.doubt.cause == Cause.VARIES else Trust.NONE
    return Trust.EXACT if not x or least_normal <= abs(x) < math.inf else Trust.NONE


def _operand_columns(node: Application) -> Iterator[Sequence[Value]]:
    """It stops at an operand that the operation may not take.

    A value that we do not know is still the same on every driver, if it is no float. The worst that it could
    be stands in for it.
    """
    operation, signature = node.operation, node.signature
    for operand, domain in zip(node.operands, operation.domains_for(signature), strict=True):
        values = column(operand)
        if values:
            if not _accepts(domain, values):
                return
            yield values
        elif is_known(operand) or (operand.type.has_floats and Fact.CONTINUOUS not in operation.facts):
            return
        elif domain:
            guard = domain.guard and domain.guard(operand.type.scalar, signature)
            if not (guard and isinstance(operand, Application)):
                return
            if (operand.name, operand.operands[-1]) != (guard.operation, splat(operand.type, guard.constant)):
                return
            yield [evaluate(splat(operand.type, guard.worst))]
        else:
            yield [filled(operand.type, _worst)]


def _worst(scalar: Type) -> Value:
    if scalar.is_int:
        return 1 << scalar.width - 1
    return 1.0 if scalar.is_float else False


def is_dependable(expression: Expression) -> bool:
    """Whether its behaviour is defined, and it rests on no infinity, no NaN and no zero's sign.

    It is for code that others wrote, where a part that nothing uses may be undefined.
    """
    if evaluate(expression) is None:
        return False
    if any(len(list(_operand_columns(node))) < len(node.operands) for node in applications(expression)):
        return False
    if float_controls(expression):
        return True  # Those say what may be relied on.
    values = (scalar for node in subtrees(expression) for scalar in scalars(evaluate(node)))
    return all(math.isfinite(typical(scalar)) for scalar in values)
