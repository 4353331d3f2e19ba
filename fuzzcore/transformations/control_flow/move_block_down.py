from itertools import takewhile

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.module import Block
from fuzzcore.transformation import Transformation

_FARTHEST = 12


class MoveBlockDown(Transformation, kind="move_block_down"):
    """Move a block past the next ones in its function's text. No edge changes."""

    block: Id
    #: How many blocks it passes.
    distance: int

    def applicable(self, ctx: Context) -> bool:
        block = ctx.block(self.block)
        return block is not None and 0 < self.distance == len(_passable(ctx, block, self.distance))

    def apply(self, ctx: Context) -> None:
        block = ctx.block_at(self.block)
        ctx.edit.move_block(block, _passable(ctx, block, self.distance)[-1])


def _passable(ctx: Context, block: Block, most: int) -> list[Block]:
    """The blocks after this one, up to the first that has to stay after it."""
    at = block.function.blocks.index(block)
    following = block.function.blocks[at + 1 : at + 1 + most] if at else []
    return list(takewhile(lambda other: _may_follow(ctx, block, other), following))


def _may_follow(ctx: Context, block: Block, other: Block) -> bool:
    """Dominance says nothing of an unreachable block, which still may use only ids defined above it."""
    if ctx.is_reachable(other):
        return not ctx.dominates(block, other)
    used = (ctx.places[id_] for user in other.instructions if user.opcode != Op.Phi for id_ in user.ids)
    return not (
        ctx.structural_dominators(block.function).dominates(block, other)
        or any(value.block is block and value.opcode != Op.Label for value in used)
    )


@fuzzer_pass(chance=(20, 95))
def permute_blocks(run: PassRun) -> None:
    """Put blocks in another order that dominance allows."""
    ctx = run.ctx
    for block in run.sample(ctx.blocks()):
        if room := len(_passable(ctx, block, _FARTHEST)):
            run.attempt(MoveBlockDown(block.id, run.rng.between(1, room)))
