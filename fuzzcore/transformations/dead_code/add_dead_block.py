from fuzzcore.analysis.constructs import header_of_continue, header_of_merge
from fuzzcore.analysis.splitting import can_split_before
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Position
from fuzzcore.spirv.module import Block
from fuzzcore.transformation import Transformation


class AddDeadBlock(Transformation, kind="add_dead_block"):
    """Add a selection on a constant, whose untaken arm is a new, dead block.

    The block is cut at the position to get a merge block, unless it branches to one that will do.
    """

    before: Position
    #: The constant that the selection branches on.
    condition: bool

    def applicable(self, ctx: Context) -> bool:
        before = ctx.insertion_point(self.before)
        return before is not None and can_split_before(ctx, before)

    def apply(self, ctx: Context) -> None:
        before = ctx.site(self.before)
        header = before.owner
        if before.opcode == Op.Branch and _can_be_merge(ctx, ctx.successors(header)[0]):
            merge = ctx.successors(header)[0]
        else:
            merge = ctx.edit.split_block(before, ctx.fresh("merge"))
        dead = ctx.edit.add_block(header)
        ctx.edit.emit(dead, Op.Branch, 0, merge.id)
        ctx.facts.mark_dead(dead)
        for phi in merge.phis:
            ctx.edit.set_incoming(phi, phi.incoming | {dead.id: phi.incoming[header.id]})
        arms = (merge.id, dead.id) if self.condition else (dead.id, merge.id)
        ctx.edit.make_selection(
            header, merge, Op.BranchConditional, ctx.declare.boolean(self.condition), *arms
        )


def _can_be_merge(ctx: Context, block: Block) -> bool:
    """Only one header may claim a block, and has to dominate it."""
    return (
        len(ctx.predecessors(block)) == 1
        and header_of_merge(ctx, block) is None
        and header_of_continue(ctx, block) is None
    )


@fuzzer_pass(
    chance=(20, 90),
    recommends=(
        "obfuscate_constants",
        "add_stores",
        "add_function_calls",
        "replace_branches_from_dead_blocks_with_exits",
        "add_relaxed_decorations",
    ),
)
def add_dead_blocks(run: PassRun) -> None:
    """Add dead blocks, on existing branches or in the middle of blocks."""
    for before in run.sites(run.ctx.instructions(Op.Branch) if run.rng.coin() else None):
        run.attempt(AddDeadBlock(before.position, run.rng.coin()))
