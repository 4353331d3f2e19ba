import pytest

from fuzzcore.transformations.declarations.add_type_vector import AddTypeVector
from tests.support.awkward_types import AWKWARD, ENVIRONMENT, NOT_PLAIN
from tests.support.listing import Listing


def test_declares():
    m = Listing("+ %bvec3 = OpTypeVector %bool 3")
    m.check(AddTypeVector(m["bool"], 3))


@pytest.mark.parametrize("count", [1, 2, 5])
def test_refuses_a_duplicate_and_other_lengths(count):
    m = Listing("")
    assert m.refuses(AddTypeVector(m["int"], count))


@pytest.mark.parametrize("type_", [*NOT_PLAIN, "vec2"])
def test_refuses_the_type(type_):
    m = Listing(AWKWARD, ENVIRONMENT)
    assert m.refuses(AddTypeVector(m[type_], 3))
