"""A copy of one trip of a loop, which runs just before the loop's header."""

from typing import Literal

from fuzzcore.analysis.loops import Loop, leaves_switch
from fuzzcore.context import Context
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block
from fuzzcore.transformations.loops._reshaping import add_block_like, copy_blocks, copy_edge, new_names

#: What the copy stands in, so that its continues have a construct to leave.
Frame = Literal["none", "switch", "loop"]


def frame_for(ctx: Context, loop: Loop) -> Frame:
    """A switch with no case will do, unless a continue is in a switch of its own."""
    if loop.continue_target is loop.header:
        return "none"
    sources = ctx.predecessors(loop.continue_target)
    if any(leaves_switch(ctx, loop, source) for source in sources):
        return "loop"
    last = sources[0]
    around = ctx.constructs(last.function).innermost[last]
    falls_through = (
        len(sources) == 1
        and (last is loop.header or (last.merge is None and around and around.header is loop.header))
        and all(block in (loop.continue_target, loop.merge) for block in ctx.successors(last))
    )
    return "none" if falls_through else "switch"


def copy_trip(ctx: Context, loop: Loop, before: Block, frame: Frame) -> None:
    """Put the copy on the edge from `before`, the only one into a closed loop.

    It breaks to the loop's merge block, and the caller has to make that a way out of a construct.
    """
    edit, header = ctx.edit, loop.header
    if frame == "switch":
        before = edit.gather_edges(header, [before], ctx.fresh("switch"))
    renamed = new_names(ctx, loop.blocks, "trip")
    copies = copy_blocks(ctx, loop.blocks, before, renamed)
    first, latch = copies[header], copies[loop.latch]
    edit.retarget(before, header, first)
    edit.drop_predecessor(header, before)
    copy_edge(ctx, loop.latch, header, renamed)
    for block in loop.exits:
        copy_edge(ctx, block, loop.merge, renamed)
    if frame == "loop":
        _make_loop_of_one_trip(ctx, loop, copies)
        return
    edit.retarget(latch, first, header)
    edit.drop_predecessor(first, latch)
    if frame == "switch":
        edit.make_selection(before, copies[loop.continue_target], Op.Switch, ctx.declare.uint(0), first.id)


def _make_loop_of_one_trip(ctx: Context, loop: Loop, copies: dict[Block, Block]) -> None:
    """All ways out of the copy meet in its merge block, where a flag tells whether the loop goes on."""
    edit, declare, header, merge = ctx.edit, ctx.declare, loop.header, loop.merge
    first, latch = copies[header], copies[loop.latch]
    join = add_block_like(ctx, header, copies[loop.blocks[-1]], "join")
    breaks = [copies[block] for block in loop.exits if block is not loop.latch]
    for phi in header.phis + merge.phis:
        _route(ctx, phi, [*breaks, latch], join)

    branch = latch.terminator
    goes_on = branch.targets[0] == first.id
    flags = {block.id: declare.boolean(not goes_on) for block in breaks}
    flags[latch.id] = branch.condition if loop.latch in loop.exits else declare.boolean(goes_on)
    flag = edit.add_phi(join, declare.bool_type().id, flags, ctx.fresh("flag"))
    arms = (header.id, merge.id) if goes_on else (merge.id, header.id)
    edit.emit(join, Op.BranchConditional, 0, flag, *arms)

    for block in breaks:
        edit.retarget(block, merge, join)
    edit.rewrite(branch, Op.BranchConditional, declare.boolean(False), first.id, join.id)
    edit.emit(first.terminator, Op.LoopMerge, 0, join.id, copies[loop.continue_target].id, 0)
    ctx.work.note_loop(first, 1)


def _route(ctx: Context, phi: Instruction, sources: list[Block], join: Block) -> None:
    """Make a phi take from `join` what it took from any of that block's predecessors."""
    kept = phi.incoming
    incoming: dict[Id, Id] = {
        block.id: kept.pop(block.id, 0) or ctx.declare.placeholder(ctx.types[phi.type_id])
        for block in sources
    }
    ctx.edit.set_incoming(phi, kept | {join.id: ctx.edit.add_phi_like(join, phi, incoming)})
