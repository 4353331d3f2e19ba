from typing import Literal, get_args

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op, SelectionControl
from fuzzcore.spirv.instruction import Place
from fuzzcore.transformation import Transformation

Flattening = Literal["none", "flatten", "dont_flatten"]
_BITS = {"none": 0, "flatten": SelectionControl.Flatten, "dont_flatten": SelectionControl.DontFlatten}


class SetSelectionControl(Transformation, kind="set_selection_control"):
    """Ask for a selection to be flattened, or not to be."""

    merge: Place
    flattening: Flattening

    def applicable(self, ctx: Context) -> bool:
        merge = ctx.in_body(self.merge)
        return (
            merge is not None
            and merge.opcode == Op.SelectionMerge
            and merge.operands != (merge.merge_block, _BITS[self.flattening])
        )

    def apply(self, ctx: Context) -> None:
        merge = ctx.places[self.merge]
        ctx.edit.rewrite(merge, Op.SelectionMerge, merge.merge_block, _BITS[self.flattening])


@fuzzer_pass(chance=(20, 90), last=True)
def adjust_selection_controls(run: PassRun) -> None:
    """Change the flattening hints of selections."""
    for merge in run.sample(run.ctx.instructions(Op.SelectionMerge)):
        run.attempt(SetSelectionControl(merge.place, run.rng.choice(get_args(Flattening))))
