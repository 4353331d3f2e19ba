from fuzzcore import Settings, fuzz
from tests.support.listing import Listing
from tests.support.tools import complaint

PASSES = ("add_composite_types", "add_constants", "add_global_variables", "add_local_variables")
KINDS = {f"add_type_{name}" for name in ("array", "boolean", "float", "function", "int", "matrix")}
KINDS |= {f"add_type_{name}" for name in ("pointer", "struct", "vector")}
KINDS |= {f"add_constant_{name}" for name in ("boolean", "composite", "null", "scalar")}
KINDS |= {"add_global_undef", "add_global_variable", "add_local_variable"}


def test_every_declaration_is_applied_to_an_empty_shader():
    original = Listing("", common="%void = OpTypeVoid\n%action = OpTypeFunction %void\n").spirv
    applied = set()
    for seed in range(4):
        variant = fuzz(original, seed, Settings(passes=PASSES))
        assert not complaint(variant.spirv)
        applied |= {step.kind for step in variant.log.steps}
    assert applied == KINDS
