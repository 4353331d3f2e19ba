"""Brings the operands of a function into the ranges for which their instructions are defined.

This changes what the function computes, which is irrelevant. An undefined result would not be: livesafe
code may branch on it.
"""

from fuzzcore.analysis.operands import indexed_types
from fuzzcore.analysis.undefined_results import SHIFTS, UNDEFINED_COMPONENT, is_total
from fuzzcore.context import Context
from fuzzcore.spirv.enums import Glsl, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Function
from fuzzcore.spirv.opcodes import ACCESS_CHAINS, BIT_FIELDS

#: Ranges that suit floats and integers of every width.
_POSITIVE = (0.0625, 16.0)
_FRACTION = (0.0, 0.5)
#: The range that each float operand, by its position among the ids, is clamped to.
_RANGES = {
    Op.FDiv: {1: _POSITIVE},
    Op.FRem: {1: _POSITIVE},
    Op.FMod: {1: _POSITIVE},
    Op.ConvertFToS: {0: (-100.0, 100.0)},
    Op.ConvertFToU: {0: (0.0, 100.0)},
}
_GLSL_RANGES = {
    **{op: {0: _POSITIVE} for op in (Glsl.Sqrt, Glsl.InverseSqrt, Glsl.Log, Glsl.Log2, Glsl.Pow)},
    **{op: {0: _POSITIVE} for op in (Glsl.Atan2, Glsl.Normalize, Glsl.FrexpStruct, Glsl.Ldexp)},
    **{op: {0: _FRACTION} for op in (Glsl.Asin, Glsl.Acos, Glsl.Atanh)},
    Glsl.Acosh: {0: (1.0, 16.0)},
    Glsl.SmoothStep: {0: _FRACTION, 1: (0.75, 16.0)},
}
#: The maximum that puts each clamp's bounds in order.
_CLAMPS = {Glsl.FClamp: Glsl.NMax, Glsl.NClamp: Glsl.NMax, Glsl.SClamp: Glsl.SMax, Glsl.UClamp: Glsl.UMax}
_DIVISIONS = frozenset({Op.UDiv, Op.SDiv, Op.UMod, Op.SRem, Op.SMod})
_FIRST_ARGUMENT = 2


def guard_operands(ctx: Context, function: Function) -> None:
    for instruction in function.body():
        if instruction.opcode in ACCESS_CHAINS:
            for slot, composite in enumerate(indexed_types(ctx, instruction), 1):
                _clamp_index(ctx, instruction, slot, composite.count)
        elif instruction.opcode == Op.ExtInst:
            if not is_total(ctx, instruction):
                _guard_extended(ctx, instruction)
        elif instruction.type_id and not is_total(ctx, instruction):
            _guard_core(ctx, instruction)


def _guard_core(ctx: Context, user: Instruction) -> None:
    opcode, last = user.opcode, len(user.operands) - 1
    width = ctx.types[user.type_id].scalar.width
    for slot, (low, high) in _RANGES.get(opcode, {}).items():
        _clamp_float(ctx, user, slot, low, high)
    if opcode in _DIVISIONS:
        largest = (1 << width - 1) - 1
        if opcode in (Op.SRem, Op.SMod):
            _combine(ctx, user, 0, Op.BitwiseAnd, largest)
        _combine(ctx, user, 1, Op.BitwiseAnd, largest)
        _combine(ctx, user, 1, Op.BitwiseOr, 1)
    elif opcode in SHIFTS:
        _combine(ctx, user, 1, Op.BitwiseAnd, width - 1)
    elif opcode in BIT_FIELDS:
        for slot in (last - 1, last):
            _combine(ctx, user, slot, Op.BitwiseAnd, width // 2 - 1)
    elif opcode in (Op.VectorExtractDynamic, Op.VectorInsertDynamic):
        _clamp_index(ctx, user, last, ctx.type_of(user.operands[0]).count)
    elif opcode == Op.VectorShuffle:
        components = [0 if n == UNDEFINED_COMPONENT else n for n in user.operands[2:]]
        ctx.edit.rewrite(user, opcode, *user.ids, *components)


def _guard_extended(ctx: Context, user: Instruction) -> None:
    glsl = user.extended_opcode
    for position, (low, high) in _GLSL_RANGES.get(glsl, {}).items():
        _clamp_float(ctx, user, _FIRST_ARGUMENT + position, low, high)
    if glsl in _CLAMPS:
        _call(ctx, user, _FIRST_ARGUMENT + 2, _CLAMPS[glsl], user.arguments[1])
    elif glsl == Glsl.Ldexp:
        _combine(ctx, user, _FIRST_ARGUMENT + 1, Op.BitwiseAnd, 7)
    elif glsl == Glsl.MatrixInverse:
        ctx.edit.rewrite(user, Op.Transpose, *user.arguments)


def _clamp_index(ctx: Context, user: Instruction, slot: int, count: int) -> None:
    known = ctx.integer(user.operands[slot])
    if known is None or not 0 <= known < count:
        _call(ctx, user, slot, Glsl.UMin, ctx.declare.constant(ctx.type_of(user.operands[slot]), count - 1))


def _clamp_float(ctx: Context, user: Instruction, slot: int, low: float, high: float) -> None:
    """`NClamp` takes a NaN to the lower bound."""
    type_ = ctx.type_of(user.operands[slot])
    _call(ctx, user, slot, Glsl.NClamp, ctx.declare.constant(type_, low), ctx.declare.constant(type_, high))


def _call(ctx: Context, user: Instruction, slot: int, glsl: int, *others: Id) -> None:
    operand = user.operands[slot]
    guarded = ctx.edit.emit(
        user, Op.ExtInst, ctx.type_of(operand).id, ctx.edit.import_glsl(), glsl, operand, *others
    )
    ctx.edit.set_operand(user, slot, guarded)


def _combine(ctx: Context, user: Instruction, slot: int, opcode: int, bits: int) -> None:
    operand = user.operands[slot]
    type_ = ctx.type_of(operand)
    ctx.edit.set_operand(
        user, slot, ctx.edit.emit(user, opcode, type_.id, operand, ctx.declare.constant(type_, bits))
    )
