import pytest

from fuzzcore.transformations.memory.add_copy_memory import AddCopyMemory
from tests.support.listing import Listing
from tests.support.memories import MEMORIES


def test_copies_into_a_local_variable():
    m = Listing(f"""
        + %copy = OpVariable %local_int Function %i0
          {MEMORIES}
        + OpCopyMemory %copy %uniform
    """)
    m.check(AddCopyMemory(m["uniform"], m.before("OpReturn")))
    assert m.ctx.facts.is_pointee_irrelevant(m["copy"])


def test_copies_into_a_private_variable():
    m = Listing(f"""{MEMORIES}
        + %private_int = OpTypePointer Private %int
        + %copy = OpVariable %private_int Private %i0
        + OpCopyMemory %copy %local
    """)
    m.check(AddCopyMemory(m["local"], m.before("OpReturn"), private=True))


@pytest.mark.parametrize("source", ["n", "uniforms", "shared", "volatile", "anywhere"])
def test_refuses(source):
    m = Listing(MEMORIES)
    assert m.refuses(AddCopyMemory(m[source], m.before("OpReturn")))
