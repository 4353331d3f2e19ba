from fuzzcore.analysis.index import index_in_block
from fuzzcore.context import Context
from fuzzcore.spirv.debug_info import Debug
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Function
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.debug._writer import Writer, function_with_body, scope_of


class AddDebugValues(Transformation, kind="add_debug_values"):
    """Say that some values of a function that has debug info are those of variables in its source.

    Values of one type share a variable. A scalar is now and then a component of one.
    """

    function: Id
    #: One value in this many gets a `DebugValue`.
    every: int

    def applicable(self, ctx: Context) -> bool:
        function = function_with_body(ctx, self.function)
        return bool(function and self.every > 0 and scope_of(ctx, function) and _values(ctx, function))

    def apply(self, ctx: Context) -> None:
        function, writer = ctx.functions[self.function], Writer(ctx)
        scope, plain = scope_of(ctx, function), writer.declare(Debug.Expression)
        for n, (value, site) in enumerate(_values(ctx, function)[:: self.every]):
            type_, indices = ctx.type_of(value.result), []
            if type_.is_scalar and n % 4 == 3:
                type_, indices = ctx.declare.vector_type(type_, 2), [writer.number(n // 4 % 2)]
            writer.emit(
                site, Debug.Value, writer.local(type_.id, type_, scope), value.result, plain, *indices
            )


def _values(ctx: Context, function: Function) -> list[tuple[Instruction, Instruction]]:
    """Each that has no debug instruction yet, with the first place after it."""
    return [
        (value, next(filter(ctx.can_insert_before, block.instructions[index_in_block(value) + 1 :])))
        for block in filter(ctx.is_reachable, function.blocks)
        for value in block.instructions
        if value.type_id
        and ctx.type_of(value.result).is_small
        and not any(map(ctx.debug_opcode, ctx.users(value.result)))
    ]
