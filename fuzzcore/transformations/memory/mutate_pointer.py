from fuzzcore.analysis import memory, new_accesses
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Position
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.memory._picking import pointers_at_sites


class MutatePointer(Transformation, kind="mutate_pointer"):
    """Save what a pointer points at, overwrite it with an irrelevant value, and put it back.

    Never in live code on memory that another invocation could see in between.
    """

    pointer: Id
    before: Position

    def applicable(self, ctx: Context) -> bool:
        before = ctx.insertion_point(self.before)
        if before is None or not new_accesses.can_load(ctx, self.pointer, before):
            return False
        # Other steps may reorder the accesses to irrelevant memory, and so keep the irrelevant value.
        return new_accesses.may_gain_store(ctx, self.pointer, before.owner.function) and (
            ctx.facts.is_dead(before.block)
            or not (memory.is_shared(ctx, self.pointer) or ctx.facts.is_pointee_irrelevant(self.pointer))
        )

    def apply(self, ctx: Context) -> None:
        before, type_ = ctx.site(self.before), ctx.type_of(self.pointer).pointee
        saved = ctx.edit.emit(before, Op.Load, type_.id, self.pointer)
        ctx.edit.emit(before, Op.Store, 0, self.pointer, ctx.declare.placeholder(type_))
        ctx.edit.emit(before, Op.Store, 0, self.pointer, saved)


@fuzzer_pass(chance=(10, 50), recommends=("replace_irrelevant_ids", "split_blocks"))
def mutate_pointers(run: PassRun) -> None:
    """Overwrite memory for a moment."""
    for before, pointer in pointers_at_sites(run, lambda pointee: pointee.is_small):
        run.attempt(MutatePointer(pointer, before.position))
