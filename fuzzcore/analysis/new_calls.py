"""Which calls later steps may add."""

from fuzzcore.analysis import new_accesses
from fuzzcore.analysis.effects import is_pure
from fuzzcore.context import Context
from fuzzcore.spirv.enums import ExecutionModel, Op
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.module import Function
from fuzzcore.spirv.opcodes import ACCESS_CHAINS, BRANCHES, MERGES, RETURNS, VARIABLES

_IN_EVERY_STAGE = (
    ACCESS_CHAINS
    | BRANCHES
    | MERGES
    | RETURNS
    | {Op.Unreachable, Op.Phi, Op.FunctionCall, Op.Variable, Op.Undef, Op.Load, Op.Store, Op.CopyMemory}
)


def may_gain_call(ctx: Context, caller: Function, callee: Function) -> bool:
    """No recursion, and no entry point comes to reach an instruction or a variable that it may not."""
    calls = ctx.calls
    called = calls.reachable_from(callee)
    if caller in called or calls.is_entry_point(callee) or not callee.blocks:
        return False
    # A function that nothing calls may be called later, from any entry point.
    entries = calls.entry_points_reaching(caller) or ctx.entry_points
    reached = [calls.reachable_from(ctx.functions[entry.entry_function]) for entry in entries]
    is_fragment = all(entry.execution_model == ExecutionModel.Fragment for entry in entries)
    return all(
        _may_reach(ctx, caller, instruction, is_fragment)
        for function in called
        if not all(function in functions for functions in reached)
        for instruction in function.body()
    )


def may_gain_live_calls(ctx: Context, function: Function) -> bool:
    """Whether later steps may make the function run at any moment, because a livesafe one reaches it."""
    return any(
        ctx.facts.is_livesafe(above) and function in ctx.calls.reachable_from(above)
        for above in ctx.module.functions
    )


def _may_reach(ctx: Context, caller: Function, instruction: Instruction, is_fragment: bool) -> bool:
    opcode = instruction.opcode
    if opcode in (Op.Kill, Op.TerminateInvocation):
        return is_fragment
    if opcode not in _IN_EVERY_STAGE and not is_pure(ctx, instruction):
        return ctx.is_debug(instruction)
    if opcode in (Op.Store, Op.CopyMemory) and not new_accesses.may_gain_store(
        ctx, instruction.pointer, caller
    ):
        return False
    return all(
        ctx.static_use.may_use(used, caller)
        for id_ in instruction.ids
        if (used := ctx.places[id_]).opcode in VARIABLES and used.block is None
    )
