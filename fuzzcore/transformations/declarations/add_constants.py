"""The pass that proposes every kind of constant."""

from itertools import islice

from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

_FLOATS = (-1.0, -0.0, 0.5, 1.0, 3.0, 255.0, 2.0**-14, 65504.0, float("inf"))
_LARGEST_SPELLED = 6


@fuzzer_pass(chance=(10, 40), recommends=("replace_irrelevant_ids", "construct_composites", "add_stores"))
def add_constants(run: PassRun) -> None:
    """Add constants at the edges of their type's range, nulls and undefs, for other passes to pick."""
    for type_ in islice(run.sample(run.ctx.types.small()), 4):
        if run.rng.percent(15):
            run.declare.undef(type_)
        else:
            _constant(run, type_, irrelevant=run.rng.percent(25))


def _constant(run: PassRun, type_: Type, irrelevant: bool = False) -> Id:
    """Each scalar may cost a step, so a large composite is a null."""
    if type_.size > _LARGEST_SPELLED or run.rng.percent(15):
        return run.declare.null(type_, irrelevant)
    if type_.is_scalar:
        return run.declare.constant(type_, _edge_value(run, type_), irrelevant)
    components = [_constant(run, type_.component(n)) for n in range(type_.count)]
    return run.declare.composite(type_, components, irrelevant)


def _edge_value(run: PassRun, scalar: Type) -> int | float:
    if scalar.is_bool:
        return run.rng.coin()
    if scalar.is_float:
        return run.rng.choice(_FLOATS)
    return (1 << run.rng.below(scalar.width + 1)) - run.rng.below(2)
