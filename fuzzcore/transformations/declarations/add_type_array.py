from fuzzcore.context import Context
from fuzzcore.passes import DECLARING_STEPS
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation


class AddTypeArray(Transformation, kind="add_type_array"):
    """Declare an array whose length is a constant."""

    element: Id
    length: Id

    def applicable(self, ctx: Context) -> bool:
        element = ctx.types.get(self.element)
        return element is not None and element.is_plain and (ctx.integer(self.length) or 0) > 0

    def apply(self, ctx: Context) -> None:
        ctx.edit.add_global(Op.TypeArray, 0, self.element, self.length)


DECLARING_STEPS[Op.TypeArray] = lambda _type, words, _: AddTypeArray(*words)
