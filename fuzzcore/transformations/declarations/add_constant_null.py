from fuzzcore.context import Context
from fuzzcore.passes import DECLARING_STEPS
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation


class AddConstantNull(Transformation, kind="add_constant_null"):
    """Declare the null value of a type."""

    type: Id
    irrelevant: bool = False

    def applicable(self, ctx: Context) -> bool:
        return self.type in ctx.types and ctx.types[self.type].is_plain

    def apply(self, ctx: Context) -> None:
        ctx.edit.add_global(Op.ConstantNull, self.type, irrelevant=self.irrelevant)


DECLARING_STEPS[Op.ConstantNull] = lambda type_, _, irrelevant: AddConstantNull(type_, irrelevant)
