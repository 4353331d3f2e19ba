"""`RelaxedPrecision` lets a 32-bit operation run in 16 bits, and cut its operands to as many."""

from fuzzcore.spirv.enums import Decoration, Glsl, Op
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.types import Type
from tests.support.lawful.code import Value
from tests.support.lawful.compilation import GLSL, Compilation
from tests.support.lawful.operations import COMPUTING

#: Integer operations whose low bits depend on their operands' high ones, and whether they read a sign.
_IS_SIGNED = {
    **dict.fromkeys((Op.SDiv, Op.SRem, Op.SMod, Op.ShiftRightArithmetic, Op.ConvertSToF), True),
    **dict.fromkeys((Op.SLessThan, Op.SLessThanEqual, Op.SGreaterThan, Op.SGreaterThanEqual), True),
    **{GLSL + number: True for number in (Glsl.SAbs, Glsl.SSign, Glsl.SMin, Glsl.SMax, Glsl.SClamp)},
    **dict.fromkeys((Op.UDiv, Op.UMod, Op.ShiftRightLogical, Op.ConvertUToF, Op.IEqual, Op.INotEqual), False),
    **dict.fromkeys((Op.ULessThan, Op.ULessThanEqual, Op.UGreaterThan, Op.UGreaterThanEqual), False),
    **{GLSL + number: False for number in (Glsl.UMin, Glsl.UMax, Glsl.UClamp)},
}


def _is_relaxed(run: Compilation, instruction: Instruction) -> bool:
    """A load from a relaxed variable is relaxed too."""
    ids = (instruction.result, *(instruction.operands[:1] if instruction.opcode == Op.Load else ()))
    return any(run.ctx.is_decorated(id_, Decoration.RelaxedPrecision) for id_ in ids)


def _is_32_bit(type_: Type, is_float: bool) -> bool:
    return type_.is_scalar_or_vector and type_.scalar.width == 32 and type_.scalar.is_float == is_float


def _half(value: Value, *operands: Value) -> Value:
    return value.apply(Op.QuantizeToF16) if _is_32_bit(value.type, is_float=True) else value


def _short(value: Value, is_signed: bool) -> Value:
    if not _is_32_bit(value.type, is_float=False):
        return value
    if is_signed:
        return value.apply(Op.ShiftLeftLogical, 16).apply(Op.ShiftRightArithmetic, 16)
    return value.apply(Op.BitwiseAnd, 0xFFFF)


def relax_float(run: Compilation, instruction: Instruction) -> bool:
    if not _is_relaxed(run, instruction):
        return False
    before = instruction.operands
    if run.operation(instruction) in COMPUTING:
        run.change_operands(instruction, _half)
    if has_result := _is_32_bit(run.type_of(instruction), is_float=True):
        run.change_result(instruction, _half)
    return has_result or instruction.operands != before


def relax_integer(run: Compilation, instruction: Instruction) -> bool:
    """The result is extended to 32 bits by the signedness of its type."""
    if not _is_relaxed(run, instruction):
        return False
    before, operation, type_ = instruction.operands, run.operation(instruction), run.type_of(instruction)
    if operation in _IS_SIGNED:
        run.change_operands(instruction, lambda value: _short(value, _IS_SIGNED[operation]))
    if has_result := _is_32_bit(type_, is_float=False):
        run.change_result(instruction, lambda result, *operands: _short(result, type_.scalar.signed))
    return has_result or instruction.operands != before
