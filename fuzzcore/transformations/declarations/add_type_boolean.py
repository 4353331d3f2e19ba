from fuzzcore.context import Context
from fuzzcore.passes import DECLARING_STEPS
from fuzzcore.spirv.enums import Op
from fuzzcore.transformation import Transformation


class AddTypeBoolean(Transformation, kind="add_type_boolean"):
    """Declare the boolean type."""

    def applicable(self, ctx: Context) -> bool:
        return not ctx.declare.find(Op.TypeBool, 0, ())

    def apply(self, ctx: Context) -> None:
        ctx.edit.add_global(Op.TypeBool, 0)


DECLARING_STEPS[Op.TypeBool] = lambda *_: AddTypeBoolean()
