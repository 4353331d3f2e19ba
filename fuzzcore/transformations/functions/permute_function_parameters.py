from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.functions._signatures import (
    can_change_signature,
    set_arguments,
    update_function_type,
)


class PermuteFunctionParameters(Transformation, kind="permute_function_parameters"):
    """Put a function's parameters, and the arguments of its calls, in another order."""

    function: Id
    #: The parameters in their new order. Those not named follow, and ids that are no parameter do not count.
    order: tuple[Id, ...]

    def applicable(self, ctx: Context) -> bool:
        function = ctx.functions.get(self.function)
        if function is None or not can_change_signature(ctx, function):
            return False
        positions = self._positions(ctx)
        return positions != sorted(positions)

    def apply(self, ctx: Context) -> None:
        function, positions = ctx.functions[self.function], self._positions(ctx)
        ctx.edit.set_parameters(function, [function.parameters[n] for n in positions])
        update_function_type(ctx, function)
        for call in ctx.calls.call_sites(function):
            set_arguments(ctx, call, [call.arguments[n] for n in positions])

    def _positions(self, ctx: Context) -> list[int]:
        """The old position of each parameter, in the new order."""
        old = {parameter.result: n for n, parameter in enumerate(ctx.functions[self.function].parameters)}
        return [old[id_] for id_ in dict.fromkeys((*self.order, *old)) if id_ in old]


@fuzzer_pass(chance=(30, 90), last=True)
def permute_function_parameters(run: PassRun) -> None:
    """Shuffle the parameters of functions."""
    for function in run.sample(f for f in run.ctx.module.functions if len(f.parameters) > 1):
        order = tuple(parameter.result for parameter in run.rng.shuffled(function.parameters))
        run.attempt(PermuteFunctionParameters(function.id, order))
