"""The operand that a round trip starts from and ends in. The step changes it, so it needs no other step."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from fuzzcore.analysis.definedness import is_defined
from fuzzcore.analysis.effects import can_pass_through_phi
from fuzzcore.analysis.operands import takes_any_value
from fuzzcore.context import Context
from fuzzcore.passes import PassRun
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction, Place
from fuzzcore.spirv.types import Type
from fuzzcore.transformations.round_trips._builder import Builder
from fuzzcore.transformations.synonyms.recording import record_copy

#: The chance, in percent, that a pass takes a constant, whose round trip a compiler just evaluates.
_CONSTANT = 20
#: The chance, in percent, that it takes a part of a composite that would do as a whole.
_PART = 20


class Use(NamedTuple):
    user: Place
    slot: int
    #: The part of the operand that makes the trip. It is extracted before, and inserted again after.
    path: tuple[int, ...] = ()

    def type(self, ctx: Context) -> Type | None:
        """Of the part. None if there is no such part, or if the operand has to stay as it is."""
        user = ctx.in_body(self.user)
        if user is None or not takes_any_value(ctx, user, self.slot):
            return None
        value = ctx.places[user.operands[self.slot]]
        if not (ctx.can_insert_before(self.site(ctx)) and can_pass_through_phi(ctx, value)):
            return None
        whole = ctx.types[value.type_id]
        return whole.at(self.path) if whole.is_small else None

    def site(self, ctx: Context) -> Instruction:
        return ctx.point_of_use(ctx.places[self.user], self.slot)

    def is_defined(self, ctx: Context) -> bool:
        """Or else never computed."""
        value = ctx.places[self.user].operands[self.slot]
        return ctx.facts.is_dead(self.site(ctx).block) or is_defined(ctx, value)

    def reroute(self, ctx: Context, trip: Callable[[Builder, Id], Id]) -> None:
        """Exchange the part for what `trip` makes of it, and record the new operand as a synonym."""
        user, code = ctx.places[self.user], Builder(ctx, self.site(ctx))
        value = user.operands[self.slot]
        whole, part = ctx.type_of(value), self.type(ctx)
        assert part is not None
        if self.path:
            same = trip(code, code.emit(Op.CompositeExtract, part, value, *self.path))
            result = code.emit(Op.CompositeInsert, whole, same, value, *self.path)
        else:
            result = trip(code, value)
        record_copy(ctx, result, value)
        ctx.edit.set_operand(user, self.slot, result)


def draw_uses(run: PassRun, suits: Callable[[Type], bool]) -> Iterator[tuple[Use, Type]]:
    """A sample of operands, or parts of them, whose type suits."""
    ctx, rng = run.ctx, run.rng
    for user in run.sample(ctx.instructions()):
        slots = [slot for slot in user.id_slots if takes_any_value(ctx, user, slot)]
        if not rng.percent(_CONSTANT):
            slots = [slot for slot in slots if ctx.places[user.operands[slot]].block is not None]
        if slots:
            slot = rng.choice(slots)
            type_, path = ctx.type_of(user.operands[slot]), list[int]()
            while type_.count and (not suits(type_) or rng.percent(_PART)):
                path.append(rng.below(type_.count))
                type_ = type_.component(path[-1])
            use = Use(user.place, slot, tuple(path))
            if suits(type_) and use.type(ctx):
                yield use, type_
