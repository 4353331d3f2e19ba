import pytest

from fuzzcore.spirv.enums import StorageClass
from fuzzcore.transformations.declarations.add_type_pointer import AddTypePointer
from tests.support.awkward_types import AWKWARD, ENVIRONMENT, NOT_PLAIN
from tests.support.listing import Listing


@pytest.mark.parametrize("storage_class", ["Function", "Private"])
def test_declares(storage_class):
    m = Listing(f"+ %pointer = OpTypePointer {storage_class} %vec4")
    m.check(AddTypePointer(getattr(StorageClass, storage_class), m["vec4"]))


def test_refuses_other_memory():
    m = Listing("")
    assert m.refuses(AddTypePointer(StorageClass.Output, m["vec4"]))


@pytest.mark.parametrize("type_", [*NOT_PLAIN, "strided"])
def test_refuses_the_type(type_):
    m = Listing(AWKWARD, ENVIRONMENT)
    assert m.refuses(AddTypePointer(StorageClass.Private, m[type_]))
