from fuzzcore.analysis import new_accesses
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Position
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.memory._picking import pointers_at_sites
from fuzzcore.transformations.memory._variables import add_variable


class AddCopyMemory(Transformation, kind="add_copy_memory"):
    """Copy what a pointer points at into a new variable, whose content is irrelevant."""

    source: Id
    before: Position
    #: Whether the variable is private to the invocation, and not local to the function.
    private: bool = False

    def applicable(self, ctx: Context) -> bool:
        before = ctx.insertion_point(self.before)
        return (
            before is not None
            and new_accesses.can_load(ctx, self.source, before)
            and ctx.type_of(self.source).pointee.is_storable
        )

    def apply(self, ctx: Context) -> None:
        before, type_ = ctx.site(self.before), ctx.type_of(self.source).pointee
        variable = add_variable(ctx, before.owner.function, type_, self.private)
        ctx.facts.mark_pointee_irrelevant(variable)
        ctx.edit.emit(before, Op.CopyMemory, 0, variable, self.source)


@fuzzer_pass(
    chance=(10, 40), recommends=("replace_copy_memories_with_loads_stores", "add_loads", "add_stores")
)
def add_copy_memories(run: PassRun) -> None:
    """Copy memory into new variables."""
    for before, pointer in pointers_at_sites(run, lambda pointee: pointee.is_storable and pointee.is_small):
        run.attempt(AddCopyMemory(pointer, before.position, run.rng.coin()))
