import pytest

from fuzzcore.transformations.declarations.add_type_struct import AddTypeStruct
from tests.support.awkward_types import AWKWARD, ENVIRONMENT, NOT_PLAIN
from tests.support.listing import Listing


def test_a_lookalike_is_another_type():
    m = Listing("""
          %box = OpTypeStruct %bool %vec2
        + %lookalike = OpTypeStruct %bool %vec2
    """)
    m.check(AddTypeStruct((m["bool"], m["vec2"])))


@pytest.mark.parametrize("count", [0, 16384])
def test_refuses_the_number_of_members(count):
    m = Listing("")
    assert m.refuses(AddTypeStruct((m["int"],) * count))


@pytest.mark.parametrize("type_", NOT_PLAIN)
def test_refuses_the_type(type_):
    m = Listing(AWKWARD, ENVIRONMENT)
    assert m.refuses(AddTypeStruct((m["int"], m[type_])))
