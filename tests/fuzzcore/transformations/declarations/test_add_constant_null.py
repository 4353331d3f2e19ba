import pytest

from fuzzcore.transformations.declarations.add_constant_null import AddConstantNull
from tests.support.awkward_types import AWKWARD, ENVIRONMENT, NOT_PLAIN
from tests.support.listing import Listing


@pytest.mark.parametrize("irrelevant", [False, True])
def test_declares(irrelevant):
    m = Listing("+ %null = OpConstantNull %vec4")
    m.check(AddConstantNull(m["vec4"], irrelevant))
    assert m.ctx.facts.is_irrelevant(m["null"]) == irrelevant


@pytest.mark.parametrize("type_", NOT_PLAIN)
def test_refuses_the_type(type_):
    m = Listing(AWKWARD, ENVIRONMENT)
    assert m.refuses(AddConstantNull(m[type_]))
