from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Instruction, Place
from fuzzcore.transformation import Transformation


class AdjustBranchWeights(Transformation, kind="adjust_branch_weights"):
    """Say how likely each arm of a conditional branch is, or stop saying."""

    branch: Place
    #: For the true and the false arm, or empty. Their sum is above 0 and fits in 32 bits.
    weights: tuple[int, ...]

    def applicable(self, ctx: Context) -> bool:
        branch = ctx.in_body(self.branch)
        return (
            branch is not None
            and branch.opcode == Op.BranchConditional
            and (not self.weights or (len(self.weights) == 2 and 0 < sum(self.weights) < 1 << 32))
            and self._operands(branch) != branch.operands
        )

    def apply(self, ctx: Context) -> None:
        branch = ctx.places[self.branch]
        ctx.edit.rewrite(branch, Op.BranchConditional, *self._operands(branch))

    def _operands(self, branch: Instruction) -> tuple[int, ...]:
        return (branch.condition, *branch.targets, *self.weights)


@fuzzer_pass(chance=(20, 90), last=True)
def adjust_branch_weights(run: PassRun) -> None:
    """Give branches weights, from even to wholly one-sided."""
    rng = run.rng
    for branch in run.sample(run.ctx.instructions(Op.BranchConditional)):
        weights = tuple(rng.bits(rng.choice((0, 4, 16, 31))) for _ in range(2))
        run.attempt(AdjustBranchWeights(branch.place, weights if any(weights) else ()))
