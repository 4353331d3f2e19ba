from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation

#: The low half of each result is the plain operation's, whether the operands are read as signed or not.
_EXTENDED: dict[tuple[int, bool], int] = {
    (Op.IAdd, False): Op.IAddCarry,
    (Op.ISub, False): Op.ISubBorrow,
    (Op.IMul, False): Op.UMulExtended,
    (Op.IMul, True): Op.SMulExtended,
}


class ReplaceAddSubMulWithCarryingExtended(Transformation, kind="replace_add_sub_mul_with_carrying_extended"):
    """Take an integer sum, difference or product from the operation that gives its carry or high half too.

    Those need operands and a result of one signedness, so any others are cast.
    """

    operation: Id
    #: Only a multiplication has a signed form.
    signed: bool = False

    def applicable(self, ctx: Context) -> bool:
        operation = ctx.in_body(self.operation)
        return (
            operation is not None
            and (operation.opcode, self.signed) in _EXTENDED
            and ctx.type_of(self.operation).is_plain
            and ctx.can_insert_before(operation)
        )

    def apply(self, ctx: Context) -> None:
        operation, type_ = ctx.places[self.operation], ctx.type_of(self.operation)
        half = ctx.declare.shaped_like(type_, ctx.declare.int_type(type_.scalar.width, self.signed))
        operands = [_cast(ctx, operation, operand, half) for operand in operation.operands]
        halves = ctx.declare.struct_type([half, half])
        pair = ctx.edit.emit(operation, _EXTENDED[operation.opcode, self.signed], halves.id, *operands)
        for promise in (Decoration.NoSignedWrap, Decoration.NoUnsignedWrap):
            ctx.edit.undecorate(self.operation, promise)
        if half is type_:
            ctx.edit.rewrite(operation, Op.CompositeExtract, pair, 0)
        else:
            low = ctx.edit.emit(operation, Op.CompositeExtract, half.id, pair, 0, result=ctx.fresh("low"))
            ctx.edit.rewrite(operation, Op.Bitcast, low)


def _cast(ctx: Context, before: Instruction, value: Id, type_: Type) -> Id:
    if ctx.type_of(value) is type_:
        return value
    return ctx.edit.emit(before, Op.Bitcast, type_.id, value, result=ctx.fresh("cast"))


@fuzzer_pass(chance=(20, 70), recommends=("add_composite_extracts", "obfuscate_constants"))
def replace_adds_subs_muls_with_carrying_extended(run: PassRun) -> None:
    """Use the carrying and extended forms of integer arithmetic."""
    for operation in run.sample(run.ctx.instructions(Op.IAdd, Op.ISub, Op.IMul)):
        signed = operation.opcode == Op.IMul and run.rng.coin()
        run.attempt(ReplaceAddSubMulWithCarryingExtended(operation.result, signed))
