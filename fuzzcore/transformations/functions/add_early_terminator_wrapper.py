from typing import Literal

from fuzzcore.context import Context
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.module import Function
from fuzzcore.transformation import Transformation

EarlyTerminator = Literal["Kill", "Unreachable", "TerminateInvocation"]
NAMES: dict[int, EarlyTerminator] = {
    Op.Kill: "Kill",
    Op.Unreachable: "Unreachable",
    Op.TerminateInvocation: "TerminateInvocation",
}


class AddEarlyTerminatorWrapper(Transformation, kind="add_early_terminator_wrapper"):
    """Add a function that holds only a kill, or another instruction that ends a block without returning.

    The module has to use the instruction already, which shows that its stages and extensions allow it.
    """

    terminator: EarlyTerminator

    def applicable(self, ctx: Context) -> bool:
        opcode = getattr(Op, self.terminator)
        return bool(ctx.instructions(opcode)) and find_wrapper(ctx, opcode) is None

    def apply(self, ctx: Context) -> None:
        void = ctx.declare.void_type()
        function = ctx.edit.add_function(void.id, ctx.declare.function_type(void, ()).id)
        ctx.edit.emit(ctx.edit.add_block(function), getattr(Op, self.terminator), 0)


def is_wrapper(ctx: Context, function: Function, opcode: int) -> bool:
    """Whether a call of the function, with no arguments, does what this terminator does."""
    return (
        len(function.blocks) == 1
        and function.entry.instructions[0].opcode == opcode
        and not function.parameters
        and ctx.types[function.return_type].is_void
        and not ctx.calls.is_entry_point(function)
    )


def find_wrapper(ctx: Context, opcode: int) -> Function | None:
    return next((function for function in ctx.module.functions if is_wrapper(ctx, function, opcode)), None)
