from typing import Literal, get_args

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import LoopControl, Op
from fuzzcore.spirv.instruction import Instruction, Place
from fuzzcore.transformation import Transformation

Unrolling = Literal["none", "unroll", "dont_unroll"]
_BITS = {"none": 0, "unroll": LoopControl.Unroll, "dont_unroll": LoopControl.DontUnroll}
#: Each of these has one parameter. They come before those of the counts.
_NUMBERED_PROMISES = (
    LoopControl.DependencyLength
    | LoopControl.MinIterations
    | LoopControl.MaxIterations
    | LoopControl.IterationMultiple
)
_PROMISES = _NUMBERED_PROMISES | LoopControl.DependencyInfinite
_KNOWN = 2 * LoopControl.PartialCount - 1
_LARGEST_COUNT = 16


class SetLoopControl(Transformation, kind="set_loop_control"):
    """Ask for a loop to be unrolled, peeled or left alone. Its promises may be dropped, but never added."""

    merge: Place
    unrolling: Unrolling
    #: 0 asks for nothing.
    peel_count: int = 0
    partial_count: int = 0
    drop_promises: bool = False

    def applicable(self, ctx: Context) -> bool:
        merge = ctx.in_body(self.merge)
        if merge is None or merge.opcode != Op.LoopMerge or _control(merge)[0] & ~_KNOWN:
            return False
        largest = _LARGEST_COUNT if allows_counts(ctx, self.unrolling) else 0
        return max(self.peel_count, self.partial_count) <= largest and self._new(merge) != _control(merge)

    def apply(self, ctx: Context) -> None:
        merge = ctx.places[self.merge]
        ctx.edit.rewrite(merge, Op.LoopMerge, merge.merge_block, merge.continue_target, *self._new(merge))

    def _new(self, merge: Instruction) -> tuple[int, ...]:
        old, *parameters = _control(merge)
        mask = _BITS[self.unrolling] | (0 if self.drop_promises else old & _PROMISES)
        parameters = parameters[: (mask & _NUMBERED_PROMISES).bit_count()]
        counts = {LoopControl.PeelCount: self.peel_count, LoopControl.PartialCount: self.partial_count}
        counts = {bit: count for bit, count in counts.items() if count}
        return (mask | sum(counts), *parameters, *counts.values())


def allows_counts(ctx: Context, unrolling: Unrolling) -> bool:
    return ctx.version >= (1, 4) and unrolling != "dont_unroll"


def _control(merge: Instruction) -> tuple[int, ...]:
    """The mask and its parameters."""
    return merge.operands[2:]


@fuzzer_pass(chance=(20, 90), last=True)
def adjust_loop_controls(run: PassRun) -> None:
    """Change the unrolling hints of loops."""
    rng = run.rng
    for merge in run.sample(run.ctx.instructions(Op.LoopMerge)):
        unrolling = rng.choice(get_args(Unrolling))
        counted = allows_counts(run.ctx, unrolling)
        peel, partial = (rng.between(1, _LARGEST_COUNT) if counted and rng.coin() else 0 for _ in range(2))
        drop = bool(_control(merge)[0] & _PROMISES) and rng.coin()
        run.attempt(SetLoopControl(merge.place, unrolling, peel, partial, drop))
