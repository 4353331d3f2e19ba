from fuzzcore.analysis.loops import Loop, find_loop, leaves_switch
from fuzzcore.analysis.work import Cost
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Place
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.loops._reshaping import (
    add_block_like,
    can_reshape,
    close_loop,
    cost_of_copy,
    reshape_loops,
)
from fuzzcore.transformations.loops._trips import copy_trip, frame_for


class PeelLoop(Transformation, kind="peel_loop"):
    """Run a loop's first trip as a copy in front of it.

    Both go in a switch with no case, which the copy's breaks leave. Where a break is in another switch, they
    go in a loop that never continues instead.
    """

    merge: Place

    def applicable(self, ctx: Context) -> bool:
        loop = find_loop(ctx, self.merge)
        return loop is not None and can_reshape(ctx, loop, _cost(ctx, loop))

    def apply(self, ctx: Context) -> None:
        edit, loop = ctx.edit, find_loop(ctx, self.merge)
        assert loop is not None
        ctx.work.spend(_cost(ctx, loop))
        frame = frame_for(ctx, loop)
        needs_loop = frame == "switch" or any(leaves_switch(ctx, loop, block) for block in loop.exits)
        outer, loop = close_loop(ctx, loop)
        if needs_loop:
            outer = edit.gather_edges(loop.header, [outer], ctx.fresh("outer"))
        copy_trip(ctx, loop, outer, frame)
        after = edit.gather_edges(loop.merge, loop.exits, ctx.fresh("after"))
        if needs_loop:
            unreachable = add_block_like(ctx, loop.header, after, "unreachable")
            edit.emit(unreachable, Op.Branch, 0, outer.id)
            edit.emit(outer.terminator, Op.LoopMerge, 0, loop.merge.id, unreachable.id, 0)
        else:
            edit.make_selection(outer, loop.merge, Op.Switch, ctx.declare.uint(0), *outer.terminator.targets)


def _cost(ctx: Context, loop: Loop) -> Cost:
    """The constructs that breaks and continues leave may each be compiled as a loop of one trip."""
    copy = cost_of_copy(ctx, loop, loop.blocks)
    return copy.plus(ctx.work.of_code(Cost(iterations=2), loop.merge))


@fuzzer_pass(chance=(20, 70), recommends=("rotate_loops", "obfuscate_constants", "add_opphi_synonyms"))
def peel_loops(run: PassRun) -> None:
    """Peel the first trip off a few loops."""
    reshape_loops(run, PeelLoop)
