from fuzzcore.analysis.type_table import allows_arithmetic
from fuzzcore.context import Context
from fuzzcore.passes import DECLARING_STEPS
from fuzzcore.spirv.enums import Op
from fuzzcore.transformation import Transformation


class AddTypeFloat(Transformation, kind="add_type_float"):
    """Declare a float type of a width that the module's capabilities allow."""

    width: int

    def applicable(self, ctx: Context) -> bool:
        return allows_arithmetic(ctx.capabilities, Op.TypeFloat, self.width) and not ctx.declare.find(
            Op.TypeFloat, 0, (self.width,)
        )

    def apply(self, ctx: Context) -> None:
        ctx.edit.add_global(Op.TypeFloat, 0, self.width)


DECLARING_STEPS[Op.TypeFloat] = lambda _type, words, _: AddTypeFloat(*words)
