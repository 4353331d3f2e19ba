from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation


class AddLoopPreheader(Transformation, kind="add_loop_preheader"):
    """Send every way into a loop through one new block in front of its header.

    If the header is the merge block or the continue target of another construct, the new block takes over.
    """

    header: Id

    def applicable(self, ctx: Context) -> bool:
        header = ctx.block(self.header)
        return header is not None and header.is_loop_header and ctx.is_reachable(header)

    def apply(self, ctx: Context) -> None:
        header = ctx.block_at(self.header)
        tree = ctx.structural_dominators(header.function)
        entering = [block for block in ctx.predecessors(header) if not tree.dominates(header, block)]
        ctx.edit.gather_edges(header, entering)


@fuzzer_pass(chance=(20, 90), recommends=("duplicate_regions_with_selections", "outline_functions"))
def add_loop_preheaders(run: PassRun) -> None:
    """Give loops preheaders."""
    for merge in run.sample(run.ctx.instructions(Op.LoopMerge)):
        run.attempt(AddLoopPreheader(merge.owner.id))
