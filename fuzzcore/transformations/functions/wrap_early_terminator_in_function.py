from fuzzcore.analysis.exits import can_carry_result
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Instruction, Place
from fuzzcore.spirv.opcodes import EARLY_TERMINATORS
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.functions.add_early_terminator_wrapper import (
    NAMES,
    AddEarlyTerminatorWrapper,
    find_wrapper,
    is_wrapper,
)


class WrapEarlyTerminatorInFunction(Transformation, kind="wrap_early_terminator_in_function"):
    """Exchange a kill, or the like, for a call of its wrapper and a return that is never reached."""

    terminator: Place

    def applicable(self, ctx: Context) -> bool:
        terminator = ctx.in_body(self.terminator)
        if terminator is None or terminator.opcode not in EARLY_TERMINATORS:
            return False
        block, function = terminator.owner, terminator.owner.function
        return (
            find_wrapper(ctx, terminator.opcode) is not None
            and not is_wrapper(ctx, function, terminator.opcode)
            and can_carry_result(ctx, function)
            and ctx.is_reachable(block)
            and not ctx.constructs(function).in_continue_construct(block)
        )

    def apply(self, ctx: Context) -> None:
        terminator = ctx.places[self.terminator]
        wrapper = find_wrapper(ctx, terminator.opcode)
        assert wrapper is not None
        ctx.edit.emit(terminator, Op.FunctionCall, wrapper.return_type, wrapper.id)
        type_ = ctx.types[terminator.owner.function.return_type]
        if type_.is_void:
            ctx.edit.rewrite(terminator, Op.Return)
        else:
            ctx.edit.rewrite(terminator, Op.ReturnValue, ctx.declare.placeholder(type_))


def wrap(run: PassRun, terminator: Instruction) -> None:
    """Add the wrapper if the module lacks it, and call it."""
    run.attempt(AddEarlyTerminatorWrapper(NAMES[terminator.opcode]))
    run.attempt(WrapEarlyTerminatorInFunction(terminator.place))


@fuzzer_pass(chance=(10, 50), recommends=("merge_function_returns",))
def wrap_early_terminators(run: PassRun) -> None:
    """Turn kills, and the like, into calls."""
    for terminator in run.sample(run.ctx.instructions(*EARLY_TERMINATORS)):
        if run.ctx.is_reachable(terminator.owner):
            wrap(run, terminator)
