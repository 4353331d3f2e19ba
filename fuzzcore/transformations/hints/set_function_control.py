from typing import Literal, get_args

from fuzzcore.analysis.memory import MEMORY_PROMISES
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import FunctionControl
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation

Inlining = Literal["none", "inline", "dont_inline"]
_BITS = {"none": 0, "inline": FunctionControl.Inline, "dont_inline": FunctionControl.DontInline}
_KNOWN = MEMORY_PROMISES | FunctionControl.Inline | FunctionControl.DontInline


class SetFunctionControl(Transformation, kind="set_function_control"):
    """Ask for a function to be inlined, or not to be. `Pure` and `Const` may be dropped, but never added."""

    function: Id
    inlining: Inlining
    drop_promises: bool = False

    def applicable(self, ctx: Context) -> bool:
        function = ctx.functions.get(self.function)
        return (
            function is not None
            and not function.control & ~_KNOWN
            and self._control(function.control) != function.control
        )

    def apply(self, ctx: Context) -> None:
        function = ctx.functions[self.function]
        ctx.edit.set_operand(function.definition, 0, self._control(function.control))

    def _control(self, old: int) -> int:
        return _BITS[self.inlining] | (0 if self.drop_promises else old & MEMORY_PROMISES)


@fuzzer_pass(chance=(20, 70), last=True)
def adjust_function_controls(run: PassRun) -> None:
    """Change the inlining hints of functions."""
    for function in run.sample(run.ctx.module.functions):
        drop = bool(function.control & MEMORY_PROMISES) and run.rng.coin()
        run.attempt(SetFunctionControl(function.id, run.rng.choice(get_args(Inlining)), drop))
