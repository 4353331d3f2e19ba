from fuzzcore.analysis.undefined_results import makes_promises
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation

#: The opposite of an ordered comparison is unordered, so that the two disagree on a NaN too.
_PAIRS = (
    (Op.LogicalEqual, Op.LogicalNotEqual),
    (Op.IEqual, Op.INotEqual),
    (Op.ULessThan, Op.UGreaterThanEqual),
    (Op.UGreaterThan, Op.ULessThanEqual),
    (Op.SLessThan, Op.SGreaterThanEqual),
    (Op.SGreaterThan, Op.SLessThanEqual),
    (Op.FOrdEqual, Op.FUnordNotEqual),
    (Op.FOrdNotEqual, Op.FUnordEqual),
    (Op.FOrdLessThan, Op.FUnordGreaterThanEqual),
    (Op.FOrdLessThanEqual, Op.FUnordGreaterThan),
    (Op.FOrdGreaterThan, Op.FUnordLessThanEqual),
    (Op.FOrdGreaterThanEqual, Op.FUnordLessThan),
)
_OPPOSITE: dict[int, int] = dict(_PAIRS) | {second: first for first, second in _PAIRS}


class InvertComparisonOperator(Transformation, kind="invert_comparison_operator"):
    """Write a comparison as the negation of its opposite, such as !(a >= b) for a < b."""

    comparison: Id

    def applicable(self, ctx: Context) -> bool:
        comparison = ctx.in_body(self.comparison)
        return (
            comparison is not None
            and comparison.opcode in _OPPOSITE
            and ctx.can_insert_before(comparison)
            and not makes_promises(ctx, self.comparison)
        )

    def apply(self, ctx: Context) -> None:
        comparison = ctx.places[self.comparison]
        opposite = ctx.edit.emit(
            comparison, _OPPOSITE[comparison.opcode], comparison.type_id, *comparison.operands
        )
        ctx.edit.copy_decorations(self.comparison, opposite)
        ctx.edit.rewrite(comparison, Op.LogicalNot, opposite)


@fuzzer_pass(chance=(20, 50), recommends=("wrap_vector_synonyms",))
def invert_comparison_operators(run: PassRun) -> None:
    """Write comparisons as the negation of their opposites."""
    for comparison in run.sample(run.ctx.instructions(*_OPPOSITE)):
        run.attempt(InvertComparisonOperator(comparison.result))
