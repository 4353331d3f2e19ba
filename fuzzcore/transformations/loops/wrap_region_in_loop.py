from itertools import islice
from typing import Literal, get_args

from fuzzcore.analysis.loops import can_nest_deeper
from fuzzcore.analysis.regions import Region, draw_region, find_region
from fuzzcore.analysis.work import Cost
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Position
from fuzzcore.spirv.module import Block
from fuzzcore.spirv.opcodes import BRANCHES
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.arithmetic.replace_constant_with_uniform import ReplaceConstantWithUniform
from fuzzcore.transformations.control_flow.guards import pass_on
from fuzzcore.transformations.loops._reshaping import add_block_like, has_room

#: The test is in the header, after the region, on the back edge, or on the back edge of a continue construct
#: that holds the region.
Form = Literal["while", "break", "do_while", "continue_construct"]
#: A boolean constant, or how a counter is compared with its bound.
Test = Literal["constant", "below", "unsigned_below", "above", "unequal"]

#: For each, the comparison that keeps the loop going, and what a trip adds to the counter.
_COUNTERS = {
    "below": (Op.SLessThan, 1),
    "unsigned_below": (Op.ULessThan, 1),
    "above": (Op.SGreaterThan, -1),
    "unequal": (Op.INotEqual, 1),
}
_LARGEST_BOUND = 1 << 16
_ONE_TRIP = Cost(instructions=6, iterations=1, size=6)
_TRIES_PER_RUN = 4


class WrapRegionInLoop(Transformation, kind="wrap_region_in_loop"):
    """Put a region in a loop of one trip, tested on a constant or on a counter that starts next to its bound.

    A region holds no break or continue of a construct around it, so the new loop catches none.
    """

    start: Position
    stop: Position
    form: Form
    test: Test
    #: What the counter is after the trip.
    bound: int = 1

    def applicable(self, ctx: Context) -> bool:
        region = find_region(ctx, self.start, self.stop, may_end=True)
        if region is None or not (self.test == "unsigned_below") <= self.bound <= _LARGEST_BOUND:
            return False
        if self.form == "while" and not region.can_pass_on_outputs(ctx):
            return False
        if self.form == "continue_construct" and not all(
            block.terminator.opcode in BRANCHES for block in region.blocks if block is not region.stop.owner
        ):
            return False
        return can_nest_deeper(ctx, region.blocks) and ctx.work.affords(self._cost(ctx, region))

    def _cost(self, ctx: Context, region: Region) -> Cost:
        """After a test at the top has failed, a driver may go through the region again with no lane on."""
        block = region.start.owner
        once = ctx.work.of_code(_ONE_TRIP, block)
        if self.form != "while":
            return once
        return once.times(2).plus(
            ctx.work.of_copy(region.instructions, block, masked=True).times(1, copies=0)
        )

    def apply(self, ctx: Context) -> None:
        edit, region = ctx.edit, find_region(ctx, self.start, self.stop, may_end=True)
        assert region is not None
        ctx.work.spend(self._cost(ctx, region))
        outputs = region.outputs(ctx) if self.form == "while" else []
        before, blocks, merge = edit.isolate(region)
        (entry,), (exit_,) = ctx.successors(before), ctx.predecessors(merge)
        header = edit.gather_edges(entry, [before], ctx.fresh("header"))
        latch = add_block_like(ctx, header, exit_, "latch")
        edit.emit(latch, Op.Branch, 0, header.id)
        edit.retarget(exit_, merge, latch)
        target = entry if self.form == "continue_construct" else latch
        edit.emit(header.terminator, Op.LoopMerge, 0, merge.id, target.id, 0)
        for value in outputs:
            unused = ctx.declare.placeholder(ctx.types[value.type_id])
            pass_on(ctx, value, blocks, header, {before.id: unused, latch.id: value.result})
        tested = {"while": header, "break": exit_}.get(self.form, latch)
        edit.add_exit(tested, self._goes_on(ctx, before, header, latch, tested), merge, when=False)
        if self.form == "break":
            ctx.facts.mark_dead(latch)
        ctx.work.note_loop(header, 2 if self.form == "while" else 1)

    def _goes_on(self, ctx: Context, before: Block, header: Block, latch: Block, tested: Block) -> Id:
        """A condition that is true only before the trip."""
        edit, declare, boolean = ctx.edit, ctx.declare, ctx.declare.bool_type().id
        if self.test == "constant":
            if tested is not header:
                return declare.boolean(False)
            flags = {before.id: declare.boolean(True), latch.id: declare.boolean(False)}
            return edit.add_phi(header, boolean, flags, ctx.fresh("flag"))
        comparison, stride = _COUNTERS[self.test]
        type_ = declare.int_type(signed=self.test != "unsigned_below")
        counter, stepped = ctx.fresh("counter"), ctx.fresh("stepped")
        first = declare.constant(type_, self.bound - stride)
        edit.add_phi(header, type_.id, {before.id: first, latch.id: stepped}, counter)
        stepping = latch if tested is header else tested
        edit.emit(stepping.end, Op.IAdd, type_.id, counter, declare.constant(type_, stride), result=stepped)
        compared = counter if tested is header else stepped
        return edit.emit(tested.end, comparison, boolean, compared, declare.constant(type_, self.bound))


@fuzzer_pass(
    chance=(20, 60),
    recommends=("obfuscate_constants", "add_dead_breaks", "add_dead_continues", "peel_loops", "unroll_loops"),
)
def wrap_regions_in_loops(run: PassRun) -> None:
    """Put a few regions in loops of one trip. A counter's bound comes from a uniform, where one is known."""
    ctx, rng = run.ctx, run.rng
    uniforms = [known for known in ctx.facts.uniforms if 0 <= known.number <= _LARGEST_BOUND]
    uniforms = [known for known in uniforms if known.number == int(known.number)]
    drawn = (draw_region(ctx, rng, block, may_end=True) for block in run.sample(ctx.blocks()))
    for ends in islice(filter(None, drawn), _TRIES_PER_RUN):
        if not has_room(ctx):
            return
        test: Test = rng.choice(get_args(Test)) if rng.percent(75 if uniforms else 40) else "constant"
        known = rng.choice(uniforms) if uniforms and test != "constant" else None
        step = WrapRegionInLoop(*ends, rng.choice(get_args(Form)), test, int(known.number) if known else 1)
        if run.attempt(step) and known:
            (comparison,) = run.steps[-1].fresh
            run.attempt(ReplaceConstantWithUniform(comparison, 1, known.variable, known.indices))
