from fuzzcore.context import Context
from fuzzcore.passes import DECLARING_STEPS
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation


class AddTypePointer(Transformation, kind="add_type_pointer"):
    """Declare a pointer to function or private memory."""

    storage_class: int
    pointee: Id

    def applicable(self, ctx: Context) -> bool:
        pointee = ctx.types.get(self.pointee)
        return (
            self.storage_class in (StorageClass.Function, StorageClass.Private)
            and pointee is not None
            and pointee.is_storable
        )

    def apply(self, ctx: Context) -> None:
        ctx.edit.add_global(Op.TypePointer, 0, self.storage_class, self.pointee)


DECLARING_STEPS[Op.TypePointer] = lambda _type, words, _: AddTypePointer(*words)
