import pytest

from fuzzcore.transformations.declarations.add_type_matrix import AddTypeMatrix
from tests.support.awkward_types import AWKWARD, ENVIRONMENT
from tests.support.listing import Listing


def test_declares_it_once():
    m = Listing("+ %mat3x2 = OpTypeMatrix %vec2 3")
    m.check(AddTypeMatrix(m["vec2"], 3))
    assert m.refuses(AddTypeMatrix(m["vec2"], 3))


@pytest.mark.parametrize(
    ("column", "count"),
    [("vec2", 1), ("vec2", 5), ("ivec2", 2), ("float", 2), ("i1", 2), ("stored_vector", 2)],
)
def test_refuses(column, count):
    m = Listing(AWKWARD + "%stored_vector = OpTypeVector %stored_half 2", ENVIRONMENT)
    assert m.refuses(AddTypeMatrix(m[column], count))
