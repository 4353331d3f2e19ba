from fuzzcore.analysis import memory, new_accesses
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id, Position
from fuzzcore.spirv.opcodes import ATOMICS
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.memory._picking import pointers_at_sites


class Load(Transformation, kind="load"):
    """Read through a pointer, plainly or with a relaxed atomic, to give later steps a value."""

    pointer: Id
    before: Position
    atomic: bool = False

    def applicable(self, ctx: Context) -> bool:
        before = ctx.insertion_point(self.before)
        return (
            before is not None
            and new_accesses.can_load(ctx, self.pointer, before, self.atomic)
            and (not self.atomic or new_accesses.can_be_atomic(ctx, self.pointer, before.owner.function))
        )

    def apply(self, ctx: Context) -> None:
        before, type_ = ctx.site(self.before), ctx.type_of(self.pointer).pointee
        if self.atomic:
            scope, relaxed = (
                ctx.declare.uint(new_accesses.atomic_scope(ctx, self.pointer)),
                ctx.declare.uint(0),
            )
            result = ctx.edit.emit(before, Op.AtomicLoad, type_.id, self.pointer, scope, relaxed)
        else:
            result = ctx.edit.emit(before, Op.Load, type_.id, self.pointer)
        ctx.edit.copy_decorations(self.pointer, result, Decoration.NonUniform)
        if ctx.facts.is_pointee_irrelevant(self.pointer) or memory.is_shared(ctx, self.pointer):
            ctx.facts.mark_irrelevant(result)


@fuzzer_pass(chance=(10, 50), recommends=("replace_irrelevant_ids", "construct_composites", "add_stores"))
def add_loads(run: PassRun) -> None:
    """Load through pointers at random places, and again right after an access."""
    if run.rng.percent(25):
        for access in run.sample(run.ctx.instructions(Op.Load, Op.Store, *ATOMICS)):
            body = access.owner.instructions
            _load(run, access.pointer, body[body.index(access) + 1].position, access.opcode in ATOMICS)
    for before, pointer in pointers_at_sites(run, lambda pointee: pointee.is_small):
        _load(run, pointer, before.position, False)


def _load(run: PassRun, pointer: Id, before: Position, prefer_atomic: bool) -> None:
    if not ((prefer_atomic or run.rng.coin()) and run.attempt(Load(pointer, before, atomic=True))):
        run.attempt(Load(pointer, before))
