from fuzzcore.analysis.effects import can_pass_through_phi
from fuzzcore.analysis.loops import Loop, code_of, find_loop, find_test, used_beyond
from fuzzcore.analysis.uniformity import any_convergent
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Place
from fuzzcore.spirv.module import Block
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.control_flow.guards import pass_on
from fuzzcore.transformations.loops._reshaping import (
    add_block_like,
    can_reshape,
    close_loop,
    copy_blocks,
    copy_edge,
    cost_of_copy,
    new_names,
    reshape_loops,
)


class RotateLoop(Transformation, kind="rotate_loop"):
    """Turn a loop that is tested at the top into a guarded one that is tested on its back edge.

    The guard and the new test are both copies, and the old test goes. What is known of its values would be
    false of either, since each is available beside the values of another trip.
    """

    merge: Place

    def applicable(self, ctx: Context) -> bool:
        loop = find_loop(ctx, self.merge)
        found = loop and loop.latch.terminator.opcode == Op.Branch and find_test(ctx, loop)
        if not (loop and found):
            return False
        test, last = found
        return (
            all(can_pass_through_phi(ctx, phi) for phi in _body(ctx, loop, last).phis)
            and all(
                can_pass_through_phi(ctx, value) and ctx.reaches(value, last.terminator)
                for value in used_beyond(ctx, test)
            )
            and not any_convergent(ctx, code_of(test))
            and can_reshape(ctx, loop, cost_of_copy(ctx, loop, test))
        )

    def apply(self, ctx: Context) -> None:
        loop = find_loop(ctx, self.merge)
        found = loop and find_test(ctx, loop)
        assert loop and found
        ctx.work.spend(cost_of_copy(ctx, loop, found[0]))
        _rotate(ctx, *close_loop(ctx, loop), *found)


def _body(ctx: Context, loop: Loop, last: Block) -> Block:
    """Where the test leads while the loop goes on."""
    return next(block for block in ctx.successors(last) if block is not loop.merge)


def _rotate(ctx: Context, preheader: Block, loop: Loop, test: list[Block], last: Block) -> None:
    edit, old, merge, body = ctx.edit, loop.header, loop.merge, _body(ctx, loop, last)
    header = add_block_like(ctx, old, preheader, "header")
    edit.emit(header, Op.Branch, 0, body.id)
    edit.rename_predecessor(body, last, header)
    above, below = new_names(ctx, test, "guard"), new_names(ctx, test, "test")
    for value in used_beyond(ctx, test):
        pass_on(ctx, value, test, header, {names[last.id]: names[value.result] for names in (above, below)})

    guard = copy_blocks(ctx, test, preheader, above)
    bottom = copy_blocks(ctx, test, loop.blocks[-1], below)
    for copies, names, source, other in (
        (guard, above, preheader, loop.latch),
        (bottom, below, loop.latch, preheader),
    ):
        edit.retarget(source, old, copies[old])
        edit.drop_predecessor(copies[old], other)
        edit.retarget(copies[last], body, header)
        copy_edge(ctx, last, merge, names)

    edit.move(loop.instruction, header.terminator)
    ctx.work.note_same_trips(header, old)
    edit.drop_predecessor(merge, last)
    for block in test:
        edit.remove_block(block)
    exits = [bottom[last] if block is last else block for block in loop.exits]
    edit.move_block(edit.gather_edges(merge, exits, ctx.fresh("after")), bottom[test[-1]])
    edit.emit(guard[last].terminator, Op.SelectionMerge, 0, merge.id, 0)


@fuzzer_pass(chance=(30, 80), recommends=("unroll_loops", "merge_blocks", "add_dead_continues"))
def rotate_loops(run: PassRun) -> None:
    """Move the tests of a few loops from the top to the bottom."""
    reshape_loops(run, RotateLoop)
