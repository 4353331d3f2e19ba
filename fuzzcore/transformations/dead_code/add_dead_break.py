from typing import Literal

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Instruction, Position
from fuzzcore.spirv.module import Block
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.dead_code.dead_edges import (
    add_dead_edge,
    can_add_dead_edge,
    enclosing,
    is_before_branch,
)


class AddDeadBreak(Transformation, kind="add_dead_break"):
    """Add a branch on a constant, whose untaken edge breaks out of a loop, a switch or a selection.

    The block is cut at the position, unless that is its `OpBranch`.
    """

    before: Position
    #: The innermost construct of this kind is the one that is left.
    leaves: Literal["loop", "switch", "selection"]
    #: The constant that is branched on.
    condition: bool

    def applicable(self, ctx: Context) -> bool:
        before = ctx.insertion_point(self.before)
        if before is None:
            return False
        merge = self._merge(ctx, before)
        return merge is not None and can_add_dead_edge(ctx, before, merge)

    def apply(self, ctx: Context) -> None:
        before = ctx.site(self.before)
        merge = self._merge(ctx, before)
        assert merge is not None
        add_dead_edge(ctx, before, merge, self.condition)

    def _merge(self, ctx: Context, before: Instruction) -> Block | None:
        around = enclosing(ctx, before.owner)
        if self.leaves != "loop":
            # Only a switch may be left from inside another selection.
            candidates = around if self.leaves == "switch" else around[:1]
            return next((c.merge for c in candidates if c.kind == self.leaves), None)
        if not around or around[-1].continue_target is None:
            return None
        loop = around[-1]
        is_back_edge = is_before_branch(before) and loop.header.id in before.owner.terminator.targets
        return loop.merge if loop.kind == "loop" or is_back_edge else None


@fuzzer_pass(chance=(20, 80), recommends=("obfuscate_constants", "add_opphi_synonyms"))
def add_dead_breaks(run: PassRun) -> None:
    """Add breaks that are never taken, on existing branches or in the middle of blocks."""
    ctx = run.ctx
    nested = [block for block in ctx.blocks() if ctx.constructs(block.function).innermost.get(block)]
    nested += [merge.owner for merge in ctx.instructions(Op.LoopMerge)]
    for block in run.sample(nested):
        before = block.end if run.rng.coin() else run.rng.choice(block.instructions)
        if ctx.can_insert_before(before):
            around = enclosing(ctx, block)
            kind = run.rng.choice(around[:1] + [c for c in around[1:] if c.kind != "selection"]).kind
            leaves = "loop" if kind == "continue" else kind
            run.attempt(AddDeadBreak(before.position, leaves, run.rng.coin()))
