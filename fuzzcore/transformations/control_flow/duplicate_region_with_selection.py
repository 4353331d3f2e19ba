from fuzzcore.analysis.conditions import can_branch_on
from fuzzcore.analysis.regions import Region, draw_region, find_region
from fuzzcore.analysis.work import Cost
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Position
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.control_flow.guards import pass_on


class DuplicateRegionWithSelection(Transformation, kind="duplicate_region_with_selection"):
    """Make a region and a copy of it the two arms of a selection, and join their values with phis.

    The copy is the false arm. If the condition is the constant true, the copy's blocks are dead.
    """

    start: Position
    stop: Position
    #: A boolean value, or the value of a constant.
    condition: Id | bool

    def applicable(self, ctx: Context) -> bool:
        region = find_region(ctx, self.start, self.stop, may_end=True)
        if region is None or not region.can_pass_on_outputs(ctx):
            return False
        if not ctx.work.affords(self._cost(ctx, region)):
            return False
        return isinstance(self.condition, bool) or (
            ctx.is_available(self.condition, region.start)
            and ctx.type_of(self.condition).is_bool
            and can_branch_on(ctx, self.condition, region.start, region.instructions)
        )

    def _cost(self, ctx: Context, region: Region) -> Cost:
        """Under a constant condition, one of the two arms never runs."""
        return ctx.work.of_copy(region.instructions, region.start.owner, isinstance(self.condition, bool))

    def apply(self, ctx: Context) -> None:
        region = find_region(ctx, self.start, self.stop, may_end=True)
        assert region is not None
        ctx.work.spend(self._cost(ctx, region))
        outputs = region.outputs(ctx)
        header, blocks, merge = ctx.edit.isolate(region)
        (entry,), (exit_,) = ctx.successors(header), ctx.predecessors(merge)
        defined = [block.id for block in blocks] + [i.result for i in region.instructions if i.result]
        renamed = {id_: ctx.fresh(id_) for id_ in defined}
        for value in outputs:
            incoming = {exit_.id: value.result, renamed[exit_.id]: renamed[value.result]}
            pass_on(ctx, value, blocks, merge, incoming)
        for copy in ctx.edit.clone_blocks(blocks, exit_, renamed):
            if self.condition is True:
                ctx.facts.mark_dead(copy)
        condition = self.condition
        if isinstance(condition, bool):
            condition = ctx.declare.boolean(condition)
        ctx.edit.make_selection(header, merge, Op.BranchConditional, condition, entry.id, renamed[entry.id])


@fuzzer_pass(
    chance=(20, 50),
    recommends=("obfuscate_constants", "flatten_conditional_branches", "add_opphi_synonyms", "add_stores"),
)
def duplicate_regions_with_selections(run: PassRun) -> None:
    """Copy random regions, and choose between the copies on a boolean at hand or on a constant."""
    ctx, rng = run.ctx, run.rng
    for block in run.sample(ctx.blocks()):
        ends = draw_region(ctx, rng, block, may_end=True)
        start = ctx.insertion_point(ends[0]) if ends else None
        if ends and start:
            found = run.pick(start, lambda value, type_: type_.is_bool and value.block is not None)
            if not (found and run.attempt(DuplicateRegionWithSelection(*ends, found.result))):
                run.attempt(DuplicateRegionWithSelection(*ends, rng.coin()))
