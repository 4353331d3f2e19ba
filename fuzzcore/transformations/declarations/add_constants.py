"""The pass that proposes every kind of constant."""

from itertools import islice

from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.types import Type

_FLOATS = (-1.0, -0.0, 0.5, 1.0, 3.0, 255.0, 2.0**-14, 65504.0, float("inf"))


@fuzzer_pass(chance=(10, 40), recommends=("replace_irrelevant_ids", "construct_composites", "add_stores"))
def add_constants(run: PassRun) -> None:
    """Add constants at the edges of their type's range, nulls and undefs, for other passes to pick."""
    for type_ in islice(run.sample(run.ctx.types.small()), 4):
        if run.rng.percent(15):
            run.declare.undef(type_)
        elif run.rng.percent(15) or not type_.is_scalar_or_vector:
            run.declare.null(type_)
        else:
            run.declare.constant(type_, _edge_value(run, type_.scalar))


def _edge_value(run: PassRun, scalar: Type) -> int | float:
    if scalar.is_bool:
        return run.rng.coin()
    if scalar.is_float:
        return run.rng.choice(_FLOATS)
    return (1 << run.rng.below(scalar.width + 1)) - run.rng.below(2)
