from itertools import islice
from typing import Literal

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.synonyms.add_synonym import AddSynonym
from fuzzcore.transformations.synonyms.recording import can_recompute, record_copy
from fuzzcore.transformations.synonyms.replace_id_with_synonym import use_synonym

FieldWidth = Literal[1, 2, 4, 8, 16]
_BITWISE = (Op.BitwiseAnd, Op.BitwiseOr, Op.BitwiseXor, Op.Not)
#: Narrow fields are rare, because one bit at a time takes over a hundred instructions.
_USUAL_WIDTHS: tuple[FieldWidth, ...] = (1, 2, 4, 4, 8, 8, 8, 8, 16, 16, 16, 16)


class AddBitInstructionSynonym(Transformation, kind="add_bit_instruction_synonym"):
    """Compute a bitwise operation again, one bit or a few bits at a time.

    Vulkan has bit-field instructions for 32-bit integers alone, so other widths get shifts and masks.
    """

    operation: Id
    field_width: FieldWidth = 1

    def applicable(self, ctx: Context) -> bool:
        operation = ctx.in_body(self.operation)
        return (
            operation is not None
            and operation.opcode in _BITWISE
            and can_recompute(ctx, operation)
            and self.field_width < ctx.type_of(self.operation).scalar.width
        )

    def apply(self, ctx: Context) -> None:
        operation, result = ctx.places[self.operation], ctx.fresh()
        width, step = ctx.type_of(self.operation).scalar.width, self.field_width
        take, put = (_extract_field, _insert_field) if width == 32 else (_shift_down, _mask_in)
        so_far = ctx.declare.zero(ctx.type_of(self.operation))
        for offset in range(0, width, step):
            fields = [take(ctx, operation, operand, offset, step) for operand in operation.operands]
            field = ctx.edit.emit(operation, operation.opcode, operation.type_id, *fields)
            opcode, *operands = put(ctx, operation, so_far, field, offset, step)
            name = result if offset + step == width else 0
            so_far = ctx.edit.emit(operation, opcode, operation.type_id, *operands, result=name)
        record_copy(ctx, result, self.operation)


def _extract_field(ctx: Context, before: Instruction, value: Id, offset: int, count: int) -> Id:
    field = ctx.declare.uint(offset), ctx.declare.uint(count)
    return ctx.edit.emit(before, Op.BitFieldUExtract, ctx.type_of(value).id, value, *field)


def _insert_field(
    ctx: Context, before: Instruction, base: Id, field: Id, offset: int, count: int
) -> list[int]:
    """The opcode and the operands that put a field's low bits at an offset."""
    return [Op.BitFieldInsert, base, field, ctx.declare.uint(offset), ctx.declare.uint(count)]


def _shift_down(ctx: Context, before: Instruction, value: Id, offset: int, count: int) -> Id:
    type_ = ctx.type_of(value)
    return ctx.edit.emit(before, Op.ShiftRightLogical, type_.id, value, ctx.declare.constant(type_, offset))


def _mask_in(ctx: Context, before: Instruction, base: Id, field: Id, offset: int, count: int) -> list[int]:
    type_ = ctx.type_of(field)
    low = ctx.edit.emit(before, Op.BitwiseAnd, type_.id, field, ctx.declare.constant(type_, (1 << count) - 1))
    shifted = ctx.edit.emit(before, Op.ShiftLeftLogical, type_.id, low, ctx.declare.constant(type_, offset))
    return [Op.BitwiseOr, base, shifted]


@fuzzer_pass(chance=(10, 50), recommends=("apply_id_synonyms",))
def add_bit_instruction_synonyms(run: PassRun) -> None:
    """Spell out a few bitwise operations. A module that has none gets one, on an integer in use."""
    ctx = run.ctx
    for before, value in run.operands() if not ctx.instructions(*_BITWISE) else ():
        if ctx.type_of(value).scalar.is_int:
            use_synonym(run, value, run.make(AddSynonym(value, "xor", before.position)))
            break
    for operation in islice(run.rng.shuffled(ctx.instructions(*_BITWISE)), run.rng.between(1, 3)):
        step = AddBitInstructionSynonym(operation.result, run.rng.choice(_USUAL_WIDTHS))
        use_synonym(run, operation.result, run.make(step))
