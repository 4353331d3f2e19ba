from typing import Literal, get_args

from fuzzcore.analysis.regions import draw_region, find_region
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Position
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.control_flow.guards import guard

Form = Literal["if_true", "unless_false", "both_arms", "switch"]


class WrapRegionInSelection(Transformation, kind="wrap_region_in_selection"):
    """Put a region in a selection on a constant that always runs it.

    The selection has an empty other arm, or names the region as both arms, or is a switch with no case.
    """

    start: Position
    stop: Position
    form: Form

    def applicable(self, ctx: Context) -> bool:
        region = find_region(ctx, self.start, self.stop, may_end=True)
        if region is None:
            return False
        if self.form == "both_arms":
            return ctx.version < (1, 6)
        return self.form == "switch" or region.can_pass_on_outputs(ctx)

    def apply(self, ctx: Context) -> None:
        region = find_region(ctx, self.start, self.stop, may_end=True)
        assert region is not None
        if self.form in ("if_true", "unless_false"):
            when = self.form == "if_true"
            for value, phi in guard(ctx, region, ctx.declare.boolean(when), when).items():
                ctx.facts.add_synonym(phi, value)
            return
        header, _, merge = ctx.edit.isolate(region)
        (entry,) = header.terminator.targets
        if self.form == "switch":
            ctx.edit.make_selection(header, merge, Op.Switch, ctx.declare.uint(0), entry)
        else:
            ctx.edit.make_selection(
                header, merge, Op.BranchConditional, ctx.declare.boolean(True), entry, entry
            )


@fuzzer_pass(
    chance=(20, 70), recommends=("obfuscate_constants", "add_dead_breaks", "flatten_conditional_branches")
)
def wrap_regions_in_selections(run: PassRun) -> None:
    """Put random regions in selections that always run them."""
    for block in run.sample(run.ctx.blocks()):
        if ends := draw_region(run.ctx, run.rng, block, may_end=True):
            run.attempt(WrapRegionInSelection(*ends, run.rng.choice(get_args(Form))))
