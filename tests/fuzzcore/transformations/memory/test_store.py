import pytest

from fuzzcore.transformations.memory.store import Store, add_stores
from tests.support.listing import Listing
from tests.support.memories import MEMORIES, with_dead_block


@pytest.mark.parametrize("pointer", ["local", "element", "shared", "anywhere"])
def test_a_dead_block_writes_anything(pointer):
    m = Listing(with_dead_block(f"+ OpStore %{pointer} %garbage")).dead("dead")
    assert m.refuses(Store(m[pointer], m["n"], m.before("OpReturn")))
    m.check(Store(m[pointer], m["garbage"], m.before("OpBranch %merge")))


def test_atomic():
    m = Listing(with_dead_block("+ OpAtomicStore %element %u1 %u0 %n")).dead("dead")
    m.check(Store(m["element"], m["n"], m.before("OpBranch %merge"), atomic=True))


def test_live_code_writes_irrelevant_memory():
    m = Listing(MEMORIES + "+ OpStore %local %i0")
    m.ctx.facts.mark_pointee_irrelevant(m["local"])
    m.check(Store(m["local"], 0, m.before("OpReturn")))


def test_an_undefined_value_goes_only_where_nothing_depends_on_it():
    m = Listing(MEMORIES + "%unknown = OpUndef %int\n+ OpStore %local %unknown")
    m.ctx.facts.mark_pointee_irrelevant(m["local"])
    step = Store(m["local"], m["unknown"], m.before("OpReturn"))
    assert m.refuses(step)
    assert not m.refuses(Store(m["local"], m["n"], m.before("OpReturn")))
    m.ctx.facts.mark_irrelevant(m["garbage"])
    m.check(step)


@pytest.mark.parametrize(("root", "pointer"), [("array", "anywhere"), ("shared", "shared")])
def test_irrelevant_memory_is_not_overrun_or_raced_for(root, pointer):
    m = Listing(MEMORIES)
    m.ctx.facts.mark_pointee_irrelevant(m[root])
    assert m.refuses(Store(m[pointer], m["n"], m.before("OpReturn")))


@pytest.mark.parametrize(
    ("pointer", "value", "atomic"),
    [
        ("uniform", "n", False),
        ("idle", "n", False),
        ("n", "n", False),
        ("local", "f1", False),
        ("local", "int", False),
        ("local", "later", False),
        ("local", "n", True),
    ],
)
def test_refuses(pointer, value, atomic):
    m = Listing(with_dead_block() + "%later = OpIAdd %int %n %n").dead("dead")
    assert m.refuses(Store(m[pointer], m[value], m.before("OpBranch %merge"), atomic))


def test_the_pass_adds_a_variable_if_there_is_nothing_to_write_to():
    assert {step.kind for step in Listing(MEMORIES).run_pass(add_stores)} == {"add_global_variable", "store"}
