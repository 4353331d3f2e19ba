from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Decoration
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation


class AddRelaxedDecoration(Transformation, kind="add_relaxed_decoration"):
    """Lower the precision of 32-bit floats or integers that are never computed."""

    result: Id

    def applicable(self, ctx: Context) -> bool:
        value = ctx.value(self.result)
        return (
            value is not None
            and ctx.facts.is_dead(value.block)
            and ctx.types[value.type_id].scalar.width == 32
            and ctx.decoration(self.result, Decoration.RelaxedPrecision) is None
        )

    def apply(self, ctx: Context) -> None:
        ctx.edit.decorate(self.result, Decoration.RelaxedPrecision)


@fuzzer_pass(chance=(20, 90))
def add_relaxed_decorations(run: PassRun) -> None:
    """Mark numbers in dead blocks as `RelaxedPrecision`."""
    results = [i.result for block in run.ctx.facts.dead_blocks() for i in block.instructions if i.result]
    for result in run.sample(results):
        run.attempt(AddRelaxedDecoration(result))
