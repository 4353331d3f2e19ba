from itertools import islice

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.functions._signatures import (
    function_of_value_parameter,
    set_arguments,
    update_function_type,
)

_MOST_MEMBERS = 6


class ReplaceParamsWithStruct(Transformation, kind="replace_params_with_struct"):
    """Pass some values as one struct, which each call builds and the function takes apart."""

    parameters: tuple[Id, ...]

    def applicable(self, ctx: Context) -> bool:
        functions = {function_of_value_parameter(ctx, id_) for id_ in self.parameters}
        return (
            len(functions) == 1 and None not in functions and len({*self.parameters}) == len(self.parameters)
        )

    def apply(self, ctx: Context) -> None:
        function = ctx.parameter_of[self.parameters[0]]
        members = [ctx.places[id_] for id_ in self.parameters]
        positions = [function.parameters.index(member) for member in members]
        struct = ctx.declare.struct_type([ctx.types[member.type_id] for member in members])
        whole = ctx.edit.new(Op.FunctionParameter, struct.id)
        for call in ctx.calls.call_sites(function):
            packed = [call.arguments[n] for n in positions]
            built = ctx.edit.emit(
                call, Op.CompositeConstruct, struct.id, *packed, result=ctx.fresh(call.result)
            )
            set_arguments(
                ctx, call, [*(a for n, a in enumerate(call.arguments) if n not in positions), built]
            )
        ctx.edit.set_parameters(function, [*function.parameters, whole])
        before = ctx.first_insertion_point(function.entry)
        for n, member in enumerate(members):
            ctx.edit.demote_parameter(member, before, Op.CompositeExtract, whole.result, n)
            ctx.facts.add_synonym(member.result, whole.result, b_path=(n,))
        update_function_type(ctx, function)


@fuzzer_pass(chance=(20, 60), recommends=("inline_functions", "replace_parameters_with_globals"))
def replace_params_with_structs(run: PassRun) -> None:
    """Pack the values that functions take into structs."""
    ctx = run.ctx
    for function in run.sample(function for function in ctx.module.functions if function.head):
        values = [p.result for p in function.parameters if ctx.types[p.type_id].is_small]
        chosen = islice(run.rng.shuffled(values), run.rng.between(1, _MOST_MEMBERS))
        run.attempt(ReplaceParamsWithStruct(tuple(chosen)))
