import pytest

from fuzzcore.transformations.declarations.add_global_variable import AddGlobalVariable
from tests.support.awkward_types import AWKWARD, ENVIRONMENT, NOT_PLAIN
from tests.support.listing import Listing


@pytest.mark.parametrize(("environment", "interface"), [("vulkan1.0", ""), ("vulkan1.2", "%variable")])
def test_declares_and_lists_it_where_the_version_asks(environment, interface):
    m = Listing(
        f"""
        - OpEntryPoint Fragment %main "main"
        + OpEntryPoint Fragment %main "main" {interface}
        + %pointer = OpTypePointer Private %float
        + %variable = OpVariable %pointer Private %f0
    """,
        environment,
    )
    m.check(AddGlobalVariable(m["float"]))
    assert m.ctx.facts.is_pointee_irrelevant(m["variable"])


@pytest.mark.parametrize("type_", [*NOT_PLAIN, "strided", "huge"])
def test_refuses_the_type(type_):
    m = Listing(AWKWARD, ENVIRONMENT)
    assert m.refuses(AddGlobalVariable(m[type_]))
