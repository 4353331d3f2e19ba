"""Which expressions a module can take as checked code."""

import functools
import math

from fuzzcore.context import Context
from fuzzcore.expressions import freedoms
from fuzzcore.expressions.evaluation import as_type, evaluate, exact_bits, is_exact
from fuzzcore.expressions.tree import Bits, Expression, Operation, subtrees
from fuzzcore.generator.expressions import WITH_POINTER
from fuzzcore.generator.operations import OPERATIONS
from fuzzcore.interpreter.floats import FORMATS
from fuzzcore.interpreter.values import scalars
from fuzzcore.spirv.enums import Capability

#: Those that need no extension and no variable.
USABLE = tuple(row for row in OPERATIONS if not row.feature and row.name not in WITH_POINTER)
#: Vulkan allows these only on integers of 32 bits.
_OF_WORDS = ("BitCount", "BitField", "BitReverse", "Find")
_ROWS = {row.name: [alike for alike in USABLE if alike.name == row.name] for row in USABLE}


def has_plain_floats(ctx: Context) -> bool:
    """Whether its float operations have just the freedoms that Vulkan gives by default."""
    return Capability.FloatControls2 not in ctx.capabilities


def sure_value(ctx: Context, expression: Expression) -> Bits | None:
    """None unless every step has one value on every correct driver, however later steps rewrite it.

    So no float may be rounded, or depend on the order of its steps: `NoContraction` would not outlast a
    rewrite that spells out a product, and any difference is made a large one.
    """
    if Capability.Shader not in ctx.capabilities or not expression.type.is_scalar_or_vector:
        return None
    return _sure_value(expression, ctx.version, has_plain_floats(ctx))


@functools.lru_cache(16)
def _sure_value(expression: Expression, version: tuple[int, int], are_floats_plain: bool) -> Bits | None:
    """A pass asks, and then the step's precondition."""
    nodes = list(subtrees(expression))
    if not all(_is_allowed(version, operation) for operation in nodes if isinstance(operation, Operation)):
        return None
    try:
        if not all(map(is_exact, nodes)):
            return None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        # A log that was edited may give an instruction operands that it cannot take.
        return None
    floats = [node for node in nodes if node.type.has_floats]
    if floats and (
        not are_floats_plain
        or not all(map(_is_normal, floats))
        or freedoms.shows_sign_of_zero(expression)
        or any(freedoms.needing_their_order(expression))
    ):
        return None
    return exact_bits(expression)


def _is_allowed(version: tuple[int, int], operation: Operation) -> bool:
    type_ = operation.type
    if operation.name == "Select" and version < (1, 4):
        if not type_.is_scalar_or_vector or len(operation.operands[0].type.parts) != len(type_.parts):
            return False
    if operation.name.startswith(_OF_WORDS) and operation.operands[0].type.scalar.width != 32:
        return False
    wanted = type_.parts[0] if type_.kind == "struct" else type_
    return any(row.gives(as_type(wanted)) for row in _ROWS.get(operation.name, ()))


def _is_normal(node: Expression) -> bool:
    """A driver may flush a denormal, and need not keep an infinity. A double may be only a single."""
    for type_, x in zip(node.type.scalars, scalars(evaluate(node)), strict=True):
        if type_.kind == "float" and x:
            format_ = FORMATS[min(type_.width, 32)]
            if not format_.least_normal <= abs(x) < math.inf or format_.nearest(x) != x:
                return False
    return True
