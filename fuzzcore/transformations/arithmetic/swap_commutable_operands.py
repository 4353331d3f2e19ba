from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Glsl, Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation

_COMMUTES = frozenset(
    {Op.IAdd, Op.IMul, Op.FAdd, Op.FMul, Op.Dot, Op.IAddCarry, Op.UMulExtended, Op.SMulExtended}
    | {Op.BitwiseAnd, Op.BitwiseOr, Op.BitwiseXor}
    | {Op.LogicalAnd, Op.LogicalOr, Op.LogicalEqual, Op.LogicalNotEqual, Op.IEqual, Op.INotEqual}
    | {Op.FOrdEqual, Op.FOrdNotEqual, Op.FUnordEqual, Op.FUnordNotEqual}
)
#: The minimum of two floats may depend on their order, if they are zeros or one is a NaN.
_COMMUTES_IN_GLSL = frozenset({Glsl.UMin, Glsl.UMax, Glsl.SMin, Glsl.SMax})


class SwapCommutableOperands(Transformation, kind="swap_commutable_operands"):
    """Exchange the two operands of an operation that commutes."""

    operation: Id

    def applicable(self, ctx: Context) -> bool:
        operation = ctx.in_body(self.operation)
        return (
            operation is not None
            and (operation.opcode in _COMMUTES or ctx.glsl_opcode(operation) in _COMMUTES_IN_GLSL)
            and operation.operands[-1] != operation.operands[-2]
        )

    def apply(self, ctx: Context) -> None:
        operation = ctx.places[self.operation]
        *head, first, second = operation.operands
        ctx.edit.rewrite(operation, operation.opcode, *head, second, first)


@fuzzer_pass(chance=(10, 90), last=True)
def swap_commutable_operands(run: PassRun) -> None:
    """Exchange the operands of operations that commute."""
    for operation in run.sample(run.ctx.instructions(Op.ExtInst, *_COMMUTES)):
        run.attempt(SwapCommutableOperands(operation.result))
