"""Making an operand depend on an opaque value, with no change to it."""

from typing import Literal, NamedTuple

from fuzzcore.context import Context
from fuzzcore.passes import PassRun
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformations.opaque._code import WIDTH, Code
from fuzzcore.transformations.opaque._uses import Use

#: With "whole", the opaque value takes the place of a constant.
Blend = Literal["whole", "select", "xor", "or", "add", "subtract", "shift", "and"]

_WITH_ZERO: dict[Blend, int] = {
    "xor": Op.BitwiseXor,
    "or": Op.BitwiseOr,
    "add": Op.IAdd,
    "subtract": Op.ISub,
    "shift": Op.ShiftRightLogical,
}
#: For a boolean: the opcode, and the operand with which it changes nothing.
_WITH_TRUTH: dict[Blend, tuple[int, bool]] = {
    "xor": (Op.LogicalNotEqual, False),
    "or": (Op.LogicalOr, False),
    "and": (Op.LogicalAnd, True),
}
#: The chance, in percent, that a constant is replaced whole.
_WHOLE = 75


class Opaque(NamedTuple):
    """A boolean or an unsigned integer of 32 bits, and the value that it always has."""

    id: Id
    value: bool | int


def blends_for(ctx: Context, use: Use) -> list[Blend]:
    type_ = use.type
    if not type_.is_scalar_or_vector:
        return []
    found: list[Blend] = ["select"]
    if ctx.constant(use.value) is not None and (type_.is_bool or (type_.is_int and type_.width == WIDTH)):
        found.append("whole")
    return [*found, *(_WITH_ZERO if type_.scalar.is_int else _WITH_TRUTH if type_.scalar.is_bool else ())]


def draw_blend(run: PassRun, use: Use) -> Blend:
    blends = blends_for(run.ctx, use)
    return "whole" if "whole" in blends and run.rng.percent(_WHOLE) else run.rng.choice(blends or ["select"])


def blended(code: Code, opaque: Opaque, blend: Blend) -> Id:
    """The operand again. It is read once at most, so it may be undefined or irrelevant."""
    ctx, type_ = code.ctx, code.type
    if blend == "whole":
        constant = ctx.constant(code.value)
        assert isinstance(constant, int)
        return _truth(code, opaque, bool(constant)) if type_.is_bool else _number(code, opaque, constant)
    if blend == "select":
        decoy = ctx.declare.constant(type_, ctx.constant(code.value) == 0)
        if opaque.value is False:
            return code.select(opaque.id, decoy, code.value)
        return code.select(_truth(code, opaque, True), code.value, decoy)
    if type_.scalar.is_bool:
        opcode, neutral = _WITH_TRUTH[blend]
        return code.emit(opcode, type_, code.value, code.splat(_truth(code, opaque, neutral)))
    return code.emit(_WITH_ZERO[blend], type_, code.value, code.splat(_zero(code, opaque)))


def _truth(code: Code, opaque: Opaque, wanted: bool) -> Id:
    if not isinstance(opaque.value, bool):
        return code.truth(Op.IEqual if wanted else Op.INotEqual, opaque.id, code.uint(opaque.value))
    return opaque.id if opaque.value == wanted else code.truth(Op.LogicalNot, opaque.id)


def _number(code: Code, opaque: Opaque, wanted: int) -> Id:
    """Of the operand's type."""
    constant = code.ctx.declare.constant
    if not isinstance(opaque.value, bool):
        return code.emit(Op.IAdd, code.type, opaque.id, code.uint(wanted - opaque.value))
    right, wrong = constant(code.type, wanted), constant(code.type, wanted ^ 1)
    return code.select(opaque.id, *((right, wrong) if opaque.value else (wrong, right)))


def _zero(code: Code, opaque: Opaque) -> Id:
    """As wide as the operand's components."""
    zero, width = opaque.id, code.type.scalar.width
    if isinstance(opaque.value, bool):
        zero = code.with_constants(Op.Select, zero, int(not opaque.value), int(opaque.value))
    elif opaque.value:
        zero = code.with_constants(Op.BitwiseXor, zero, opaque.value)
    return (
        zero if width == WIDTH else code.emit(Op.UConvert, code.ctx.declare.int_type(width), zero, key="zero")
    )
