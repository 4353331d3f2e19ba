from fuzzcore.analysis.cases import Switch, case_of, find_switch
from fuzzcore.analysis.new_edges import can_lose_edge
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction, Place
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.dead_code.dead_edges import can_pad_phis, pad_phis


class AddDeadFallThrough(Transformation, kind="add_dead_fall_through"):
    """Make a dead block that ends a case fall into another case, in place of its break."""

    branch: Place
    case: Id

    def applicable(self, ctx: Context) -> bool:
        branch, target = ctx.in_body(self.branch), ctx.block(self.case)
        switch = _switch_left_by(ctx, branch) if branch else None
        if branch is None or switch is None or target is None or not switch.can_fall_into(target):
            return False
        own = case_of(ctx, switch.header, branch.owner)
        return (
            own not in switch.falls
            and own not in switch.chain(target)
            and can_pad_phis(ctx, target)
            and can_lose_edge(ctx, branch.owner)
        )

    def apply(self, ctx: Context) -> None:
        branch, target = ctx.places[self.branch], ctx.block_at(self.case)
        switch, source = _switch_left_by(ctx, branch), branch.owner
        assert switch is not None
        own = case_of(ctx, switch.header, source)
        assert own is not None
        switch.falls[own] = target
        ctx.edit.drop_predecessor(switch.merge, source)
        pad_phis(ctx, source, target)
        ctx.edit.retarget(source, switch.merge, target)
        ctx.edit.rewrite(switch.header.terminator, Op.Switch, *switch.operands())


def _switch_left_by(ctx: Context, branch: Instruction) -> Switch | None:
    """For the break of a dead block. From within a nested construct there is no falling through."""
    block = branch.owner
    if branch.opcode != Op.Branch or block.merge is not None or not ctx.facts.is_dead(block):
        return None
    construct = ctx.constructs(block.function).innermost.get(block)
    if construct is None or construct.merge.id not in branch.targets or not ctx.is_reachable(block):
        return None
    return find_switch(ctx, construct.header.terminator.place)


@fuzzer_pass(chance=(30, 90), recommends=("replace_opphi_ids_from_dead_predecessors", "add_stores"))
def add_dead_fall_throughs(run: PassRun) -> None:
    """Make dead cases fall into other cases."""
    ctx = run.ctx
    merges = [branch.owner.merge for branch in ctx.instructions(Op.Switch)]
    ends = [end for merge in merges if merge for end in ctx.predecessors(ctx.block_at(merge.merge_block))]
    for block in run.sample(filter(ctx.facts.is_dead, ends)):
        if switch := _switch_left_by(ctx, block.terminator):
            for case in run.rng.shuffled(dict.fromkeys(switch.targets)):
                if run.attempt(AddDeadFallThrough(block.terminator.place, case.id)):
                    break
