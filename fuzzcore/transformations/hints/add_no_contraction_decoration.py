from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Capability, Decoration, Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation

_ARITHMETIC = frozenset(
    {Op.FNegate, Op.FAdd, Op.FSub, Op.FMul, Op.FDiv, Op.FRem, Op.FMod}
    | {Op.SNegate, Op.IAdd, Op.ISub, Op.IMul, Op.UDiv, Op.SDiv, Op.UMod, Op.SRem, Op.SMod}
    | {Op.VectorTimesScalar, Op.MatrixTimesScalar, Op.VectorTimesMatrix, Op.MatrixTimesVector}
    | {Op.MatrixTimesMatrix, Op.OuterProduct, Op.Dot}
)


class AddNoContractionDecoration(Transformation, kind="add_no_contraction_decoration"):
    """Forbid fusing an arithmetic instruction with its neighbours.

    A module with `FloatControls2` says that through its fast-math modes, which exclude the decoration.
    """

    result: Id

    def applicable(self, ctx: Context) -> bool:
        instruction = ctx.in_body(self.result)
        return (
            instruction is not None
            and instruction.opcode in _ARITHMETIC
            and ctx.types[instruction.type_id].is_plain
            and Capability.FloatControls2 not in ctx.capabilities
            and not ctx.is_decorated(self.result, Decoration.NoContraction)
        )

    def is_inexact(self, ctx: Context) -> bool:
        """A fused operation rounds once, and these now round twice."""
        return ctx.type_of(self.result).has_floats and not ctx.facts.is_irrelevant(self.result)

    def apply(self, ctx: Context) -> None:
        ctx.edit.decorate(self.result, Decoration.NoContraction)


@fuzzer_pass(chance=(5, 70), last=True)
def add_no_contraction_decorations(run: PassRun) -> None:
    """Mark arithmetic as `NoContraction`."""
    for instruction in run.sample(run.ctx.instructions(*_ARITHMETIC)):
        run.attempt(AddNoContractionDecoration(instruction.result))
