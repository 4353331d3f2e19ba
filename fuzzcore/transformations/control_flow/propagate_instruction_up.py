from fuzzcore.analysis.effects import can_speculate
from fuzzcore.analysis.reordering import can_reorder, can_speculate_load
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.transformation import Transformation

#: The pass looks this far into a block.
_DEPTH = 8
#: It leaves a block alone once its phis have this many operands. Each edit of an edge pays for them.
_MOST_OPERANDS = 64


class PropagateInstructionUp(Transformation, kind="propagate_instruction_up"):
    """Compute a value at the end of each predecessor of its block, and turn it into a phi of those.

    An operand that is a phi of the block gives way to the phi's value for that predecessor.
    """

    value: Id

    def applicable(self, ctx: Context) -> bool:
        value = ctx.value(self.value)
        if value is None or value.block is None or not ctx.types[value.type_id].is_plain:
            return False
        block = value.block
        sources = [source for source in ctx.predecessors(block) if ctx.is_reachable(source)]
        if not sources or (ctx.facts.is_dead(block) and not all(map(ctx.facts.is_dead, sources))):
            return False
        operands = (ctx.places[id_] for id_ in value.ids)
        if not all(operand.block is not block or _can_look_through(ctx, operand) for operand in operands):
            return False
        if can_speculate(ctx, value):
            return True
        earlier = block.instructions[: block.instructions.index(value)]
        return all(can_speculate_load(ctx, value, source.end) for source in sources) and all(
            other.opcode == Op.Phi or can_reorder(ctx, other, value) for other in earlier
        )

    def apply(self, ctx: Context) -> None:
        value = ctx.places[self.value]
        block = value.owner
        phis = [phi for phi in block.phis if phi.result in value.ids]
        incoming = {}
        for source in ctx.predecessors(block):
            if ctx.is_reachable(source):
                renamed = {phi.result: phi.incoming[source.id] for phi in phis}
                incoming[source.id] = ctx.edit.clone(source.end, value, renamed).result
            else:
                incoming[source.id] = ctx.declare.placeholder(ctx.types[value.type_id])
        if value is not block.instructions[0]:
            ctx.edit.move(value, block.instructions[0])
        ctx.edit.set_incoming(value, incoming)
        ctx.edit.undecorate(value.result, Decoration.NoContraction)


def _can_look_through(ctx: Context, operand: Instruction) -> bool:
    """A phi of an undef has one value, where each use of the undef itself may have another."""
    return (
        operand.opcode == Op.Phi
        and ctx.types[operand.type_id].is_plain
        and all(ctx.places[id_].opcode != Op.Undef for id_ in operand.incoming.values())
    )


@fuzzer_pass(chance=(20, 70), recommends=("flatten_conditional_branches", "propagate_instructions_up"))
def propagate_instructions_up(run: PassRun) -> None:
    """Move the first few computations of blocks into their predecessors."""
    ctx = run.ctx
    for block in run.sample(block for block in ctx.blocks() if block is not block.function.entry):
        start, wanted = len(block.phis), run.rng.between(1, 3)
        if (start + 1) * len(ctx.predecessors(block)) > _MOST_OPERANDS:
            continue
        for value in block.instructions[start : start + _DEPTH]:
            if wanted and value.result and run.attempt(PropagateInstructionUp(value.result)):
                wanted -= 1
