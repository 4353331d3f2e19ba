from fuzzcore.context import Context
from fuzzcore.passes import DECLARING_STEPS
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation


class AddTypeVector(Transformation, kind="add_type_vector"):
    """Declare a vector of two to four scalars."""

    component: Id
    count: int

    def applicable(self, ctx: Context) -> bool:
        component = ctx.types.get(self.component)
        return (
            component is not None
            and component.is_scalar
            and component.is_plain
            and 2 <= self.count <= 4
            and not ctx.declare.find(Op.TypeVector, 0, (self.component, self.count))
        )

    def apply(self, ctx: Context) -> None:
        ctx.edit.add_global(Op.TypeVector, 0, self.component, self.count)


DECLARING_STEPS[Op.TypeVector] = lambda _type, words, _: AddTypeVector(*words)
