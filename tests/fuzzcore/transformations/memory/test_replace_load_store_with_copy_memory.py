import pytest

from fuzzcore.transformations.memory.replace_load_store_with_copy_memory import ReplaceLoadStoreWithCopyMemory
from tests.support.listing import Listing
from tests.support.memories import MEMORIES


def test_copies_past_a_store_to_other_memory():
    m = Listing(f"""{MEMORIES}
          %value = OpLoad %int %element
          OpStore %anywhere %i1
        - OpStore %local %value
        + OpCopyMemory %local %element
    """)
    m.check(ReplaceLoadStoreWithCopyMemory(m.at("OpStore %local")))


@pytest.mark.parametrize(
    "code",
    [
        "%value = OpIAdd %int %n %n",
        "%value = OpLoad %int %volatile",
        "%value = OpLoad %int %element Volatile",
        "%value = OpLoad %int %local",
        "%value = OpLoad %int %element\nOpStore %element %i1",
        "%value = OpLoad %int %shared\nOpControlBarrier %u2 %u2 %u0",
        "%value = OpLoad %int %element\nOpBranch %next\n%next = OpLabel",
    ],
)
def test_refuses(code):
    m = Listing(f"{MEMORIES}\n{code}\nOpStore %local %value")
    assert m.refuses(ReplaceLoadStoreWithCopyMemory(m.at("OpStore %local")))
    assert m.refuses(ReplaceLoadStoreWithCopyMemory(m["value"]))
