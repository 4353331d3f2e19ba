from fuzzcore.analysis.undefined_results import UNDEFINED_COMPONENT
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction, Position
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.synonyms.compute_data_synonym_fact_closure import use_rebuilt
from fuzzcore.transformations.synonyms.recording import Part, record_parts

_LONGEST = 4


class VectorShuffle(Transformation, kind="vector_shuffle"):
    """Build a vector from components of two others. Some of its components may be left undefined."""

    first: Id
    second: Id
    #: Those of `second` are numbered on from those of `first`.
    components: tuple[int, ...]
    before: Position

    def applicable(self, ctx: Context) -> bool:
        before = ctx.insertion_point(self.before)
        if not (ctx.available_value(self.first, before) and ctx.available_value(self.second, before)):
            return False
        first, second = ctx.type_of(self.first), ctx.type_of(self.second)
        return (
            first.is_vector
            and second.is_vector
            and first.element is second.element
            and 2 <= len(self.components) <= _LONGEST
            and all(n < first.count + second.count or n == UNDEFINED_COMPONENT for n in self.components)
        )

    def apply(self, ctx: Context) -> None:
        first, before = ctx.type_of(self.first), ctx.site(self.before)
        type_ = ctx.declare.vector_type(first.element, len(self.components))
        result = ctx.edit.emit(before, Op.VectorShuffle, type_.id, self.first, self.second, *self.components)
        parts = [
            Part((at,), self.first, (n,)) if n < first.count else Part((at,), self.second, (n - first.count,))
            for at, n in enumerate(self.components)
            if n != UNDEFINED_COMPONENT
        ]
        record_parts(ctx, result, parts)


@fuzzer_pass(chance=(20, 70), recommends=("apply_id_synonyms", "add_composite_extracts"))
def add_vector_shuffles(run: PassRun) -> None:
    """Mix vectors that are in use with others, and most times shuffle them back out."""
    for before, value in run.operands():
        type_ = run.ctx.type_of(value)
        if type_.is_vector and type_.count <= _LONGEST:
            _mix(run, value, before)


def _mix(run: PassRun, vector: Id, before: Instruction) -> None:
    rng, type_, position = run.rng, run.ctx.type_of(vector), before.position
    found = run.pick(before, lambda _, other: other.is_vector and other.element is type_.element)
    other = found.result if found else vector
    own, foreign = range(type_.count), range(type_.count, type_.count + run.ctx.type_of(other).count)
    kept = list(rng.shuffled(own))[: rng.between(1, type_.count)]
    count = rng.between(max(2, len(kept)), _LONGEST)
    padding = [
        UNDEFINED_COMPONENT if rng.percent(15) else rng.choice(foreign) for _ in range(len(kept), count)
    ]
    components = tuple(rng.shuffled(kept + padding))
    mixed = run.make(VectorShuffle(vector, other, components, position))
    if mixed and rng.percent(70):
        back = tuple(components.index(n) if n in kept else count + n for n in own)
        use_rebuilt(run, vector, run.make(VectorShuffle(mixed, vector, back, position)))
