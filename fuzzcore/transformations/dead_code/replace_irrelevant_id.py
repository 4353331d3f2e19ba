from itertools import islice

from fuzzcore.analysis.conditions import can_branch_on
from fuzzcore.analysis.effects import can_pass_through_phi
from fuzzcore.analysis.operands import is_out_of_bounds, takes_any_value
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.instruction import Id, Place
from fuzzcore.spirv.opcodes import CONSTANTS
from fuzzcore.transformation import Transformation

#: The pass changes at most this many uses of one id each time that it runs.
_USES = 3


class ReplaceIrrelevantId(Transformation, kind="replace_irrelevant_id"):
    """Exchange an operand whose value cannot matter for any other value of its type.

    In live code the new value has to be defined, since a livesafe function may branch on it.
    """

    user: Place
    slot: int
    replacement: Id

    def applicable(self, ctx: Context) -> bool:
        user = ctx.in_body(self.user)
        if user is None or not takes_any_value(ctx, user, self.slot):
            return False
        current, before = ctx.places[user.operands[self.slot]], ctx.point_of_use(user, self.slot)
        if not ctx.facts.is_irrelevant(current.result) or not ctx.is_reachable(before.owner):
            return False
        value = ctx.available_value(self.replacement, before)
        if value is None or value is current or value.type_id != current.type_id:
            return False
        if not can_pass_through_phi(ctx, value) or is_out_of_bounds(ctx, user, self.slot, value.result):
            return False
        # What uses a value from a dead block never runs either.
        return (
            value.opcode in CONSTANTS
            or ctx.facts.is_dead(current.block)
            or can_branch_on(ctx, value.result, before)
        )

    def apply(self, ctx: Context) -> None:
        ctx.edit.set_operand(ctx.places[self.user], self.slot, self.replacement)


@fuzzer_pass(chance=(35, 95), recommends=("obfuscate_constants", "apply_id_synonyms"))
def replace_irrelevant_ids(run: PassRun) -> None:
    """Put other values in the place of irrelevant ones."""
    ctx = run.ctx
    for value in run.sample(ctx.facts.irrelevant_values()):
        for user, slot in islice(run.rng.shuffled(ctx.uses(value.result)), _USES):
            if takes_any_value(ctx, user, slot):
                found = run.pick_of_type(ctx.point_of_use(user, slot), ctx.types[value.type_id])
                if found:
                    run.attempt(ReplaceIrrelevantId(user.place, slot, found.result))
