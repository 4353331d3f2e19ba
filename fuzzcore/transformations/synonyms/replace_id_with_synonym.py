from fuzzcore.analysis.operands import accepts_type, is_out_of_bounds, takes_any_value
from fuzzcore.context import Context
from fuzzcore.passes import PassRun
from fuzzcore.spirv.enums import Decoration
from fuzzcore.spirv.instruction import Id, Place
from fuzzcore.transformation import Transformation

#: The percentage of new synonyms that are used at once. A compiler drops an unused one unread.
_USED_AT_ONCE = 80
#: How many uses are looked at for one synonym.
_USES = 12


class ReplaceIdWithSynonym(Transformation, kind="replace_id_with_synonym"):
    """Exchange one operand for an id that is known to be equal to it."""

    user: Place
    slot: int
    synonym: Id

    def applicable(self, ctx: Context) -> bool:
        user = ctx.in_body(self.user)
        if user is None or not takes_any_value(ctx, user, self.slot):
            return False
        current = user.operands[self.slot]
        return (
            current != self.synonym
            and ctx.facts.synonyms.hold(current, self.synonym)
            and ctx.is_available(self.synonym, ctx.point_of_use(user, self.slot))
            and accepts_type(ctx, user, self.slot, ctx.type_of(self.synonym))
            and not is_out_of_bounds(ctx, user, self.slot, self.synonym)
            and (
                ctx.is_decorated(self.synonym, Decoration.NonUniform)
                or not ctx.is_decorated(current, Decoration.NonUniform)
            )
        )

    def apply(self, ctx: Context) -> None:
        ctx.edit.set_operand(ctx.places[self.user], self.slot, self.synonym)


def use_synonym(run: PassRun, value: Id, synonym: Id) -> None:
    """Most times, make one use of a value use a synonym that has just been made. `synonym` may be 0."""
    ctx = run.ctx
    if not (synonym and run.rng.percent(_USED_AT_ONCE) and ctx.facts.synonyms.hold(value, synonym)):
        return
    made, users = ctx.places[synonym], ctx.users(value)
    if len(users) > _USES:
        body = made.owner.instructions
        users = body[body.index(made) :][:_USES]
    for user in run.rng.shuffled(users):
        for slot in user.id_slots:
            if user.operands[slot] == value and run.attempt(ReplaceIdWithSynonym(user.place, slot, synonym)):
                return
