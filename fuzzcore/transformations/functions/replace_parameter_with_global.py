from fuzzcore.analysis.memory import MEMORY_PROMISES
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.functions._signatures import (
    function_of_value_parameter,
    set_arguments,
    update_function_type,
)


class ReplaceParameterWithGlobal(Transformation, kind="replace_parameter_with_global"):
    """Pass a value through a private variable, which each call stores and the function loads first.

    A call of a livesafe function may be added between the store and the load. So none may reach the
    store, unless what the variable holds does not matter.
    """

    parameter: Id

    def applicable(self, ctx: Context) -> bool:
        function = function_of_value_parameter(ctx, self.parameter)
        if function is None or not ctx.type_of(self.parameter).is_storable:
            return False
        above = ctx.calls.reaching(function)
        return not any(caller.control & MEMORY_PROMISES for caller in above) and (
            self._takes_anything(ctx) or not any(map(ctx.facts.is_livesafe, above))
        )

    def apply(self, ctx: Context) -> None:
        function, parameter = ctx.parameter_of[self.parameter], ctx.places[self.parameter]
        type_, position = ctx.type_of(self.parameter), function.parameters.index(parameter)
        pointer = ctx.declare.pointer_type(StorageClass.Private, type_)
        variable = ctx.edit.add_global_variable(pointer.id, ctx.declare.zero(type_))
        if self._takes_anything(ctx):
            ctx.facts.mark_pointee_irrelevant(variable)
        for call in ctx.calls.call_sites(function):
            arguments = list(call.arguments)
            ctx.edit.emit(call, Op.Store, 0, variable, arguments.pop(position))
            set_arguments(ctx, call, arguments)
        ctx.edit.demote_parameter(parameter, ctx.first_insertion_point(function.entry), Op.Load, variable)
        update_function_type(ctx, function)

    def _takes_anything(self, ctx: Context) -> bool:
        function = ctx.parameter_of[self.parameter]
        return ctx.facts.is_irrelevant(self.parameter) or ctx.facts.is_livesafe(function)


@fuzzer_pass(chance=(20, 60), recommends=("inline_functions", "add_loads"))
def replace_parameters_with_globals(run: PassRun) -> None:
    """Pass values through private variables."""
    for parameter in run.sample(p for function in run.ctx.module.functions for p in function.parameters):
        run.attempt(ReplaceParameterWithGlobal(parameter.result))
