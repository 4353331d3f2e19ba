from fuzzcore.analysis.type_table import allows_arithmetic
from fuzzcore.context import Context
from fuzzcore.passes import DECLARING_STEPS
from fuzzcore.spirv.enums import Op
from fuzzcore.transformation import Transformation


class AddTypeInt(Transformation, kind="add_type_int"):
    """Declare an integer type of a width that the module's capabilities allow."""

    width: int
    signed: bool

    def applicable(self, ctx: Context) -> bool:
        return allows_arithmetic(ctx.capabilities, Op.TypeInt, self.width) and not ctx.declare.find(
            Op.TypeInt, 0, (self.width, int(self.signed))
        )

    def apply(self, ctx: Context) -> None:
        ctx.edit.add_global(Op.TypeInt, 0, self.width, int(self.signed))


DECLARING_STEPS[Op.TypeInt] = lambda _type, words, _: AddTypeInt(words[0], bool(words[1]))
