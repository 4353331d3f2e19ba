from itertools import islice

from fuzzcore.analysis.operands import takes_any_value
from fuzzcore.analysis.splitting import can_split_before
from fuzzcore.analysis.work import Cost
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Position
from fuzzcore.spirv.module import Block
from fuzzcore.spirv.opcodes import CONSTANTS
from fuzzcore.transformation import Transformation

MOST_TRIPS = 32
_INSTRUCTIONS_PER_TRIP = 8


class AddLoopToCreateIntConstantSynonym(Transformation, kind="add_loop_to_create_int_constant_synonym"):
    """Compute an integer constant, or a vector of them, with a loop that counts down to it.

    The loop starts from `constant + trips * stride`, which may wrap.
    """

    constant: Id
    trips: int
    stride: int
    before: Position
    #: Whether the arithmetic has a block of its own. Otherwise the loop is a single block.
    with_body: bool = False

    def applicable(self, ctx: Context) -> bool:
        before = ctx.insertion_point(self.before)
        return (
            before is not None
            and 1 <= self.trips <= MOST_TRIPS
            and bool(_components(ctx, self.constant))
            and not ctx.facts.is_dead(before.block)
            and can_split_before(ctx, before)
            and ctx.work.affords(self._cost(ctx, before.owner))
        )

    def _cost(self, ctx: Context, block: Block) -> Cost:
        once = Cost(_INSTRUCTIONS_PER_TRIP, 1, _INSTRUCTIONS_PER_TRIP).times(self.trips)
        return ctx.work.of_code(once, block)

    def apply(self, ctx: Context) -> None:
        edit, declare, before = ctx.edit, ctx.declare, ctx.site(self.before)
        entry, type_, uint = before.owner, ctx.type_of(self.constant), declare.int_type()
        ctx.work.spend(self._cost(ctx, entry))
        starts = [
            declare.constant(type_.scalar, number + self.trips * self.stride)
            for number in _components(ctx, self.constant)
        ]
        start = declare.composite(type_, starts) if type_.is_vector else starts[0]
        next_value, next_count = ctx.fresh(), ctx.fresh()

        merge = edit.split_block(before)
        header = edit.add_block(entry)
        body = edit.add_block(header, ctx.fresh("body")) if self.with_body else header
        value = edit.add_phi(header, type_.id, {entry.id: start, body.id: next_value})
        count = edit.add_phi(header, uint.id, {entry.id: declare.uint(0), body.id: next_count})
        edit.emit(body, Op.ISub, type_.id, value, declare.constant(type_, self.stride), result=next_value)
        edit.emit(body, Op.IAdd, uint.id, count, declare.uint(1), result=next_count)
        goes_on = edit.emit(body, Op.ULessThan, declare.bool_type().id, next_count, declare.uint(self.trips))
        edit.emit(header, Op.LoopMerge, 0, merge.id, body.id, 0)
        if self.with_body:
            edit.emit(header, Op.Branch, 0, body.id)
        edit.emit(body, Op.BranchConditional, 0, goes_on, header.id, merge.id)
        edit.retarget(entry, merge, header)
        ctx.work.note_loop(header, self.trips)
        # Inside the loop the value is still on its way, so only a phi after the loop is the synonym.
        ctx.facts.add_synonym(edit.add_phi(merge, type_.id, {body.id: next_value}), self.constant)


def _components(ctx: Context, id_: Id) -> list[int]:
    """Of an integer constant or a vector of them that may have synonyms. Empty for anything else."""
    constant = ctx.value(id_)
    if constant is None or constant.opcode not in CONSTANTS or not ctx.facts.can_be_synonym(id_):
        return []
    type_ = ctx.types[constant.type_id]
    if not (type_.is_plain and type_.scalar.is_int) or ctx.annotations(id_):
        return []
    if constant.opcode == Op.ConstantNull:
        return [0] * (type_.count or 1)
    parts = constant.ids or [id_]
    numbers = [n for part in parts if (n := ctx.integer(part)) is not None and ctx.facts.can_be_synonym(part)]
    return numbers if len(numbers) == len(parts) else []


@fuzzer_pass(chance=(20, 70), recommends=("apply_id_synonyms", "obfuscate_constants", "add_dead_breaks"))
def add_loops_to_create_int_constant_synonyms(run: PassRun) -> None:
    """Compute integer constants with loops, in front of a use if they have one."""
    ctx, rng = run.ctx, run.rng
    constants = [found.result for found in ctx.module.globals if _components(ctx, found.result)]
    for constant in islice(run.sample(constants), 4):
        uses = [use for use in islice(rng.shuffled(ctx.uses(constant)), 8) if takes_any_value(ctx, *use)]
        before = ctx.point_of_use(*uses[0]) if uses else rng.choice(ctx.blocks()).end
        trips = rng.between(1, rng.choice((4, MOST_TRIPS)))
        stride = rng.bits(rng.choice((3, ctx.type_of(constant).scalar.width)))
        run.attempt(AddLoopToCreateIntConstantSynonym(constant, trips, stride, before.position, rng.coin()))
