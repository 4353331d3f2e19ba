from fuzzcore.context import Context
from fuzzcore.passes import DECLARING_STEPS
from fuzzcore.spirv.enums import Op
from fuzzcore.transformation import Transformation


class AddConstantBoolean(Transformation, kind="add_constant_boolean"):
    """Declare true or false."""

    value: bool
    irrelevant: bool = False

    def applicable(self, ctx: Context) -> bool:
        return True

    def apply(self, ctx: Context) -> None:
        opcode = Op.ConstantTrue if self.value else Op.ConstantFalse
        ctx.edit.add_global(opcode, ctx.declare.bool_type().id, irrelevant=self.irrelevant)


DECLARING_STEPS[Op.ConstantTrue] = lambda _type, _, irrelevant: AddConstantBoolean(True, irrelevant)
DECLARING_STEPS[Op.ConstantFalse] = lambda _type, _, irrelevant: AddConstantBoolean(False, irrelevant)
