import pytest

from fuzzcore.transformations.memory.mutate_pointer import MutatePointer
from tests.support.listing import Listing
from tests.support.memories import MEMORIES, with_dead_block

MUTATION = """
    + %anything = OpConstant %int 0
    + %saved = OpLoad %int %{0}
    + OpStore %{0} %anything
    + OpStore %{0} %saved
"""


def test_overwrites_and_restores():
    m = Listing(MEMORIES + MUTATION.format("local"))
    m.check(MutatePointer(m["local"], m.before("OpReturn")))
    assert m.ctx.facts.is_irrelevant(m["anything"])


def test_shared_memory_only_in_a_dead_block():
    m = Listing(with_dead_block(MUTATION.format("element"))).dead("dead")
    assert m.refuses(MutatePointer(m["element"], m.before("OpControlBarrier")))
    m.check(MutatePointer(m["element"], m.before("OpBranch %merge")))


@pytest.mark.parametrize("pointer", ["n", "uniform", "anywhere", "array"])
def test_refuses(pointer):
    m = Listing(MEMORIES)
    m.ctx.facts.mark_pointee_irrelevant(m["array"])
    assert m.refuses(MutatePointer(m[pointer], m.before("OpReturn")))
