from fuzzcore.context import Context
from fuzzcore.passes import DECLARING_STEPS
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation

#: One of the specification's universal limits.
_MOST_PARAMETERS = 255


class AddTypeFunction(Transformation, kind="add_type_function"):
    """Declare the type of a function that takes and returns plain values."""

    returns: Id
    parameters: tuple[Id, ...]

    def applicable(self, ctx: Context) -> bool:
        returns = ctx.types.get(self.returns)
        return (
            returns is not None
            and (returns.is_void or returns.is_plain)
            and len(self.parameters) <= _MOST_PARAMETERS
            and all(id_ in ctx.types and ctx.types[id_].is_plain for id_ in self.parameters)
            and not ctx.declare.find(Op.TypeFunction, 0, (self.returns, *self.parameters))
        )

    def apply(self, ctx: Context) -> None:
        ctx.edit.add_global(Op.TypeFunction, 0, self.returns, *self.parameters)


DECLARING_STEPS[Op.TypeFunction] = lambda _type, words, _: AddTypeFunction(words[0], words[1:])
