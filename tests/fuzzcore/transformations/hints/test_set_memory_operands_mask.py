import pytest

from fuzzcore.transformations.hints.set_memory_operands_mask import SetMemoryOperandsMask
from tests.support.listing import Listing

VARIABLES = "%a = OpVariable %local_int Function\n%b = OpVariable %local_int Function\n"


@pytest.mark.parametrize(
    ("access", "old", "fields", "new"),
    [
        ("%x = OpLoad %int %a", "", (True, True), "Volatile|Nontemporal"),
        ("OpStore %a %i1", "Volatile|Aligned|Nontemporal 4", (False, False), "Volatile|Aligned 4"),
        ("OpCopyMemory %a %b", "Aligned 4 Volatile", (False, True), "Aligned|Nontemporal 4 Volatile"),
        ("OpCopyMemory %a %b", "Aligned 4 Aligned 8", (True, False, True), "Aligned 4 Volatile|Aligned 8"),
        ("OpCopyMemory %a %b", "Volatile", (False, True, True), "Volatile Volatile|Nontemporal"),
        ("OpCopyMemory %a %b", "", (True, False, True), "None Volatile"),
    ],
)
def test_sets_the_mask(access, old, fields, new):
    m = Listing(f"{VARIABLES}- {access} {old}\n+ {access} {new}", "vulkan1.2")
    m.check(SetMemoryOperandsMask(m.at(access), *fields))
    assert m.refuses(SetMemoryOperandsMask(m.at(access), *fields))


@pytest.mark.parametrize(
    ("access", "environment"),
    [
        ("OpStore %a %i1", "vulkan1.2"),
        ("OpCopyMemory %a %b", "vulkan1.1"),
        ("OpCopyMemory %a %b Aligned 4", "vulkan1.2"),
    ],
)
def test_refuses_a_second_mask_where_there_can_be_none(access, environment):
    m = Listing(VARIABLES + access, environment)
    assert m.refuses(SetMemoryOperandsMask(m.at(access), True, True, of_source=True))


def test_refuses_what_is_no_access():
    m = Listing(VARIABLES)
    for place in (m["a"], m["i0"], "9.9"):
        assert m.refuses(SetMemoryOperandsMask(place, True, True))
