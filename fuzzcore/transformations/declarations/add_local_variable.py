from itertools import islice

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation


class AddLocalVariable(Transformation, kind="add_local_variable"):
    """Declare a function's variable that starts at zero, and whose content is irrelevant."""

    function: Id
    type: Id

    def applicable(self, ctx: Context) -> bool:
        function, type_ = ctx.functions.get(self.function), ctx.types.get(self.type)
        return bool(function and function.blocks and type_ and type_.is_storable and type_.is_small)

    def apply(self, ctx: Context) -> None:
        type_ = ctx.types[self.type]
        pointer = ctx.declare.pointer_type(StorageClass.Function, type_)
        variable = ctx.edit.add_local_variable(
            ctx.functions[self.function], pointer.id, ctx.declare.zero(type_)
        )
        ctx.facts.mark_pointee_irrelevant(variable)


@fuzzer_pass(chance=(10, 40), recommends=("add_access_chains", "add_loads", "add_stores"))
def add_local_variables(run: PassRun) -> None:
    """Add local variables for stores to write to."""
    for type_ in islice(run.sample(run.ctx.types.small()), 6):
        run.attempt(AddLocalVariable(run.rng.choice(run.ctx.module.functions).id, type_.id))
