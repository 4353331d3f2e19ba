from fuzzcore.context import Context
from fuzzcore.facts.synonyms import Path
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Position
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.synonyms.recording import Part, record_parts
from fuzzcore.transformations.synonyms.replace_id_with_synonym import use_synonym


class CompositeExtract(Transformation, kind="composite_extract"):
    """Take a component out of a composite, at any depth."""

    composite: Id
    path: tuple[int, ...]
    before: Position

    def applicable(self, ctx: Context) -> bool:
        composite = ctx.available_value(self.composite, ctx.insertion_point(self.before))
        return bool(composite and self.path and ctx.type_of(self.composite).at(self.path))

    def apply(self, ctx: Context) -> None:
        type_ = ctx.type_of(self.composite).at(self.path)
        assert type_ is not None
        before = ctx.site(self.before)
        result = ctx.edit.emit(before, Op.CompositeExtract, type_.id, self.composite, *self.path)
        record_parts(ctx, result, [Part((), self.composite, self.path)])


def random_path(rng: Rng, composite: Type) -> Path:
    """To a component at any depth."""
    index = rng.below(composite.count)
    inner = composite.component(index)
    return (index, *random_path(rng, inner)) if inner.is_composite and rng.percent(65) else (index,)


def use_component(run: PassRun, value: Id, composite: Id, path: Path, before: Position) -> None:
    """`use_synonym`, for a value that has just been put in a composite. `composite` may be 0."""
    if composite and run.ctx.facts.synonyms.hold(value, composite, (), path):
        use_synonym(run, value, run.make(CompositeExtract(composite, path, before)))


@fuzzer_pass(chance=(20, 50), recommends=("apply_id_synonyms", "make_vector_operations_dynamic"))
def add_composite_extracts(run: PassRun) -> None:
    """Take components out of composites."""
    for before in run.sites():
        if found := run.pick(before, lambda _, type_: type_.is_composite and type_.is_plain):
            path = random_path(run.rng, run.ctx.types[found.type_id])
            run.attempt(CompositeExtract(found.result, path, before.position))
