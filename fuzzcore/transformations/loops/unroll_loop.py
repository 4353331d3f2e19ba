from fuzzcore.analysis.loops import Loop, find_loop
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


class UnrollLoop(Transformation, kind="unroll_loop"):
    """Copy a loop's blocks within it, so that each trip does the work of two. Either half may leave.

    The copy goes first, under a new header. The old header's phis stay with the second half, where what is
    known of them holds.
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
        preheader, loop = close_loop(ctx, loop)
        old, latch = loop.header, loop.latch
        header = add_block_like(ctx, old, preheader, "header")
        for phi in old.phis:
            carried = edit.add_phi_like(header, phi, phi.incoming)
            edit.set_incoming(phi, {header.id: carried, latch.id: phi.incoming[latch.id]})
        edit.emit(header, Op.Branch, 0, old.id)
        edit.retarget(preheader, old, header)
        copy_trip(ctx, loop, header, frame)
        edit.retarget(latch, old, header)
        edit.drop_predecessor(old, latch)
        edit.move(loop.instruction, header.terminator)
        ctx.work.note_same_trips(header, old)


def _cost(ctx: Context, loop: Loop) -> Cost:
    """The construct that the copy's continues leave may be compiled as a loop of one trip."""
    frame = Cost(iterations=frame_for(ctx, loop) != "none")
    return cost_of_copy(ctx, loop, loop.blocks).plus(ctx.work.of_code(frame, loop.header))


@fuzzer_pass(chance=(20, 70), recommends=("peel_loops", "merge_blocks", "add_dead_continues"))
def unroll_loops(run: PassRun) -> None:
    """Unroll a few loops by two."""
    reshape_loops(run, UnrollLoop)
