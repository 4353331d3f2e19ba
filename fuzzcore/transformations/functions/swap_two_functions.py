from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation


class SwapTwoFunctions(Transformation, kind="swap_two_functions"):
    """Make two functions change places in the module.

    Functions with no body have to come first, and a debug instruction between functions may be used later.
    """

    first: Id
    second: Id

    def applicable(self, ctx: Context) -> bool:
        first, second = ctx.functions.get(self.first), ctx.functions.get(self.second)
        return (
            first is not None
            and second is not None
            and first is not second
            and bool(first.blocks and second.blocks)
            and not any(between.result for function in ctx.module.functions for between in function.leading)
        )

    def apply(self, ctx: Context) -> None:
        ctx.edit.swap_functions(ctx.functions[self.first], ctx.functions[self.second])


@fuzzer_pass(chance=(10, 90), last=True)
def swap_functions(run: PassRun) -> None:
    """Shuffle the module's functions."""
    functions = run.ctx.module.functions
    for function in run.sample(functions):
        run.attempt(SwapTwoFunctions(function.id, run.rng.choice(functions).id))
