from typing import NamedTuple

from fuzzcore.analysis.effects import can_pass_through_phi
from fuzzcore.analysis.reordering import can_reorder, is_computation, is_plain_access
from fuzzcore.analysis.uniformity import any_convergent
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block
from fuzzcore.transformation import Transformation

#: The pass looks this far back from the end of a block.
_DEPTH = 8


class _Plan(NamedTuple):
    successors: list[Block]
    #: The block whose value each use gets, by user and slot: a successor, or `merge`.
    sources: dict[tuple[Instruction, int], Block]
    #: Where a phi joins the copies, if a use needs one, and the successor above each predecessor.
    merge: Block | None
    joined: dict[Block, Block]


class PropagateInstructionDown(Transformation, kind="propagate_instruction_down"):
    """Compute a value at the start of each successor of its block, and no longer in the block itself.

    Uses after the merge block of the block's selection get a phi of the copies.
    """

    value: Id

    def applicable(self, ctx: Context) -> bool:
        value = ctx.value(self.value)
        return value is not None and value.block is not None and _plan(ctx, value) is not None

    def apply(self, ctx: Context) -> None:
        value = ctx.places[self.value]
        plan = _plan(ctx, value)
        assert plan is not None
        # The instruction itself goes to the first live successor, so that its id and its facts last.
        first, *others = sorted(plan.successors, key=ctx.facts.is_dead)
        ids = {block: ctx.edit.clone(ctx.first_insertion_point(block), value, {}).result for block in others}
        ids[first] = value.result
        ctx.edit.move(value, ctx.first_insertion_point(first))
        if plan.merge is not None:
            incoming = {source.id: ids[successor] for source, successor in plan.joined.items()}
            phi = ids[plan.merge] = ctx.edit.add_phi(plan.merge, value.type_id, incoming, ctx.fresh("phi"))
            ctx.edit.copy_decorations(value.result, phi, Decoration.RelaxedPrecision, Decoration.NonUniform)
            ctx.facts.inherit(phi, value.result)
        for (user, slot), block in plan.sources.items():
            ctx.edit.set_operand(user, slot, ids[block])


def _plan(ctx: Context, value: Instruction) -> _Plan | None:
    block = value.owner
    if any(user.block is block and user.opcode != Op.Phi for user in ctx.users(value.result)):
        return None
    successors = [s for s in ctx.successors(block) if s is not block and ctx.dominates(block, s)]
    if not successors or not _can_sink(ctx, value, successors):
        return None
    # A derivative reads its neighbours' operands, which they have only if they too computed them.
    if len(ctx.successors(block)) > 1 and any_convergent(ctx, (user for user, _ in ctx.uses(value.result))):
        return None

    def successor_above(below: Block) -> Block | None:
        return next((s for s in successors if ctx.dominates(s, below)), None)

    merge = ctx.block_at(block.merge.merge_block) if block.merge else None
    sources, joined = {}, {}
    for user, slot in ctx.uses(value.result):
        at = ctx.point_of_use(user, slot).owner
        source = successor_above(at)
        if source is None and merge is not None and ctx.dominates(merge, at):
            source = merge
        if source is None or _is_above_new_code(ctx, user, source):
            return None
        sources[user, slot] = source
    if merge is None or merge in successors or merge not in sources.values():
        return _Plan(successors, sources, None, {})
    for predecessor in ctx.predecessors(merge):
        successor = successor_above(predecessor)
        if successor is None:
            return None
        joined[predecessor] = successor
    return _Plan(successors, sources, merge, joined) if can_pass_through_phi(ctx, value) else None


def _can_sink(ctx: Context, value: Instruction, successors: list[Block]) -> bool:
    """A load may not pass what changes its memory, so nothing may run between the block and a successor."""
    if is_computation(ctx, value):
        return not any(
            ctx.places[id_].block is value.block and ctx.type_of(id_).is_image for id_ in value.ids
        )
    body, end = value.owner.instructions, value.owner.end
    return (
        value.opcode == Op.Load
        and is_plain_access(ctx, value)
        and all(len(ctx.predecessors(successor)) == 1 for successor in successors)
        and all(can_reorder(ctx, value, later) for later in body[body.index(value) + 1 : body.index(end)])
    )


def _is_above_new_code(ctx: Context, user: Instruction, block: Block) -> bool:
    """A debug instruction that leads its block would come before the copy."""
    return ctx.is_debug(user) and user.block is block and user.order < ctx.first_insertion_point(block).order


@fuzzer_pass(chance=(20, 70), recommends=("propagate_instructions_down", "flatten_conditional_branches"))
def propagate_instructions_down(run: PassRun) -> None:
    """Move the last few computations of blocks into their successors."""
    for block in run.sample(run.ctx.blocks()):
        wanted = run.rng.between(1, 3)
        for value in reversed(block.instructions[-_DEPTH:]):
            if wanted and value.result and run.attempt(PropagateInstructionDown(value.result)):
                wanted -= 1
