"""What the transformations that change a function's parameters share."""

from collections.abc import Sequence

from fuzzcore.context import Context
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Function
from fuzzcore.spirv.opcodes import ANNOTATIONS, NAMES

#: The specification allows 255, and compilers slow down long before.
MOST_PARAMETERS = 32
_CALLS_OR_MENTIONS = ANNOTATIONS | NAMES | {Op.FunctionCall}


def can_change_signature(ctx: Context, function: Function) -> bool:
    """Whether the module's own calls are the only way to run the function."""
    return (
        bool(function.blocks)
        and not ctx.is_decorated(function.id, Decoration.LinkageAttributes)
        and all(user.opcode in _CALLS_OR_MENTIONS or ctx.is_debug(user) for user in ctx.users(function.id))
    )


def changeable_functions(ctx: Context) -> list[Function]:
    return [function for function in ctx.module.functions if can_change_signature(ctx, function)]


def function_of_value_parameter(ctx: Context, id_: Id) -> Function | None:
    """The function whose parameter this is, if the value may come to reach its body some other way."""
    parameter = ctx.value(id_)
    if parameter is None or parameter.opcode != Op.FunctionParameter or not ctx.type_of(id_).is_small:
        return None
    function = ctx.parameter_of[id_]
    debug_users = [user for user in ctx.users(id_) if ctx.is_debug(user)]
    if any(user.block is None or ctx.users(user.result) for user in debug_users):
        return None
    return function if can_change_signature(ctx, function) else None


def update_function_type(ctx: Context, function: Function) -> None:
    """Give a function the type that its parameters call for."""
    types = [ctx.types[parameter.type_id] for parameter in function.parameters]
    ctx.edit.set_function_type(function, ctx.declare.function_type(ctx.types[function.return_type], types).id)


def set_arguments(ctx: Context, call: Instruction, arguments: Sequence[Id]) -> None:
    ctx.edit.rewrite(call, Op.FunctionCall, call.callee, *arguments)
