from fuzzcore.context import Context
from fuzzcore.passes import DECLARING_STEPS
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation


class AddGlobalUndef(Transformation, kind="add_global_undef"):
    """Declare an undefined value of a type."""

    type: Id

    def applicable(self, ctx: Context) -> bool:
        return self.type in ctx.types and ctx.types[self.type].is_plain

    def apply(self, ctx: Context) -> None:
        ctx.edit.add_global(Op.Undef, self.type)


DECLARING_STEPS[Op.Undef] = lambda type_, *_: AddGlobalUndef(type_)
