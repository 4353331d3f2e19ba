from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.synonyms.recording import keep_non_uniform

_STATIC = (Op.CompositeExtract, Op.CompositeInsert)


class MakeVectorOperationDynamic(Transformation, kind="make_vector_operation_dynamic"):
    """Give an extract from a vector, or an insert into one, an id for its index in place of a literal.

    The id is a constant, which later steps can hide. A vector inside another composite is taken out first.
    """

    operation: Id
    signed_index: bool = False

    def applicable(self, ctx: Context) -> bool:
        operation = ctx.in_body(self.operation)
        return (
            operation is not None
            and operation.opcode in _STATIC
            and ctx.can_insert_before(operation)
            and _indexed_vector(ctx, operation) is not None
        )

    def apply(self, ctx: Context) -> None:
        operation, edit = ctx.places[self.operation], ctx.edit
        type_, composite = _indexed_vector(ctx, operation), operation.composite
        assert type_ is not None
        *outer, last = operation.indices
        index = ctx.declare.constant(ctx.declare.int_type(signed=self.signed_index), last)
        vector = composite
        if outer:
            vector = edit.emit(operation, Op.CompositeExtract, type_.id, composite, *outer)
            keep_non_uniform(ctx, vector, [composite])
        if operation.opcode == Op.CompositeExtract:
            edit.rewrite(operation, Op.VectorExtractDynamic, vector, index)
        elif outer:
            changed = edit.emit(
                operation, Op.VectorInsertDynamic, type_.id, vector, operation.inserted, index
            )
            keep_non_uniform(ctx, changed, [operation.result])
            edit.rewrite(operation, Op.CompositeInsert, changed, composite, *outer)
        else:
            edit.rewrite(operation, Op.VectorInsertDynamic, vector, operation.inserted, index)


def _indexed_vector(ctx: Context, operation: Instruction) -> Type | None:
    """The plain vector that the last index selects from."""
    found = ctx.type_of(operation.composite).at(operation.indices[:-1]) if operation.indices else None
    return found if found is not None and found.is_vector and found.is_plain else None


@fuzzer_pass(chance=(20, 90), recommends=("obfuscate_constants", "add_equation_instructions"))
def make_vector_operations_dynamic(run: PassRun) -> None:
    """Turn the literal indices of vector extracts and inserts into ids."""
    for operation in run.sample(run.ctx.instructions(*_STATIC)):
        run.attempt(MakeVectorOperationDynamic(operation.result, run.rng.coin()))
