from fuzzcore.analysis import new_accesses
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction, Position
from fuzzcore.spirv.opcodes import ACCESS_CHAINS
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.declarations.add_global_variable import AddGlobalVariable
from fuzzcore.transformations.memory._picking import in_dead_blocks, pointers_at_sites, site_for


class Store(Transformation, kind="store"):
    """Write through a pointer, plainly or atomically, in a dead block or to irrelevant memory."""

    pointer: Id
    #: 0 stands for a zero of the right type.
    value: Id
    before: Position
    atomic: bool = False

    def applicable(self, ctx: Context) -> bool:
        before = ctx.insertion_point(self.before)
        if before is None or not new_accesses.can_store(ctx, self.pointer, before):
            return False
        if self.atomic and not new_accesses.can_be_atomic(ctx, self.pointer, before.owner.function):
            return False
        return not self.value or (
            ctx.is_available(self.value, before)
            and ctx.type_of(self.value) is ctx.type_of(self.pointer).pointee
            and (ctx.facts.is_dead(before.block) or new_accesses.may_hold(ctx, self.pointer, self.value))
        )

    def apply(self, ctx: Context) -> None:
        before = ctx.site(self.before)
        is_dead = ctx.facts.is_dead(before.block)
        value = self.value or ctx.declare.zero(ctx.type_of(self.pointer).pointee, irrelevant=is_dead)
        if self.atomic:
            scope, relaxed = (
                ctx.declare.uint(new_accesses.atomic_scope(ctx, self.pointer)),
                ctx.declare.uint(0),
            )
            ctx.edit.emit(before, Op.AtomicStore, 0, self.pointer, scope, relaxed, value)
        else:
            ctx.edit.emit(before, Op.Store, 0, self.pointer, value)


@fuzzer_pass(chance=(20, 60), recommends=("add_loads", "replace_irrelevant_ids", "obfuscate_constants"))
def add_stores(run: PassRun) -> None:
    """Store to any memory in dead blocks, and to irrelevant memory anywhere."""
    for store_some in run.rng.shuffled((_store_in_dead_blocks, _store_to_irrelevant_memory)):
        store_some(run)


def _store_in_dead_blocks(run: PassRun) -> None:
    for before, pointer in pointers_at_sites(run, lambda pointee: pointee.is_small, in_dead_blocks(run)):
        _store(run, pointer, before)


def _store_to_irrelevant_memory(run: PassRun) -> None:
    ctx = run.ctx
    if not ctx.facts.irrelevant_pointees() and (types := ctx.types.small()):
        run.attempt(AddGlobalVariable(run.rng.choice(types).id))
    for pointer in run.sample(ctx.facts.irrelevant_pointees() * 2):
        chains = [user for user in ctx.users(pointer.result) if user.opcode in ACCESS_CHAINS]
        chosen = run.rng.choice([pointer, *chains])
        before = site_for(run, chosen)
        if ctx.can_insert_before(before):
            _store(run, chosen.result, before)


def _store(run: PassRun, pointer: Id, before: Instruction) -> None:
    found = run.pick_of_type(before, run.ctx.type_of(pointer).pointee)
    value = found.result if found else 0
    if run.rng.coin() and run.attempt(Store(pointer, value, before.position, atomic=True)):
        return
    if not run.attempt(Store(pointer, value, before.position)) and value:
        run.attempt(Store(pointer, 0, before.position))
