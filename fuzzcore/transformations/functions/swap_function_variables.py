from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.transformation import Transformation


class SwapFunctionVariables(Transformation, kind="swap_function_variables"):
    """Make two variables of a function change places."""

    first: Id
    second: Id

    def applicable(self, ctx: Context) -> bool:
        found = [ctx.in_body(id_) for id_ in (self.first, self.second)]
        if self.first == self.second or not all(i is not None and i.opcode == Op.Variable for i in found):
            return False
        earlier, later = self._in_order(ctx)
        # A debug instruction between the two may name the earlier.
        return earlier.block is later.block and all(
            ctx.reaches(later, user) for user in ctx.users(earlier.result) if user.block is later.block
        )

    def apply(self, ctx: Context) -> None:
        earlier, later = self._in_order(ctx)
        body = later.owner.instructions
        following = body[body.index(later) + 1]
        ctx.edit.move(later, earlier)
        ctx.edit.move(earlier, following)

    def _in_order(self, ctx: Context) -> list[Instruction]:
        return sorted((ctx.places[self.first], ctx.places[self.second]), key=lambda variable: variable.order)


@fuzzer_pass(chance=(10, 60), last=True)
def swap_function_variables(run: PassRun) -> None:
    """Shuffle the variables of functions."""
    for variable in run.sample(run.ctx.instructions(Op.Variable)):
        run.attempt(SwapFunctionVariables(variable.result, run.rng.choice(variable.owner.variables).result))
