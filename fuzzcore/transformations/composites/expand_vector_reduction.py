from itertools import islice

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.synonyms.equation_instruction import reduce_copies
from fuzzcore.transformations.synonyms.recording import Part, can_recompute, record_copy, record_parts
from fuzzcore.transformations.synonyms.replace_id_with_synonym import use_synonym

_JOINS: dict[int, int] = {Op.Any: Op.LogicalOr, Op.All: Op.LogicalAnd}


class ExpandVectorReduction(Transformation, kind="expand_vector_reduction"):
    """Compute an `OpAny` or an `OpAll` again, one component at a time."""

    reduction: Id

    def applicable(self, ctx: Context) -> bool:
        reduction = ctx.in_body(self.reduction)
        return reduction is not None and reduction.opcode in _JOINS and can_recompute(ctx, reduction)

    def apply(self, ctx: Context) -> None:
        reduction, result = ctx.places[self.reduction], ctx.fresh()
        vector, boolean, join = reduction.composite, reduction.type_id, _JOINS[reduction.opcode]
        components = []
        for n in range(ctx.type_of(vector).count):
            components.append(ctx.edit.emit(reduction, Op.CompositeExtract, boolean, vector, n))
            record_parts(ctx, components[-1], [Part((), vector, (n,))])
        so_far, *middle, last = components
        for component in middle:
            so_far = ctx.edit.emit(reduction, join, boolean, so_far, component)
        ctx.edit.emit(reduction, join, boolean, so_far, last, result=result)
        record_copy(ctx, result, self.reduction)


@fuzzer_pass(chance=(20, 90), recommends=("apply_id_synonyms",))
def expand_vector_reductions(run: PassRun) -> None:
    """Spell out `OpAny` and `OpAll`. A module that has none gets one or two, on its conditions."""
    ctx = run.ctx
    if not ctx.instructions(*_JOINS):
        for user in islice(run.sample(ctx.instructions(Op.BranchConditional)), 2):
            reduced = reduce_copies(run, user.condition, user.owner.end)
            use_synonym(run, user.condition, reduced)
    for reduction in run.sample(ctx.instructions(*_JOINS)):
        use_synonym(run, reduction.result, run.make(ExpandVectorReduction(reduction.result)))
