"""Makes a function end: its loops share one counter, and each is left once that has run out."""

from fuzzcore.analysis.new_edges import uses_stay_dominated
from fuzzcore.context import Context
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.module import Block, Function


def limit_loops(ctx: Context, function: Function, limit: int) -> bool:
    """Afterwards no block runs more than `limit` times in one call.

    False, with nothing changed, if some loop cannot be left from its back edge.
    """
    loops = [
        (back, header, ctx.block_at(header.merge.merge_block))
        for header in function.blocks
        if header.merge is not None and header.is_loop_header
        for back in ctx.predecessors(header)
        if ctx.dominates(header, back)
    ]
    if any(back.terminator.opcode == Op.Switch for back, _, _ in loops):
        return False
    if not uses_stay_dominated(ctx, [(back, merge) for back, _, merge in loops]):
        return False
    if loops:
        pointer = ctx.declare.pointer_type(StorageClass.Function, ctx.declare.int_type())
        counter = ctx.edit.add_local_variable(function, pointer.id, ctx.declare.uint(0))
        for back, header, merge in loops:
            _limit(ctx, back, header, merge, counter, limit)
    return True


def _limit(ctx: Context, back: Block, header: Block, merge: Block, counter: Id, limit: int) -> None:
    edit, declare, end, branch = ctx.edit, ctx.declare, back.end, back.terminator
    uint, boolean = declare.int_type().id, declare.bool_type().id
    trips = edit.emit(end, Op.IAdd, uint, edit.emit(end, Op.Load, uint, counter), declare.uint(1))
    edit.emit(end, Op.Store, 0, counter, trips)
    if merge.id not in branch.targets:
        for phi in merge.phis:
            edit.set_incoming(phi, phi.incoming | {back.id: declare.zero(ctx.types[phi.type_id])})
        goes_on = edit.emit(end, Op.ULessThan, boolean, trips, declare.uint(limit))
        edit.rewrite(branch, Op.BranchConditional, goes_on, header.id, merge.id)
        return
    goes_on_if_true = branch.targets[0] == header.id
    compare, join = (Op.ULessThan, Op.LogicalAnd) if goes_on_if_true else (Op.UGreaterThanEqual, Op.LogicalOr)
    compared = edit.emit(end, compare, boolean, trips, declare.uint(limit))
    edit.set_operand(branch, 0, edit.emit(end, join, boolean, branch.condition, compared))
