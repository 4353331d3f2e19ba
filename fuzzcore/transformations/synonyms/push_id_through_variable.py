from fuzzcore.analysis.new_calls import may_gain_live_calls
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id, Position
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.synonyms.recording import record_copy
from fuzzcore.transformations.synonyms.replace_id_with_synonym import use_synonym


class PushIdThroughVariable(Transformation, kind="push_id_through_variable"):
    """Store a small value in a new variable, and load it again."""

    value: Id
    before: Position
    #: A global variable in place of one of the function's.
    private: bool = False
    initialised: bool = False

    def applicable(self, ctx: Context) -> bool:
        before = ctx.insertion_point(self.before)
        if before is None or not ctx.available_value(self.value, before):
            return False
        type_ = ctx.type_of(self.value)
        # A livesafe function may write only irrelevant memory, and so may whatever it calls.
        return (
            type_.is_storable
            and type_.is_small
            and not (self.private and may_gain_live_calls(ctx, before.owner.function))
        )

    def apply(self, ctx: Context) -> None:
        before, type_, result = ctx.site(self.before), ctx.type_of(self.value), ctx.fresh()
        pointer = ctx.declare.pointer_type(
            StorageClass.Private if self.private else StorageClass.Function, type_
        )
        initializer = ctx.declare.zero(type_) if self.initialised else 0
        variable = ctx.edit.add_variable(before.owner.function, pointer.id, initializer)
        ctx.edit.emit(before, Op.Store, 0, variable, self.value)
        ctx.edit.emit(before, Op.Load, type_.id, variable, result=result)
        record_copy(ctx, result, self.value)


@fuzzer_pass(
    chance=(10, 50), recommends=("apply_id_synonyms", "add_loads", "add_stores", "outline_functions")
)
def push_ids_through_variables(run: PassRun) -> None:
    """Send values that are in use through memory."""
    for before, value in run.operands():
        step = PushIdThroughVariable(value, before.position, run.rng.coin(), run.rng.coin())
        use_synonym(run, value, run.make(step))
