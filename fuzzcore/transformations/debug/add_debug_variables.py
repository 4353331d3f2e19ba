from fuzzcore.context import Context
from fuzzcore.spirv.debug_info import Debug
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Function
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.debug._writer import (
    DEFINITION,
    Writer,
    after_declarations,
    function_with_body,
    scope_of,
)

_DEREFERENCE = 0


class AddDebugVariables(Transformation, kind="add_debug_variables"):
    """Describe the variables and pointer parameters of a function that has debug info, and the globals."""

    function: Id
    #: Whether a local is tied to its memory by a `DebugValue` that dereferences it, and not a `DebugDeclare`.
    is_by_value: bool = False

    def applicable(self, ctx: Context) -> bool:
        function = function_with_body(ctx, self.function)
        return bool(function and scope_of(ctx, function) and (_locals(ctx, function) or _globals(ctx)))

    def apply(self, ctx: Context) -> None:
        function, writer = ctx.functions[self.function], Writer(ctx)
        for variable in _globals(ctx):
            name, type_ = writer.string(f"g{variable.result}"), ctx.type_of(variable.result).pointee
            about = (name, writer.type(type_), *writer.at(variable.result), writer.unit(), name)
            writer.declare(Debug.GlobalVariable, *about, variable.result, writer.number(DEFINITION))
        scope, site = scope_of(ctx, function), after_declarations(ctx, function)
        for variable in _locals(ctx, function):
            id_, parameters = variable.result, function.parameters
            argument = [parameters.index(variable) + 1] if variable in parameters else []
            local = writer.local(id_, ctx.type_of(id_).pointee, scope, *argument)
            if self.is_by_value and not argument:
                how = writer.declare(Debug.Operation, writer.number(_DEREFERENCE))
                writer.emit(site, Debug.Value, local, id_, writer.declare(Debug.Expression, how))
            else:
                writer.emit(site, Debug.Declare, local, id_, writer.declare(Debug.Expression))


def _undescribed(ctx: Context, pointers: list[Instruction]) -> list[Instruction]:
    return [p for p in pointers if not any(map(ctx.debug_opcode, ctx.users(p.result)))]


def _locals(ctx: Context, function: Function) -> list[Instruction]:
    parameters = [p for p in function.parameters if ctx.type_of(p.result).is_pointer]
    return _undescribed(ctx, parameters + [v for v in function.entry.variables if v.opcode == Op.Variable])


def _globals(ctx: Context) -> list[Instruction]:
    return _undescribed(ctx, [v for v in ctx.module.globals if v.opcode == Op.Variable])
