"""Edges that are never taken, from anywhere in a block to a merge block or a continue target."""

from fuzzcore.analysis.constructs import Construct
from fuzzcore.analysis.new_edges import uses_stay_dominated_from
from fuzzcore.analysis.splitting import can_split_before
from fuzzcore.context import Context
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.module import Block


def enclosing(ctx: Context, block: Block) -> list[Construct]:
    """The constructs that an edge from the block may leave: out to its innermost loop, innermost first."""
    constructs = ctx.constructs(block.function)
    if block.is_loop_header:
        return [constructs.headed_by[block]]
    found = []
    for construct in constructs.around(block):
        found.append(construct)
        if construct.continue_target is not None:
            break
    return found


def is_before_branch(before: Instruction) -> bool:
    """Whether the edge can go on the block's own `OpBranch`, so that the block need not be cut."""
    return before is before.owner.end and before.owner.terminator.opcode == Op.Branch


def can_add_dead_edge(ctx: Context, before: Instruction, target: Block) -> bool:
    """Given that the rules for constructs allow the edge."""
    if not is_before_branch(before):
        if not can_split_before(ctx, before):
            return False
    elif target.id in before.owner.terminator.targets:
        return ctx.version < (1, 6)
    return can_pad_phis(ctx, target) and uses_stay_dominated_from(ctx, before, target)


def add_dead_edge(ctx: Context, before: Instruction, target: Block, condition: bool) -> None:
    source = before.owner
    if not is_before_branch(before):
        ctx.edit.split_block(before, ctx.fresh("rest"))
    pad_phis(ctx, source, target)
    ctx.edit.add_exit(source, ctx.declare.boolean(condition), target, when=not condition)


def can_pad_phis(ctx: Context, target: Block) -> bool:
    return all(ctx.types[phi.type_id].is_plain for phi in target.phis)


def pad_phis(ctx: Context, source: Block, target: Block) -> None:
    """Give the target's phis an irrelevant value for an edge that is never taken."""
    for phi in target.phis:
        if source.id not in phi.incoming:
            unused = ctx.declare.placeholder(ctx.types[phi.type_id])
            ctx.edit.set_incoming(phi, phi.incoming | {source.id: unused})
