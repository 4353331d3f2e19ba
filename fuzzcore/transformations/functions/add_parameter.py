from itertools import islice
from typing import Literal

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.functions._signatures import (
    MOST_PARAMETERS,
    can_change_signature,
    changeable_functions,
    set_arguments,
    update_function_type,
)

Passing = Literal["value", "function", "private"]
_STORAGE = {"function": StorageClass.Function, "private": StorageClass.Private}
_PASSINGS: tuple[Passing, ...] = ("value", "value", "value", "function", "function", "private")
#: The pass chooses the arguments of this many calls. The others pass zero.
_MOST_CHOSEN = 8


class AddParameter(Transformation, kind="add_parameter"):
    """Give a function a last parameter that is irrelevant, or that points at irrelevant memory.

    For a pointer, each call passes a new variable.
    """

    function: Id
    #: Of the value, or of what is pointed at.
    type: Id
    #: By value, or by a pointer of this storage class.
    passing: Passing = "value"
    #: Pairs of a call and the value that it passes. A call with none that will do passes zero.
    arguments: tuple[tuple[Id, Id], ...] = ()

    def applicable(self, ctx: Context) -> bool:
        function, type_ = ctx.functions.get(self.function), ctx.types.get(self.type)
        return (
            function is not None
            and type_ is not None
            and type_.is_small
            and (self.passing == "value" or type_.is_storable)
            and len(function.parameters) < MOST_PARAMETERS
            and can_change_signature(ctx, function)
        )

    def apply(self, ctx: Context) -> None:
        function, type_ = ctx.functions[self.function], ctx.types[self.type]
        if self.passing != "value":
            type_ = ctx.declare.pointer_type(_STORAGE[self.passing], type_)
        parameter = ctx.edit.new(Op.FunctionParameter, type_.id)
        ctx.edit.set_parameters(function, [*function.parameters, parameter])
        update_function_type(ctx, function)
        if type_.is_pointer:
            ctx.facts.mark_pointee_irrelevant(parameter.result)
        else:
            ctx.facts.mark_irrelevant(parameter.result)
        for call in ctx.calls.call_sites(function):
            argument = _new_variable(ctx, call, type_) if type_.is_pointer else self._value(ctx, call, type_)
            set_arguments(ctx, call, [*call.arguments, argument])

    def _value(self, ctx: Context, call: Instruction, type_: Type) -> Id:
        chosen = ctx.available_value(dict(self.arguments).get(call.result, 0), call)
        return chosen.result if chosen and chosen.type_id == type_.id else ctx.declare.placeholder(type_)


def _new_variable(ctx: Context, call: Instruction, pointer: Type) -> Id:
    zero, variable = ctx.declare.zero(pointer.pointee), ctx.fresh(call.result)
    ctx.edit.add_variable(call.owner.function, pointer.id, zero, variable)
    ctx.facts.mark_pointee_irrelevant(variable)
    return variable


@fuzzer_pass(
    chance=(30, 70),
    recommends=("replace_irrelevant_ids", "replace_parameters_with_globals", "replace_params_with_structs"),
)
def add_parameters(run: PassRun) -> None:
    """Give functions parameters that do not matter."""
    ctx, types = run.ctx, run.ctx.types.small()
    for function in run.sample(changeable_functions(ctx) if types else ()):
        for _ in range(run.rng.between(1, 3)):
            type_, passing = run.rng.choice(types), run.rng.choice(_PASSINGS)
            calls = islice(ctx.calls.call_sites(function), _MOST_CHOSEN if passing == "value" else 0)
            picks = [(call, run.pick_of_type(call, type_)) for call in calls if run.rng.percent(75)]
            arguments = tuple((call.result, value.result) for call, value in picks if value)
            run.attempt(AddParameter(function.id, type_.id, passing, arguments))
