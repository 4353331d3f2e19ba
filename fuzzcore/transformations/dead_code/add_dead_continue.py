from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Position
from fuzzcore.spirv.module import Block
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.dead_code.dead_edges import add_dead_edge, can_add_dead_edge, enclosing


class AddDeadContinue(Transformation, kind="add_dead_continue"):
    """Add a branch on a constant, whose untaken edge continues the innermost loop.

    The block is cut at the position, unless that is its `OpBranch`.
    """

    before: Position
    #: The constant that is branched on.
    condition: bool

    def applicable(self, ctx: Context) -> bool:
        before = ctx.insertion_point(self.before)
        if before is None:
            return False
        target = _continue_target(ctx, before.owner)
        return target is not None and can_add_dead_edge(ctx, before, target)

    def apply(self, ctx: Context) -> None:
        before = ctx.site(self.before)
        target = _continue_target(ctx, before.owner)
        assert target is not None
        add_dead_edge(ctx, before, target, self.condition)


def _continue_target(ctx: Context, block: Block) -> Block | None:
    """Of the innermost loop, unless the block is in that loop's continue construct."""
    for construct in enclosing(ctx, block):
        if construct.kind == "loop" and construct.continue_target is not construct.header:
            return construct.continue_target
    return None


@fuzzer_pass(chance=(20, 80), recommends=("obfuscate_constants", "add_opphi_synonyms"))
def add_dead_continues(run: PassRun) -> None:
    """Add continues that are never taken, on existing branches or in the middle of blocks."""
    ctx = run.ctx
    functions = dict.fromkeys(merge.owner.function for merge in ctx.instructions(Op.LoopMerge))
    for block in run.sample(block for function in functions for block in function.blocks):
        before = block.end if run.rng.coin() else run.rng.choice(block.instructions)
        run.attempt(AddDeadContinue(before.position, run.rng.coin()))
