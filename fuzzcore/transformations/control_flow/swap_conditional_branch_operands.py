from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Place
from fuzzcore.transformation import Transformation


class SwapConditionalBranchOperands(Transformation, kind="swap_conditional_branch_operands"):
    """Negate a branch's condition, and exchange its targets and their weights."""

    branch: Place

    def applicable(self, ctx: Context) -> bool:
        branch = ctx.in_body(self.branch)
        return branch is not None and branch.opcode == Op.BranchConditional and ctx.is_reachable(branch.owner)

    def apply(self, ctx: Context) -> None:
        branch = ctx.places[self.branch]
        condition, if_true, if_false, *weights = branch.operands
        negated = ctx.edit.emit(branch.owner.end, Op.LogicalNot, ctx.type_of(condition).id, condition)
        ctx.edit.rewrite(branch, Op.BranchConditional, negated, if_false, if_true, *reversed(weights))


@fuzzer_pass(chance=(10, 70))
def swap_conditional_branch_operands(run: PassRun) -> None:
    """Turn conditional branches round."""
    for branch in run.sample(run.ctx.instructions(Op.BranchConditional)):
        run.attempt(SwapConditionalBranchOperands(branch.place))
