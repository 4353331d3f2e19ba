from fuzzcore.analysis import memory
from fuzzcore.analysis.effects import is_pure
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction, Place
from fuzzcore.spirv.opcodes import ACCESS_CHAINS
from fuzzcore.transformation import Transformation


class ReplaceLoadStoreWithCopyMemory(Transformation, kind="replace_load_store_with_copy_memory"):
    """Turn the store of a loaded value into a memory copy, if the source cannot have changed meanwhile.

    The load stays, for its other users.
    """

    store: Place

    def applicable(self, ctx: Context) -> bool:
        store = ctx.in_body(self.store)
        if store is None or store.opcode != Op.Store:
            return False
        load = ctx.places[store.stored]
        if load.opcode != Op.Load or load.block is not store.block or not ctx.types[load.type_id].is_plain:
            return False
        if not (_is_ordinary(ctx, load) and _is_ordinary(ctx, store)):
            return False
        body = store.owner.instructions
        between = body[body.index(load) + 1 : body.index(store) + 1]
        return all(_leaves_alone(ctx, instruction, load.pointer) for instruction in between)

    def apply(self, ctx: Context) -> None:
        store = ctx.places[self.store]
        ctx.edit.rewrite(store, Op.CopyMemory, store.pointer, ctx.places[store.stored].pointer)


def _is_ordinary(ctx: Context, access: Instruction) -> bool:
    return (
        memory.pointer_type(ctx, access.pointer) is not None
        and memory.root(ctx, access.pointer) is not None
        and not any(access.memory_operands)
        and not memory.is_volatile(ctx, access.pointer)
    )


def _leaves_alone(ctx: Context, instruction: Instruction, source: Id) -> bool:
    """Neither writes the source, nor synchronises with an invocation that may."""
    if instruction.opcode in (Op.Store, Op.CopyMemory):
        return not memory.may_alias(ctx, instruction.pointer, source)
    return (
        instruction.opcode == Op.Load
        or instruction.opcode in ACCESS_CHAINS
        or is_pure(ctx, instruction)
        or ctx.is_debug(instruction)
    )


@fuzzer_pass(chance=(20, 90))
def replace_loads_stores_with_copy_memories(run: PassRun) -> None:
    """Turn stores of loaded values into memory copies."""
    ctx = run.ctx
    stores = [store for store in ctx.instructions(Op.Store) if ctx.places[store.stored].opcode == Op.Load]
    for store in run.sample(stores):
        run.attempt(ReplaceLoadStoreWithCopyMemory(store.place))
