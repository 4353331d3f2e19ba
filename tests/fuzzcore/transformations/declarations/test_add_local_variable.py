import pytest

from fuzzcore.transformations.declarations.add_local_variable import AddLocalVariable
from tests.support.awkward_types import AWKWARD, ENVIRONMENT, NOT_PLAIN
from tests.support.listing import Listing


def test_leads_the_entry_block():
    m = Listing("""
        + %variable = OpVariable %local_int Function %i0
          %sum = OpIAdd %int %i1 %i1
    """)
    m.check(AddLocalVariable(m["main"], m["int"]))
    assert m.ctx.facts.is_pointee_irrelevant(m["variable"])


def test_refuses_what_is_no_function():
    m = Listing("")
    assert m.refuses(AddLocalVariable(m["entry"], m["int"]))


@pytest.mark.parametrize("type_", [*NOT_PLAIN, "strided", "huge"])
def test_refuses_the_type(type_):
    m = Listing(AWKWARD, ENVIRONMENT)
    assert m.refuses(AddLocalVariable(m["main"], m[type_]))
