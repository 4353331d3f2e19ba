import pytest

from fuzzcore.transformations.declarations.add_global_undef import AddGlobalUndef
from tests.support.awkward_types import AWKWARD, ENVIRONMENT, NOT_PLAIN
from tests.support.listing import Listing


def test_declares():
    m = Listing("+ %unknown = OpUndef %vec4")
    m.check(AddGlobalUndef(m["vec4"]))


@pytest.mark.parametrize("type_", NOT_PLAIN)
def test_refuses_the_type(type_):
    m = Listing(AWKWARD, ENVIRONMENT)
    assert m.refuses(AddGlobalUndef(m[type_]))
