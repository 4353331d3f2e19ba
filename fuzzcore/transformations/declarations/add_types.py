"""The pass that proposes every kind of type."""

from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import StorageClass
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.declarations.add_type_array import AddTypeArray
from fuzzcore.transformations.declarations.add_type_boolean import AddTypeBoolean
from fuzzcore.transformations.declarations.add_type_float import AddTypeFloat
from fuzzcore.transformations.declarations.add_type_function import AddTypeFunction
from fuzzcore.transformations.declarations.add_type_int import AddTypeInt
from fuzzcore.transformations.declarations.add_type_matrix import AddTypeMatrix
from fuzzcore.transformations.declarations.add_type_pointer import AddTypePointer
from fuzzcore.transformations.declarations.add_type_struct import AddTypeStruct
from fuzzcore.transformations.declarations.add_type_vector import AddTypeVector


@fuzzer_pass(chance=(20, 70), recommends=("construct_composites", "add_local_variables", "add_constants"))
def add_composite_types(run: PassRun) -> None:
    """Add vectors, matrices, arrays and structs, and the scalar types that the module lacks."""
    scalars: list[Transformation] = [AddTypeBoolean()]
    scalars += [AddTypeFloat(width) for width in (16, 32, 64)]
    scalars += [AddTypeInt(width, signed) for width in (8, 16, 32, 64) for signed in (False, True)]
    for step in run.sample(scalars):
        run.attempt(step)
    for _ in run.sample(range(8)):
        if run.ctx.types.small():
            run.attempt(_derived_type(run))


def _derived_type(run: PassRun) -> Transformation:
    rng, types = run.rng, run.ctx.types.small()
    base = rng.choice(types)
    several = tuple(rng.choice(types).id for _ in range(rng.between(1, 4)))
    if base.is_scalar and rng.coin():
        return AddTypeVector(base.id, rng.between(2, 4))
    if base.is_vector and base.has_floats and rng.coin():
        return AddTypeMatrix(base.id, rng.between(2, 4))
    if rng.percent(8):
        return AddTypePointer(rng.choice((StorageClass.Function, StorageClass.Private)), base.id)
    if rng.percent(8):
        return AddTypeFunction(base.id, several)
    return (
        AddTypeArray(base.id, run.declare.uint(rng.between(1, 8))) if rng.coin() else AddTypeStruct(several)
    )
