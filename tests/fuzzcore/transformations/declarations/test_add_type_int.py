import pytest

from fuzzcore.transformations.declarations.add_type_int import AddTypeInt
from tests.support.listing import Listing


def test_declares_both_signs():
    m = Listing("""
          OpCapability Int16
        + %short = OpTypeInt 16 1
        + %ushort = OpTypeInt 16 0
    """)
    m.check(AddTypeInt(16, True), AddTypeInt(16, False))


@pytest.mark.parametrize("width", [32, 8, 16, 64, 24])
def test_refuses_a_duplicate_and_other_widths(width):
    assert Listing("OpCapability StorageBuffer16BitAccess", "vulkan1.1").refuses(AddTypeInt(width, True))
