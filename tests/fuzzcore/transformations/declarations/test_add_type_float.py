import pytest

from fuzzcore.transformations.declarations.add_type_float import AddTypeFloat
from tests.support.listing import Listing


def test_declares_a_width_that_a_capability_allows():
    m = Listing("""
          OpCapability Float64
        + %double = OpTypeFloat 64
    """)
    m.check(AddTypeFloat(64))


@pytest.mark.parametrize("width", [32, 16, 64, 24, 0])
def test_refuses_a_duplicate_and_other_widths(width):
    assert Listing("OpCapability StorageBuffer16BitAccess", "vulkan1.1").refuses(AddTypeFloat(width))
