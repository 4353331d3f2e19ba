from fuzzcore.analysis.undefined_results import SHIFTS, makes_promises
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.synonyms.recording import Part, can_recompute, record_parts
from fuzzcore.transformations.synonyms.replace_id_with_synonym import use_synonym

#: Not defined for all operands, so every component gets the ones that are known to do.
_PARTIAL = SHIFTS | {Op.UDiv, Op.SDiv, Op.UMod, Op.SRem, Op.SMod, Op.FDiv}
#: Float comparisons are left out. Their two copies could come to differ over an operand's last bit,
#: and integer and boolean synonyms have to be exact, because equations cancel them against each other.
_COMPONENTWISE = frozenset(
    _PARTIAL
    | {Op.IAdd, Op.ISub, Op.IMul, Op.SNegate, Op.FAdd, Op.FSub, Op.FMul, Op.FNegate}
    | {Op.BitwiseAnd, Op.BitwiseOr, Op.BitwiseXor, Op.Not}
    | {Op.LogicalAnd, Op.LogicalOr, Op.LogicalNot, Op.LogicalEqual, Op.LogicalNotEqual}
    | {Op.IEqual, Op.INotEqual}
    | {Op.ULessThan, Op.ULessThanEqual, Op.UGreaterThan, Op.UGreaterThanEqual}
    | {Op.SLessThan, Op.SLessThanEqual, Op.SGreaterThan, Op.SGreaterThanEqual}
)


class WrapVectorSynonym(Transformation, kind="wrap_vector_synonym"):
    """Compute a scalar operation again, as one component of a vector operation.

    The other components hold irrelevant values, unless those could make the operation undefined.
    """

    operation: Id
    count: int
    component: int

    def applicable(self, ctx: Context) -> bool:
        operation = ctx.in_body(self.operation)
        return (
            operation is not None
            and operation.opcode in _COMPONENTWISE
            and 2 <= self.count <= 4
            and self.component < self.count
            and ctx.type_of(self.operation).is_scalar
            and can_recompute(ctx, operation)
            and not makes_promises(ctx, self.operation)
        )

    def apply(self, ctx: Context) -> None:
        operation, result = ctx.places[self.operation], ctx.fresh()
        vectors = [self._wrap(ctx, operation, operand) for operand in operation.operands]
        type_ = ctx.declare.vector_type(ctx.type_of(self.operation), self.count)
        wide = ctx.edit.emit(operation, operation.opcode, type_.id, *vectors)
        ctx.edit.copy_decorations(self.operation, wide, Decoration.NoContraction, Decoration.RelaxedPrecision)
        record_parts(ctx, wide, [Part((self.component,), self.operation)])
        ctx.edit.emit(operation, Op.CompositeExtract, operation.type_id, wide, self.component, result=result)
        record_parts(ctx, result, [Part((), wide, (self.component,))])

    def _wrap(self, ctx: Context, operation: Instruction, operand: Id) -> Id:
        scalar = ctx.type_of(operand)
        type_ = ctx.declare.vector_type(scalar, self.count)
        other = operand if operation.opcode in _PARTIAL else ctx.declare.zero(scalar, irrelevant=True)
        components = [operand if n == self.component else other for n in range(self.count)]
        vector = ctx.edit.emit(operation, Op.CompositeConstruct, type_.id, *components)
        record_parts(ctx, vector, [Part((self.component,), operand)])
        return vector


@fuzzer_pass(
    chance=(10, 70),
    recommends=("apply_id_synonyms", "replace_irrelevant_ids", "make_vector_operations_dynamic"),
)
def wrap_vector_synonyms(run: PassRun) -> None:
    """Do scalar arithmetic, logic and integer comparisons again in vectors."""
    for operation in run.sample(run.ctx.instructions(*_COMPONENTWISE)):
        count = run.rng.between(2, 4)
        step = WrapVectorSynonym(operation.result, count, run.rng.below(count))
        use_synonym(run, operation.result, run.make(step))
