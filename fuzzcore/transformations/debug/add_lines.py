from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.opcodes import LINES, TERMINATORS
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.debug._writer import FILE, function_with_body, line_of

#: One in this many is an `OpNoLine`.
_WITHOUT_LINE = 7


class AddLines(Transformation, kind="add_lines"):
    """Put an `OpLine` in front of a function that has none, and of some of its instructions."""

    function: Id
    #: One instruction in this many gets one.
    every: int

    def applicable(self, ctx: Context) -> bool:
        function = function_with_body(ctx, self.function)
        if function is None or self.every < 1:
            return False
        return not any(i.opcode in LINES for i in (*function.leading, *function.body()))

    def apply(self, ctx: Context) -> None:
        function, file = ctx.functions[self.function], ctx.edit.add_string(FILE)
        ctx.edit.add_line_before(function, file, line_of(function.id), 1)
        free = [i for i in function.body() if not (i.opcode in TERMINATORS and i.owner.merge)]
        for n, instruction in enumerate(free[:: self.every], 1):
            if n % _WITHOUT_LINE:
                ctx.edit.emit(instruction, Op.Line, 0, file, n, n % 3)
            else:
                ctx.edit.emit(instruction, Op.NoLine, 0)


def lines_for(ctx: Context, rng: Rng) -> list[AddLines]:
    every = rng.choice((1, 2, 3, 5))
    return [AddLines(id_, every) for id_ in ctx.functions]


@fuzzer_pass(chance=(5, 35), last=True)
def add_lines(run: PassRun) -> None:
    """Now and then, give every function its source lines."""
    for step in lines_for(run.ctx, run.rng) if run.rng.percent(run.chance) else ():
        run.attempt(step)
