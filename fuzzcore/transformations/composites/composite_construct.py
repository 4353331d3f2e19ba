from fuzzcore.context import Context
from fuzzcore.facts.synonyms import Path
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction, Position
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.composites.composite_extract import CompositeExtract, use_component
from fuzzcore.transformations.synonyms.compute_data_synonym_fact_closure import use_rebuilt
from fuzzcore.transformations.synonyms.recording import Part, record_parts

#: The most components of a composite that the pass takes apart, which costs a step for each.
_LARGEST_REBUILT = 4


class CompositeConstruct(Transformation, kind="composite_construct"):
    """Build a vector, a matrix, an array or a struct from values that are available.

    A vector may be built from shorter vectors as well as from scalars.
    """

    type: Id
    constituents: tuple[Id, ...]
    before: Position

    def applicable(self, ctx: Context) -> bool:
        type_, before = ctx.types.get(self.type), ctx.insertion_point(self.before)
        if type_ is None or not (type_.is_composite and type_.is_plain):
            return False
        if not all(ctx.available_value(id_, before) for id_ in self.constituents):
            return False
        parts = self._parts(ctx)
        return (
            len(parts) == type_.count
            and (len(self.constituents) > 1 or not type_.is_vector)
            and all(ctx.type_of(p.source).at(p.source_path) is type_.at(p.path) for p in parts)
        )

    def apply(self, ctx: Context) -> None:
        result = ctx.edit.emit(ctx.site(self.before), Op.CompositeConstruct, self.type, *self.constituents)
        record_parts(ctx, result, self._parts(ctx))

    def _parts(self, ctx: Context) -> list[Part]:
        sources: list[tuple[Id, Path]] = []
        for id_ in self.constituents:
            type_ = ctx.type_of(id_)
            is_spread = type_.is_vector and ctx.types[self.type].is_vector
            sources += [(id_, (n,)) for n in range(type_.count)] if is_spread else [(id_, ())]
        return [Part((n,), *source) for n, source in enumerate(sources)]


@fuzzer_pass(
    chance=(20, 50),
    recommends=("apply_id_synonyms", "add_composite_inserts", "add_vector_shuffles", "add_opphi_synonyms"),
)
def construct_composites(run: PassRun) -> None:
    """Put values that are in use into composites, or take them apart and build them again."""
    holders = _holders(run.ctx)
    for before, value in run.operands():
        type_ = run.ctx.type_of(value)
        if 0 < type_.count <= _LARGEST_REBUILT and run.rng.percent(30):
            _rebuild(run, value, before)
        elif type_.is_vector and type_.count < 4 and run.rng.percent(30):
            _lengthen(run, value, before)
        elif type_ in holders and run.rng.percent(85):
            _enclose(run, value, *run.rng.choice(holders[type_]), before)
        elif type_.is_small:
            holder, index = _new_holder(run, type_)
            holders.setdefault(type_, []).append((holder, index))
            _enclose(run, value, holder, index, before)


def _holders(ctx: Context) -> dict[Type, list[tuple[Type, int]]]:
    """For each type, the small composites that have a component of it, and where."""
    found: dict[Type, list[tuple[Type, int]]] = {}
    for holder in ctx.types.small():
        for index in range(holder.count if holder.count <= 16 else 0):
            found.setdefault(holder.component(index), []).append((holder, index))
    return found


def _new_holder(run: PassRun, type_: Type) -> tuple[Type, int]:
    rng, count = run.rng, run.rng.between(2, 4)
    if type_.is_scalar and rng.coin():
        return run.declare.vector_type(type_, count), rng.below(count)
    if type_.is_vector and type_.has_floats and rng.coin():
        return run.declare.matrix_type(type_, count), rng.below(count)
    if rng.coin():
        return run.declare.array_type(type_, count), rng.below(count)
    return run.declare.struct_type([type_] * (count - 1)), rng.below(count - 1)


def filler(run: PassRun, type_: Type, before: Instruction) -> Id:
    """Some value of a plain type: one that is available, or else an irrelevant zero."""
    found = run.pick_of_type(before, type_)
    return found.result if found else run.declare.zero(type_, irrelevant=True)


def _enclose(run: PassRun, value: Id, holder: Type, index: int, before: Instruction) -> None:
    parts = [value if n == index else filler(run, holder.component(n), before) for n in range(holder.count)]
    composite = run.make(CompositeConstruct(holder.id, tuple(parts), before.position))
    if run.rng.coin():
        use_component(run, value, composite, (index,), before.position)


def _lengthen(run: PassRun, vector: Id, before: Instruction) -> None:
    type_ = run.ctx.type_of(vector)
    extra = run.rng.between(1, 4 - type_.count)
    if extra == type_.count and run.rng.coin():
        others = [filler(run, type_, before)]
    else:
        others = [filler(run, type_.element, before) for _ in range(extra)]
    longer = run.declare.vector_type(type_.element, type_.count + extra)
    run.attempt(CompositeConstruct(longer.id, tuple(run.rng.shuffled([vector, *others])), before.position))


def _rebuild(run: PassRun, value: Id, before: Instruction) -> None:
    type_, position = run.ctx.type_of(value), before.position
    parts = tuple(run.make(CompositeExtract(value, (n,), position)) for n in range(type_.count))
    use_rebuilt(run, value, run.make(CompositeConstruct(type_.id, parts, position)))
