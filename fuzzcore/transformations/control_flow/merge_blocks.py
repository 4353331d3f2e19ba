from fuzzcore.analysis.constructs import header_of_continue, header_of_merge
from fuzzcore.analysis.uniformity import any_convergent
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Place
from fuzzcore.spirv.module import Block
from fuzzcore.transformation import Transformation


class MergeBlocks(Transformation, kind="merge_blocks"):
    """Join a block with its only successor, if it is that block's only predecessor.

    The successor's phis become copies. If it was a merge block or a continue target, the joined block is.
    """

    branch: Place

    def applicable(self, ctx: Context) -> bool:
        branch = ctx.in_body(self.branch)
        if branch is None or branch.opcode != Op.Branch:
            return False
        head, (tail,) = branch.owner, ctx.successors(branch.owner)
        if len(ctx.predecessors(tail)) != 1 or not ctx.is_reachable(head):
            return False
        if ctx.facts.is_dead(head) != ctx.facts.is_dead(tail):
            return False
        if not all(ctx.types[phi.type_id].is_plain for phi in tail.phis):
            return False
        if head.is_loop_header:
            return _can_join_loop_header(ctx, head, tail)
        header = header_of_merge(ctx, tail) or header_of_continue(ctx, tail)
        return header is None or _can_take_over(ctx, head, header)

    def apply(self, ctx: Context) -> None:
        head = ctx.places[self.branch].owner
        (tail,) = ctx.successors(head)
        for phi in tail.phis:
            ctx.edit.rewrite(phi, Op.CopyObject, phi.incoming[head.id])
        ctx.edit.join_blocks(head, tail)


def _can_join_loop_header(ctx: Context, head: Block, tail: Block) -> bool:
    """A header may be its own continue target only if it is the whole loop."""
    if tail.merge is not None or header_of_merge(ctx, tail) is not None:
        return False
    if header_of_continue(ctx, tail) is not None:
        return head.id in tail.terminator.targets and header_of_continue(ctx, head) is None
    return tail.terminator.opcode in (Op.Branch, Op.BranchConditional)


def _can_take_over(ctx: Context, block: Block, header: Block) -> bool:
    """Whether a block may become the header's merge block or continue target, and so leave its construct."""
    construct = ctx.constructs(block.function).innermost[block]
    return (
        construct is not None
        and construct.header is header
        and construct.kind != "continue"
        and header_of_merge(ctx, block) is None
        and not any(source.terminator.opcode == Op.Switch for source in ctx.predecessors(block))
        and not any_convergent(ctx, block.instructions)
    )


@fuzzer_pass(chance=(20, 95), recommends=("permute_instructions",))
def merge_blocks(run: PassRun) -> None:
    """Join blocks that always run one after the other."""
    for branch in run.sample(run.ctx.instructions(Op.Branch)):
        run.attempt(MergeBlocks(branch.place))
