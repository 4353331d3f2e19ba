from fuzzcore.context import Context
from fuzzcore.passes import DECLARING_STEPS
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation

#: One of the specification's universal limits.
_MOST_MEMBERS = 16383


class AddTypeStruct(Transformation, kind="add_type_struct"):
    """Declare a struct, which may look just like another."""

    members: tuple[Id, ...]

    def applicable(self, ctx: Context) -> bool:
        return 0 < len(self.members) <= _MOST_MEMBERS and all(
            id_ in ctx.types and ctx.types[id_].is_plain for id_ in self.members
        )

    def apply(self, ctx: Context) -> None:
        ctx.edit.add_global(Op.TypeStruct, 0, *self.members)


DECLARING_STEPS[Op.TypeStruct] = lambda _type, words, _: AddTypeStruct(words)
