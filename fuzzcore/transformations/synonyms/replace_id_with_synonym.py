from itertools import islice

from fuzzcore.analysis.operands import accepts_type, takes_any_value
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Decoration
from fuzzcore.spirv.instruction import Id, Place
from fuzzcore.transformation import Transformation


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
            and (
                ctx.is_decorated(self.synonym, Decoration.NonUniform)
                or not ctx.is_decorated(current, Decoration.NonUniform)
            )
        )

    def apply(self, ctx: Context) -> None:
        ctx.edit.set_operand(ctx.places[self.user], self.slot, self.synonym)


@fuzzer_pass(chance=(40, 90))
def apply_id_synonyms(run: PassRun) -> None:
    """Make uses of ids use their synonyms."""
    ctx = run.ctx
    for id_ in run.sample(ctx.facts.synonyms.ids()):
        synonyms = ctx.facts.synonyms.of(id_)
        for user, slot in islice(run.rng.shuffled(ctx.uses(id_)), 4) if synonyms else ():
            for synonym in islice(run.rng.shuffled(synonyms), 4):
                if run.attempt(ReplaceIdWithSynonym(user.place, slot, synonym)):
                    break
