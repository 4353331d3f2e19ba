from typing import Literal, get_args

from fuzzcore.analysis.conditions import can_branch_on
from fuzzcore.analysis.effects import has_portable_decorations
from fuzzcore.analysis.splitting import can_split_before
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation

Arms = Literal["true", "false", "both"]


class ReplaceOpselectWithConditionalBranch(Transformation, kind="replace_opselect_with_conditional_branch"):
    """Turn a select on a scalar condition into a selection and a phi."""

    select: Id
    #: The arms that get a block. The other goes straight to the merge block.
    arms: Arms

    def applicable(self, ctx: Context) -> bool:
        select = ctx.in_body(self.select)
        return (
            select is not None
            and select.opcode == Op.Select
            and ctx.type_of(select.condition).is_bool
            and ctx.types[select.type_id].is_plain
            and has_portable_decorations(ctx, select.result)
            and can_split_before(ctx, select)
            and can_branch_on(ctx, select.condition, select)
        )

    def apply(self, ctx: Context) -> None:
        select = ctx.places[self.select]
        header, (condition, *values) = select.owner, select.operands
        merge = ctx.edit.split_block(select)
        targets, incoming, above = [], {}, header
        for arm, value in zip(("true", "false"), values, strict=True):
            if self.arms in (arm, "both"):
                above = ctx.edit.add_block(above)
                ctx.facts.inherit(above.id, header.id)
                ctx.edit.emit(above, Op.Branch, 0, merge.id)
                targets.append(above.id)
                incoming[above.id] = value
            else:
                targets.append(merge.id)
                incoming[header.id] = value
        ctx.edit.set_incoming(select, incoming)
        ctx.edit.make_selection(header, merge, Op.BranchConditional, condition, *targets)


@fuzzer_pass(chance=(20, 90), recommends=("propagate_instructions_up", "add_opphi_synonyms"))
def replace_opselects_with_conditional_branches(run: PassRun) -> None:
    """Turn selects into branches."""
    for select in run.sample(run.ctx.instructions(Op.Select)):
        run.attempt(ReplaceOpselectWithConditionalBranch(select.result, run.rng.choice(get_args(Arms))))
