from fuzzcore.analysis.splitting import can_split_before
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.instruction import Position
from fuzzcore.transformation import Transformation


class SplitBlock(Transformation, kind="split_block"):
    """Cut a block in two, with a branch from the first half to the second."""

    before: Position

    def applicable(self, ctx: Context) -> bool:
        before = ctx.insertion_point(self.before)
        return before is not None and can_split_before(ctx, before)

    def apply(self, ctx: Context) -> None:
        ctx.edit.split_block(ctx.site(self.before))


@fuzzer_pass(
    chance=(40, 95),
    recommends=("add_dead_breaks", "add_dead_continues", "add_dead_blocks", "permute_blocks"),
)
def split_blocks(run: PassRun) -> None:
    """Cut blocks at random places."""
    for before in run.sites():
        run.attempt(SplitBlock(before.position))
