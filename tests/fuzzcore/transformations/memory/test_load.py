import pytest

from fuzzcore.transformations.memory.load import Load, add_loads
from tests.support.listing import Listing
from tests.support.memories import MEMORIES, with_dead_block


@pytest.mark.parametrize("pointer", ["local", "uniform"])
def test_loads(pointer):
    m = Listing(MEMORIES + f"+ %value = OpLoad %int %{pointer}")
    m.check(Load(m[pointer], m.before("OpReturn")))
    assert not m.ctx.facts.is_irrelevant(m["value"])


def test_what_irrelevant_memory_holds_is_irrelevant():
    m = Listing(MEMORIES + "+ %value = OpLoad %int %local")
    m.ctx.facts.mark_pointee_irrelevant(m["local"])
    m.check(Load(m["local"], m.before("OpReturn")))
    assert m.ctx.facts.is_irrelevant(m["value"])


@pytest.mark.parametrize(("pointer", "scope"), [("element", "u1"), ("shared", "u2")])
def test_an_atomic_load_follows_an_atomic(pointer, scope):
    m = Listing(f"""{MEMORIES}
          %old = OpAtomicIAdd %int %{pointer} %{scope} %u0 %i1
        + %value = OpAtomicLoad %int %{pointer} %{scope} %u0
    """)
    assert m.refuses(Load(m[pointer], m.before("OpReturn")))
    m.check(Load(m[pointer], m.before("OpReturn"), atomic=True))


def test_shared_memory_is_read_only_where_it_was_just_accessed():
    m = Listing(MEMORIES.replace("OpControlBarrier", "+ %value = OpLoad %int %element\nOpControlBarrier"))
    assert m.refuses(Load(m["element"], m.before("OpReturn")))
    m.check(Load(m["element"], m.before("OpControlBarrier")))


@pytest.mark.parametrize("pointer", ["shared", "volatile", "anywhere"])
def test_a_dead_block_reads_anything(pointer):
    m = Listing(with_dead_block(f"+ %value = OpLoad %int %{pointer}")).dead("dead")
    assert m.refuses(Load(m[pointer], m.before("OpReturn")))
    m.check(Load(m[pointer], m.before("OpBranch %merge")))


@pytest.mark.parametrize(
    ("pointer", "before", "atomic"),
    [
        ("n", "OpBranch %merge", False),
        ("uniform", "%uniform", False),
        ("local", "%array", False),
        ("buffer", "OpBranch %merge", False),
        ("idle", "OpBranch %merge", False),
        ("local", "OpBranch %merge", True),
        ("uniform", "OpBranch %merge", True),
    ],
)
def test_refuses(pointer, before, atomic):
    m = Listing(with_dead_block()).dead("dead")
    assert m.refuses(Load(m[pointer], m.before(before), atomic))


def test_the_pass_makes_both_kinds():
    loads = [load for seed in range(8) for load in Listing(MEMORIES).run_pass(add_loads, seed)]
    assert {load.atomic for load in loads} == {False, True}
