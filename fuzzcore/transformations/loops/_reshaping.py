"""What peeling, unrolling and rotating share: their price, and the form that they first give a loop."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from fuzzcore.analysis.loops import Loop, can_nest_deeper, code_of, used_beyond
from fuzzcore.analysis.uniformity import may_diverge
from fuzzcore.analysis.work import CAP, Cost
from fuzzcore.context import Context
from fuzzcore.passes import PassRun
from fuzzcore.spirv.enums import LoopControl, Op
from fuzzcore.spirv.instruction import Id, Place
from fuzzcore.spirv.module import Block
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.control_flow.guards import pass_on

#: The most that one step may add to the code, with every call inlined.
_LARGEST_COPY = 300
_TRIES_PER_RUN = 3


def cost_of_copy(ctx: Context, loop: Loop, blocks: Sequence[Block]) -> Cost:
    """A copy takes its work from the loop. A driver may still go through it once more with no lane on."""
    outside = ctx.dominators(loop.header.function).parent[loop.header]
    return ctx.work.of_copy(code_of(blocks), outside, masked=True)


def can_reshape(ctx: Context, loop: Loop, cost: Cost) -> bool:
    """Invocations part at the same branches afterwards, but meet at the merge blocks of other constructs."""
    return (
        may_diverge(ctx)
        and can_nest_deeper(ctx, loop.blocks)
        and cost.size <= _LARGEST_COPY
        and ctx.work.affords(cost)
    )


def close_loop(ctx: Context, loop: Loop) -> tuple[Block, Loop]:
    """Give a loop a preheader, and a merge block whose phis alone take its values. Gives both anew.

    Its loop control keeps only the wish to be unrolled or not, since the rest speaks of its trips.
    """
    edit, header, merge = ctx.edit, loop.header, loop.merge
    is_reachable = {block.id: ctx.is_reachable(block) for block in loop.exits}
    if len(ctx.predecessors(merge)) > len(loop.exits):
        merge = edit.gather_edges(merge, loop.exits, ctx.fresh("merge"))
    for value in used_beyond(ctx, loop.blocks):
        incoming = {
            label: value.result if reached else ctx.declare.placeholder(ctx.types[value.type_id])
            for label, reached in is_reachable.items()
        }
        pass_on(ctx, value, loop.blocks, merge, incoming)
    wish = loop.instruction.operands[2] & (LoopControl.Unroll | LoopControl.DontUnroll)
    edit.rewrite(loop.instruction, Op.LoopMerge, merge.id, loop.continue_target.id, wish)
    entering = [block for block in ctx.predecessors(header) if block is not loop.latch]
    return edit.gather_edges(header, entering, ctx.fresh("preheader")), replace(loop, merge=merge)


def new_names(ctx: Context, blocks: Sequence[Block], copy: str) -> dict[Id, Id]:
    defined = [block.id for block in blocks] + [i.result for i in code_of(blocks) if i.result]
    return {id_: ctx.fresh(f"{copy} {id_}") for id_ in defined}


def copy_blocks(
    ctx: Context, blocks: Sequence[Block], after: Block, renamed: dict[Id, Id]
) -> dict[Block, Block]:
    """The copy of each. The first is a loop's header, and its copy heads nothing."""
    copies = dict(zip(blocks, ctx.edit.clone_blocks(blocks, after, renamed), strict=True))
    ctx.edit.remove(copies[blocks[0]].end)
    for block in blocks[1:]:
        ctx.work.note_same_trips(copies[block], block)
    return copies


def copy_edge(ctx: Context, source: Block, target: Block, renamed: dict[Id, Id]) -> None:
    """Give a block's phis their values for the copy of an edge."""
    for phi in target.phis:
        value = phi.incoming[source.id]
        ctx.edit.set_incoming(phi, phi.incoming | {renamed[source.id]: renamed.get(value, value)})


def add_block_like(ctx: Context, header: Block, after: Block, key: str) -> Block:
    """An empty block that is dead if a loop's header is."""
    block = ctx.edit.add_block(after, ctx.fresh(key))
    ctx.facts.inherit(block.id, header.id)
    return block


def has_room(ctx: Context) -> bool:
    """The passes stop once a third of any part of the cap is spent, which leaves the rest to other kinds."""
    return all(3 * spent <= cap for spent, cap in zip(ctx.work.spent, CAP, strict=True))


def reshape_loops(run: PassRun, kind: Callable[[Place], Transformation]) -> None:
    if may_diverge(run.ctx):
        for merge in islice(run.sample(run.ctx.instructions(Op.LoopMerge)), _TRIES_PER_RUN):
            if has_room(run.ctx):
                run.attempt(kind(merge.place))
