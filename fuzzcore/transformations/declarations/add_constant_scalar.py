from fuzzcore.context import Context
from fuzzcore.passes import DECLARING_STEPS
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation


class AddConstantScalar(Transformation, kind="add_constant_scalar"):
    """Declare an integer or a float, given by its bits."""

    type: Id
    words: tuple[int, ...]
    irrelevant: bool = False

    def applicable(self, ctx: Context) -> bool:
        type_ = ctx.types.get(self.type)
        if (
            type_ is None
            or not type_.is_plain
            or not type_.width
            or len(self.words) != 1 + (type_.width > 32)
        ):
            return False
        if type_.is_float:
            return all(word >> min(type_.width, 32) == 0 for word in self.words)
        return type_.encode(type_.decode(self.words)) == self.words

    def apply(self, ctx: Context) -> None:
        ctx.edit.add_global(Op.Constant, self.type, *self.words, irrelevant=self.irrelevant)


DECLARING_STEPS[Op.Constant] = AddConstantScalar
