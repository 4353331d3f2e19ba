from itertools import islice

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation


class AddGlobalVariable(Transformation, kind="add_global_variable"):
    """Declare a private variable that starts at zero, and whose content is irrelevant."""

    type: Id

    def applicable(self, ctx: Context) -> bool:
        type_ = ctx.types.get(self.type)
        return type_ is not None and type_.is_storable and type_.is_small

    def apply(self, ctx: Context) -> None:
        type_ = ctx.types[self.type]
        pointer = ctx.declare.pointer_type(StorageClass.Private, type_)
        ctx.facts.mark_pointee_irrelevant(ctx.edit.add_global_variable(pointer.id, ctx.declare.zero(type_)))


@fuzzer_pass(chance=(5, 25), recommends=("add_access_chains", "add_loads", "add_stores"))
def add_global_variables(run: PassRun) -> None:
    """Add private variables for stores to write to."""
    for type_ in islice(run.sample(run.ctx.types.small()), 4):
        run.attempt(AddGlobalVariable(type_.id))
