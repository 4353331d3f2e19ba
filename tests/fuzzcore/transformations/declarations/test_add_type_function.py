import pytest

from fuzzcore.transformations.declarations.add_type_function import AddTypeFunction
from tests.support.awkward_types import AWKWARD, ENVIRONMENT, NOT_PLAIN
from tests.support.listing import Listing


def test_declares_it_once():
    m = Listing("+ %signature = OpTypeFunction %void %int %vec2")
    step = AddTypeFunction(m["void"], (m["int"], m["vec2"]))
    m.check(step)
    assert m.refuses(step)


@pytest.mark.parametrize("returns", ["local_int", "i1"])
def test_refuses_the_result(returns):
    m = Listing("")
    assert m.refuses(AddTypeFunction(m[returns], ()))


@pytest.mark.parametrize("type_", NOT_PLAIN)
def test_refuses_the_type(type_):
    m = Listing(AWKWARD, ENVIRONMENT)
    assert m.refuses(AddTypeFunction(m["int"], (m[type_],)))


def test_refuses_too_many_parameters():
    m = Listing("")
    assert m.refuses(AddTypeFunction(m["void"], (m["int"],) * 256))
