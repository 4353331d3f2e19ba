from fuzzcore.analysis.new_calls import may_gain_live_calls
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.memory._variables import add_variable


class ReplaceCopyObjectWithStoreLoad(Transformation, kind="replace_copy_object_with_store_load"):
    """Make a copy of a value by storing it in a new variable and loading it again."""

    copy: Id
    #: Whether the variable is private to the invocation, and not local to the function.
    private: bool = False

    def applicable(self, ctx: Context) -> bool:
        copy = ctx.in_body(self.copy)
        if copy is None or copy.opcode != Op.CopyObject or not ctx.can_insert_before(copy):
            return False
        type_ = ctx.types[copy.type_id]
        # Once the function is inlined, a new call of it could overwrite a private variable before the load.
        is_exposed = self.private and may_gain_live_calls(ctx, copy.owner.function)
        return type_.is_storable and type_.is_small and not is_exposed

    def apply(self, ctx: Context) -> None:
        copy = ctx.places[self.copy]
        variable = add_variable(ctx, copy.owner.function, ctx.types[copy.type_id], self.private)
        ctx.edit.emit(copy, Op.Store, 0, variable, *copy.ids)
        ctx.edit.rewrite(copy, Op.Load, variable)


@fuzzer_pass(chance=(20, 90), recommends=("replace_loads_stores_with_copy_memories", "mutate_pointers"))
def replace_copy_objects_with_stores_loads(run: PassRun) -> None:
    """Send copies of values through memory."""
    for copy in run.sample(run.ctx.instructions(Op.CopyObject)):
        run.attempt(ReplaceCopyObjectWithStoreLoad(copy.result, run.rng.coin()))
