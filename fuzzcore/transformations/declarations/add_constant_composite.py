from fuzzcore.context import Context
from fuzzcore.passes import DECLARING_STEPS
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.opcodes import CONSTANTS
from fuzzcore.transformation import Transformation


class AddConstantComposite(Transformation, kind="add_constant_composite"):
    """Declare a composite of other constants."""

    type: Id
    components: tuple[Id, ...]
    irrelevant: bool = False

    def applicable(self, ctx: Context) -> bool:
        type_ = ctx.types.get(self.type)
        if (
            type_ is None
            or not (type_.is_composite and type_.is_plain)
            or type_.count != len(self.components)
        ):
            return False
        return all(
            (component := ctx.value(id_)) is not None
            and component.opcode in CONSTANTS
            and component.type_id == type_.component(n).id
            for n, id_ in enumerate(self.components)
        )

    def apply(self, ctx: Context) -> None:
        ctx.edit.add_global(Op.ConstantComposite, self.type, *self.components, irrelevant=self.irrelevant)


DECLARING_STEPS[Op.ConstantComposite] = AddConstantComposite
