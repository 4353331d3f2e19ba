"""Which expressions a module can take as checked code."""

import functools

from fuzzcore.context import Context
from fuzzcore.expressions.evaluation import applied_to, evaluate
from fuzzcore.expressions.operations import OPERATIONS, Fact
from fuzzcore.expressions.tree import Application, Expression, Leaf, applications
from fuzzcore.expressions.trust import Trust, trust_in_values
from fuzzcore.expressions.types import Bits, bits_of
from fuzzcore.interpreter.floats import FORMATS
from fuzzcore.interpreter.semantics.conversions import OFF_BY_ONE
from fuzzcore.interpreter.semantics.float_operations import UNSIGNED_EXPONENT
from fuzzcore.interpreter.values import Approx, Unknown, Value, scalars, sealed
from fuzzcore.spirv.enums import Capability

#: Those that need no extension and no variable.
USABLE = tuple(row for row in OPERATIONS if not row.needs and Fact.STORES_SECOND not in row.facts)
#: Logs hold checked expressions that take these to give just what their definitions say, and must replay.
#: No new one is drawn, and a run of the interpreter doubts them, so they prove nothing.
_BY_DEFINITION = frozenset(
    {"PackSnorm4x8", "PackUnorm4x8", "PackSnorm2x16", "PackUnorm2x16", "FMod", "FRem", "FDiv", "Ldexp"}
    | {"UnpackSnorm4x8", "UnpackSnorm2x16"}
)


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
    if not all(_is_allowed(ctx.version, node) for node in applications(expression)):
        return None
    try:
        value = _exact_value(expression, has_plain_floats(ctx))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        # A log that was edited may give an instruction operands that it cannot take.
        return None
    return None if value is None else bits_of(expression.type, value)


@functools.lru_cache(1024)
def _exact_value(node: Expression, may_have_floats: bool) -> Value | None:
    if isinstance(node, Leaf):
        value = evaluate(node)
    else:
        operands = [_exact_value(operand, may_have_floats) for operand in node.operands]
        is_defined = node.name in _BY_DEFINITION
        found = (
            None
            if None in operands
            else applied_to(node, [[sealed(x) if is_defined else x] for x in operands])
        )
        if found is None:
            return None
        value = _by_definition(node.name, found[0]) if is_defined else found[0]
    if trust_in_values(node.type, [value]) < Trust.EXACT:
        return None
    # A double may be only a single.
    floats = [
        x
        for type_, x in zip(node.type.scalars, scalars(value), strict=True)
        if type_.width == 64 and type_.is_float
    ]
    are_singles = all(
        not x or (FORMATS[32].nearest(x) == x and abs(x) >= FORMATS[32].least_normal) for x in floats
    )
    return value if are_singles and (may_have_floats or not node.type.has_floats) else None


def _by_definition(name: str, value: Value) -> Value:
    if value.__class__ is tuple:
        return tuple(_by_definition(name, part) for part in value)
    if value.__class__ is Approx:
        is_clamped = name.startswith("UnpackSnorm") and value.typical == -1
        return value.typical if is_clamped or name in ("FMod", "FRem") else value
    is_loose = value.__class__ is Unknown and value.doubt.text in (OFF_BY_ONE, UNSIGNED_EXPONENT)
    return value.typical if is_loose else value


def _is_allowed(version: tuple[int, int], node: Application) -> bool:
    type_, operation, first = node.type, node.operation, node.operands[0].type
    if (
        node.name == "Select"
        and version < (1, 4)
        and (not type_.is_scalar_or_vector or first.count != type_.count)
    ):
        return False
    if operation.family == "field" and first.scalar.width != 32:
        return False
    return operation in USABLE and operation.gives(type_.members[0] if type_.is_struct else type_)
