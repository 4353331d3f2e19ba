from fuzzcore.context import Context
from fuzzcore.passes import DECLARING_STEPS
from fuzzcore.spirv.enums import Capability, Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation


class AddTypeMatrix(Transformation, kind="add_type_matrix"):
    """Declare a matrix of two to four float vectors."""

    column: Id
    count: int

    def applicable(self, ctx: Context) -> bool:
        column = ctx.types.get(self.column)
        return (
            column is not None
            and column.is_vector
            and column.is_plain
            and column.has_floats
            and 2 <= self.count <= 4
            and Capability.Matrix in ctx.capabilities
            and not ctx.declare.find(Op.TypeMatrix, 0, (self.column, self.count))
        )

    def apply(self, ctx: Context) -> None:
        ctx.edit.add_global(Op.TypeMatrix, 0, self.column, self.count)


DECLARING_STEPS[Op.TypeMatrix] = lambda _type, words, _: AddTypeMatrix(*words)
