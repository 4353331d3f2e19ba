import pytest

from fuzzcore.spirv.enums import Op
from tests.support.listing import Listing

MODULE = """
    %local_pair = OpTypePointer Function %ivec2
    %unknown = OpUndef %int
    %variable = OpVariable %local_pair Function
    %other = OpVariable %local_int Function
    %part = OpAccessChain %local_int %variable %i0
    %alias = OpCopyObject %local_int %part
    %live = OpIAdd %int %i1 %i1
    OpSelectionMerge %join None
    OpBranchConditional %true %join %dead
    %dead = OpLabel
    %never = OpIAdd %int %i1 %i1
    OpBranch %join
    %join = OpLabel
"""


@pytest.fixture
def m():
    m = Listing(MODULE).dead("dead")
    m.ctx.facts.mark_irrelevant(m["i2"])
    return m


def test_values_in_dead_blocks_are_irrelevant(m):
    facts = m.ctx.facts
    assert facts.dead_blocks() == [m.block("dead")]
    assert [value.result for value in facts.irrelevant_values()] == [m["i2"], m["never"]]
    assert [facts.is_irrelevant(m[name]) for name in ("i2", "never", "live")] == [True, True, False]


def test_an_irrelevant_pointee_holds_for_pointers_made_from_it(m):
    facts = m.ctx.facts
    facts.mark_pointee_irrelevant(m["part"])
    names = ("variable", "other", "part", "alias")
    assert [name for name in names if facts.is_pointee_irrelevant(m[name])] == ["part", "alias"]


@pytest.mark.parametrize("name", ["i2", "never", "unknown", "main", "int", "join"])
def test_what_cannot_be_a_synonym_gets_no_fact(m, name):
    facts = m.ctx.facts
    facts.add_synonym(m["live"], m[name])
    facts.add_synonym(m[name], m["live"])
    facts.add_equation(m["live"], Op.Not, [m[name]])
    facts.add_equation(m[name], Op.Not, [m["live"]])
    assert facts.synonyms.ids() == []


def test_a_clone_inherits_marks_and_no_synonyms(m):
    facts = m.ctx.facts
    facts.mark_pointee_irrelevant(m["variable"])
    facts.add_synonym(m["i1"], m["u1"])
    for copy, original in (("join", "dead"), ("i0", "i2"), ("other", "variable"), ("live", "i1")):
        facts.inherit(m[copy], m[original])
    assert facts.is_dead(m.block("join"))
    assert facts.is_irrelevant(m["i0"])
    assert facts.is_pointee_irrelevant(m["other"])
    assert facts.synonyms.of(m["live"]) == []


def test_only_a_marked_function_is_livesafe(m):
    assert not m.ctx.facts.is_livesafe(m.function("main"))
    m.ctx.facts.mark_livesafe(m.function("main"))
    assert m.ctx.facts.is_livesafe(m.function("main"))


def test_lists_pass_over_ids_that_have_gone(m):
    facts, edit = m.ctx.facts, m.ctx.edit
    facts.mark_irrelevant(m["live"])
    facts.mark_pointee_irrelevant(m["other"])
    edit.remove(m.instruction("%live"))
    edit.remove(m.instruction("%other"))
    edit.remove_block(m.block("dead"))
    assert facts.dead_blocks() == facts.irrelevant_pointees() == []
    assert [value.result for value in facts.irrelevant_values()] == [m["i2"]]
