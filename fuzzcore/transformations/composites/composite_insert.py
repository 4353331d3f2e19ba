from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction, Position
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.composites.composite_construct import filler
from fuzzcore.transformations.composites.composite_extract import CompositeExtract, random_path, use_component
from fuzzcore.transformations.synonyms.compute_data_synonym_fact_closure import use_rebuilt
from fuzzcore.transformations.synonyms.recording import Part, record_parts


class CompositeInsert(Transformation, kind="composite_insert"):
    """Copy a small composite with one component, at any depth, exchanged for another value."""

    composite: Id
    path: tuple[int, ...]
    value: Id
    before: Position

    def applicable(self, ctx: Context) -> bool:
        before = ctx.insertion_point(self.before)
        if not (ctx.available_value(self.composite, before) and ctx.available_value(self.value, before)):
            return False
        type_ = ctx.type_of(self.composite)
        return bool(self.path) and type_.is_small and type_.at(self.path) is ctx.type_of(self.value)

    def apply(self, ctx: Context) -> None:
        type_, before = ctx.type_of(self.composite), ctx.site(self.before)
        result = ctx.edit.emit(before, Op.CompositeInsert, type_.id, self.value, self.composite, *self.path)
        parts = [Part(self.path, self.value)]
        for depth, index in enumerate(self.path):
            siblings = [(*self.path[:depth], n) for n in range(type_.count) if n != index]
            parts += [Part(path, self.composite, path) for path in siblings]
            type_ = type_.component(index)
        record_parts(ctx, result, parts)


@fuzzer_pass(chance=(20, 50), recommends=("apply_id_synonyms", "make_vector_operations_dynamic"))
def add_composite_inserts(run: PassRun) -> None:
    """Put values that are in use into composites, or overwrite a component and put it back."""
    for before, value in run.operands():
        type_ = run.ctx.type_of(value)
        if type_.is_composite and type_.is_small and run.rng.percent(70):
            _overwrite_and_restore(run, value, before)
        else:
            _enclose(run, value, before)


def _enclose(run: PassRun, value: Id, before: Instruction) -> None:
    ctx = run.ctx
    found = run.pick(before, lambda _, type_: type_.is_composite and type_.is_small)
    for _ in range(4):
        if found is None:
            return
        path = random_path(run.rng, ctx.types[found.type_id])
        if ctx.types[found.type_id].at(path) is ctx.type_of(value):
            composite = run.make(CompositeInsert(found.result, path, value, before.position))
            use_component(run, value, composite, path, before.position)
            return


def _overwrite_and_restore(run: PassRun, value: Id, before: Instruction) -> None:
    path, position = random_path(run.rng, run.ctx.type_of(value)), before.position
    if saved := run.make(CompositeExtract(value, path, position)):
        other = filler(run, run.ctx.type_of(saved), before)
        changed = run.make(CompositeInsert(value, path, other, position))
        use_rebuilt(run, value, run.make(CompositeInsert(changed, path, saved, position)))
