from fuzzcore.analysis import memory
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import MemoryAccess, Op
from fuzzcore.spirv.instruction import Place
from fuzzcore.transformation import Transformation


class ReplaceCopyMemoryWithLoadStore(Transformation, kind="replace_copy_memory_with_load_store"):
    """Spell out a memory copy as a load and a store, each with its share of the memory operands."""

    copy: Place

    def applicable(self, ctx: Context) -> bool:
        copy = ctx.in_body(self.copy)
        if copy is None or copy.opcode != Op.CopyMemory or not ctx.can_insert_before(copy):
            return False
        source, target = memory.pointer_type(ctx, copy.source), memory.pointer_type(ctx, copy.pointer)
        return bool(source and target and source.pointee is target.pointee and source.pointee.is_plain)

    def apply(self, ctx: Context) -> None:
        copy = ctx.places[self.copy]
        for_target, for_source = _masks(copy.memory_operands)
        loading = _without(for_source, MemoryAccess.MakePointerAvailable)
        storing = _without(for_target, MemoryAccess.MakePointerVisible)
        value = ctx.edit.emit(copy, Op.Load, ctx.type_of(copy.source).pointee.id, copy.source, *loading)
        ctx.edit.rewrite(copy, Op.Store, copy.pointer, value, *storing)


def _masks(operands: tuple[int, ...]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The target's mask and the source's, with their parameters. A single mask holds for both."""
    length = memory.mask_length(operands[0]) if operands else 0
    return operands[:length], operands[length:] or operands


def _without(operands: tuple[int, ...], dropped: int) -> tuple[int, ...]:
    if not operands:
        return ()
    bits = [bit for bit in memory.BITS_WITH_PARAMETER if operands[0] & bit]
    kept = [word for bit, word in zip(bits, operands[1:], strict=True) if bit != dropped]
    return (operands[0] & ~dropped, *kept)


@fuzzer_pass(chance=(20, 90))
def replace_copy_memories_with_loads_stores(run: PassRun) -> None:
    """Turn memory copies into loads and stores."""
    for copy in run.sample(run.ctx.instructions(Op.CopyMemory)):
        run.attempt(ReplaceCopyMemoryWithLoadStore(copy.place))
