import pytest

from fuzzcore.transformations.declarations.add_type_array import AddTypeArray
from tests.support.awkward_types import AWKWARD, ENVIRONMENT, NOT_PLAIN
from tests.support.listing import Listing


def test_declares():
    m = Listing("+ %array = OpTypeArray %vec4 %i2")
    m.check(AddTypeArray(m["vec4"], m["i2"]))
    assert m.ctx.types[m["array"]].size == 8


@pytest.mark.parametrize("length", ["i0", "negative", "special", "f1", "true", "int"])
def test_refuses_the_length(length):
    m = Listing(AWKWARD + "%negative = OpConstant %int -1", ENVIRONMENT)
    assert m.refuses(AddTypeArray(m["int"], m[length]))


@pytest.mark.parametrize("type_", NOT_PLAIN)
def test_refuses_the_type(type_):
    m = Listing(AWKWARD, ENVIRONMENT)
    assert m.refuses(AddTypeArray(m[type_], m["i2"]))
