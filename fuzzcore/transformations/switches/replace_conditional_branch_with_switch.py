from fuzzcore.analysis.cases import fall_throughs
from fuzzcore.analysis.type_table import allows_arithmetic
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Place
from fuzzcore.spirv.module import Block
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.dead_code.dead_edges import enclosing
from fuzzcore.transformations.switches._literals import draw_literal


class ReplaceConditionalBranchWithSwitch(Transformation, kind="replace_conditional_branch_with_switch"):
    """Turn a conditional branch into a switch on a select of two numbers.

    A case cannot be a loop's merge block or continue target, so such an arm gets a block that leads there.
    A conditional break or continue gets a merge block too. Each arm has one selector value, so the same
    invocations take it together.
    """

    branch: Place
    if_true: int
    if_false: int
    #: The arm that is the default.
    default: bool
    #: Whether that arm has its literal as well.
    lists_both: bool = False
    signed: bool = False
    width: int = 32

    def applicable(self, ctx: Context) -> bool:
        branch = ctx.in_body(self.branch)
        if branch is None or branch.opcode != Op.BranchConditional:
            return False
        if not allows_arithmetic(ctx.capabilities, Op.TypeInt, self.width):
            return False
        if self.if_true == self.if_false or max(self.if_true, self.if_false) >> self.width:
            return False
        header = branch.owner
        if header.is_loop_header or len(ctx.successors(header)) != 2 or not ctx.is_reachable(header):
            return False
        if header.merge is None:
            return bool(_loop_exits(ctx, header))
        return _arms_stay_apart(ctx, header) and not _breaks_from_a_switch(ctx, header)

    def apply(self, ctx: Context) -> None:
        branch = ctx.places[self.branch]
        header, type_ = branch.owner, ctx.declare.int_type(self.width, self.signed)
        literals = {True: self.if_true, False: self.if_false}
        numbers = [ctx.declare.constant(type_, literal) for literal in literals.values()]
        selector = ctx.edit.emit(header.end, Op.Select, type_.id, branch.condition, *numbers)
        arms, exits = dict(zip(literals, ctx.successors(header), strict=True)), _loop_exits(ctx, header)
        if header.merge is None:
            stays = arms[True] is not exits[0]
            arms[stays] = _add_relay(ctx, header, arms[stays], "merge")
            ctx.edit.emit(branch, Op.SelectionMerge, 0, arms[stays].id, 0)
        for when, arm in arms.items():
            if arm in exits:
                arms[when] = _add_relay(ctx, header, arm, f"if {when}".lower())
        listed = [when for when in arms if self.lists_both or when != self.default]
        cases = [word for when in listed for word in (*type_.encode(literals[when]), arms[when].id)]
        ctx.edit.rewrite(branch, Op.Switch, selector, arms[self.default].id, *cases)


def _loop_exits(ctx: Context, header: Block) -> list[Block]:
    """The arms that break or continue the innermost loop. None of a block in a continue construct do."""
    around = enclosing(ctx, header)
    if not around or around[-1].kind != "loop" or around[-1].continue_target is around[-1].header:
        return []
    return [arm for arm in ctx.successors(header) if arm in (around[-1].merge, around[-1].continue_target)]


def _arms_stay_apart(ctx: Context, header: Block) -> bool:
    """Unlike the arms of a selection, two cases may not meet before the merge block."""
    function = header.function
    tree, constructs = ctx.dominators(function), ctx.constructs(function)
    if len(tree.parent) + 1 < len(function.blocks):
        tree = ctx.structural_dominators(function)
    inside = [b for b in tree.children(header) if constructs.innermost[b] is constructs.headed_by[header]]
    return all(block in ctx.successors(header) for block in inside) and not fall_throughs(ctx, header, inside)


def _breaks_from_a_switch(ctx: Context, header: Block) -> bool:
    """Only the innermost switch may be left, and that is about to be the new one."""
    constructs = ctx.constructs(header.function)
    return any(
        source is header or constructs.headed_by[header] in constructs.around(source)
        for outer in enclosing(ctx, header)
        if outer.kind == "switch"
        for source in ctx.predecessors(outer.merge)
    )


def _add_relay(ctx: Context, header: Block, target: Block, key: str) -> Block:
    """An empty block that stands for the header in the target's phis."""
    relay = ctx.edit.add_block(header, ctx.fresh(key))
    ctx.facts.inherit(relay.id, header.id)
    ctx.edit.emit(relay, Op.Branch, 0, target.id)
    ctx.edit.rename_predecessor(target, header, relay)
    return relay


@fuzzer_pass(
    chance=(15, 60),
    recommends=("add_dead_cases", "split_switch_cases", "obfuscate_constants", "add_dead_breaks"),
)
def replace_conditional_branches_with_switches(run: PassRun) -> None:
    """Turn selections, and conditional breaks and continues, into switches."""
    ctx, rng = run.ctx, run.rng
    widths = [
        width for width in (8, 16, 32, 32, 64) if allows_arithmetic(ctx.capabilities, Op.TypeInt, width)
    ]
    for branch in run.sample(ctx.instructions(Op.BranchConditional)):
        width = rng.choice(widths)
        if_true = draw_literal(rng, width, [])
        if_false = draw_literal(rng, width, [if_true])
        run.attempt(
            ReplaceConditionalBranchWithSwitch(
                branch.place, if_true, if_false, rng.coin(), rng.coin(), rng.coin(), width
            )
        )
