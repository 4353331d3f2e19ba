"""The uses that may get an opaque value, and how passes choose among them."""

from collections.abc import Iterator
from typing import NamedTuple

from fuzzcore.analysis.effects import can_pass_through_phi
from fuzzcore.analysis.operands import takes_any_value
from fuzzcore.context import Context
from fuzzcore.passes import PassRun
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction, Place
from fuzzcore.spirv.opcodes import ACCESS_CHAINS
from fuzzcore.spirv.types import Type


class Use(NamedTuple):
    user: Place
    slot: int
    value: Id
    type: Type
    #: Where code that computes the operand goes.
    before: Instruction


def find_use(ctx: Context, place: Place, slot: int) -> Use | None:
    """None unless the operand may be exchanged for an equal value that is computed on the spot."""
    user = ctx.in_body(place)
    if user is None or not takes_any_value(ctx, user, slot):
        return None
    value, before = ctx.places[user.operands[slot]], ctx.point_of_use(user, slot)
    if not (can_pass_through_phi(ctx, value) and ctx.can_insert_before(before)):
        return None
    return Use(place, slot, value.result, ctx.types[value.type_id], before)


def sample_uses(run: PassRun) -> Iterator[Use]:
    """Equal shares of constant conditions, which guard dead blocks, all conditions, indices, stored values
    and operands of any kind."""
    ctx = run.ctx
    branches = ctx.instructions(Op.BranchConditional, Op.Switch)
    guards = [branch for branch in branches if ctx.constant(branch.condition) is not None]
    pools = (
        guards,
        branches,
        ctx.instructions(*ACCESS_CHAINS),
        ctx.instructions(Op.Store),
        ctx.instructions(),
    )
    samples = [uses_in(run, pool) for pool in pools]
    while samples:
        sample = run.rng.choice(samples)
        if use := next(sample, None):
            yield use
        else:
            samples.remove(sample)


def uses_in(run: PassRun, users: list[Instruction]) -> Iterator[Use]:
    """One operand of each of a sample of the instructions."""
    for user in run.sample(users):
        uses = (find_use(run.ctx, user.place, slot) for slot in run.rng.shuffled(user.id_slots))
        if use := next(filter(None, uses), None):
            yield use
