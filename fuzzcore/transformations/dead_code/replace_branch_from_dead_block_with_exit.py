from typing import Literal, get_args

from fuzzcore.analysis.new_edges import can_lose_edge
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import ExecutionModel, Op
from fuzzcore.spirv.instruction import Place
from fuzzcore.spirv.module import Function
from fuzzcore.transformation import Transformation

Exit = Literal["return", "unreachable", "kill", "terminate_invocation"]
_OPCODES = {
    "return": Op.Return,
    "unreachable": Op.Unreachable,
    "kill": Op.Kill,
    "terminate_invocation": Op.TerminateInvocation,
}


class ReplaceBranchFromDeadBlockWithExit(Transformation, kind="replace_branch_from_dead_block_with_exit"):
    """End a dead block with a return, a kill or `OpUnreachable` in place of its branch."""

    branch: Place
    exit: Exit

    def applicable(self, ctx: Context) -> bool:
        branch = ctx.in_body(self.branch)
        if branch is None or branch.opcode != Op.Branch:
            return False
        block = branch.owner
        return (
            ctx.facts.is_dead(block)
            and block.merge is None
            and self.exit in _exits(ctx, block.function)
            and ctx.is_reachable(block)
            and can_lose_edge(ctx, block)
            and not ctx.constructs(block.function).in_continue_construct(block)
        )

    def apply(self, ctx: Context) -> None:
        block = ctx.places[self.branch].owner
        returns = ctx.types[block.function.return_type]
        if self.exit == "return" and not returns.is_void:
            ctx.edit.leave_function(block, Op.ReturnValue, ctx.declare.placeholder(returns))
        else:
            ctx.edit.leave_function(block, _OPCODES[self.exit])


def _exits(ctx: Context, function: Function) -> list[Exit]:
    """Any entry point may come to call the function, so a kill needs them all to be fragment shaders."""
    returns = ctx.types[function.return_type]
    may_kill = all(entry.execution_model == ExecutionModel.Fragment for entry in ctx.entry_points)
    allowed = {
        "return": returns.is_void or returns.is_plain,
        "unreachable": True,
        "kill": may_kill,
        "terminate_invocation": may_kill and ctx.version >= (1, 6),
    }
    return [name for name in get_args(Exit) if allowed[name]]


@fuzzer_pass(chance=(10, 65), recommends=("merge_function_returns", "replace_irrelevant_ids"))
def replace_branches_from_dead_blocks_with_exits(run: PassRun) -> None:
    """Make dead blocks leave their function."""
    for block in run.sample(run.ctx.facts.dead_blocks()):
        exit_ = run.rng.choice(_exits(run.ctx, block.function))
        run.attempt(ReplaceBranchFromDeadBlockWithExit(block.terminator.place, exit_))
