import pytest

from fuzzcore.transformations.synonyms.add_opphi_synonym import AddOpPhiSynonym, Incoming, add_opphi_synonyms
from tests.support.listing import Listing

DIAMOND = """
      %unknown = OpUndef %int
      %variable = OpVariable %local_int Function
      %a = OpIAdd %int %i1 %i1
      %unsigned = OpBitcast %uint %a
      OpSelectionMerge %join None
      OpBranchConditional %true %left %right
      %left = OpLabel
      %b = OpCopyObject %int %a
      OpBranch %join
      %right = OpLabel
      OpBranch %join
      %join = OpLabel
"""


def diamond(rest="", environment="vulkan1.0"):
    m = Listing(DIAMOND + rest, environment)
    m.ctx.facts.add_synonym(m["a"], m["b"])
    m.ctx.facts.add_synonym(m["a"], m["unsigned"])
    return m


def phi(m, block="join", **values):
    edges = (Incoming(m.block(source).terminator.place, m[value]) for source, value in values.items())
    return AddOpPhiSynonym(m[block], tuple(edges))


def test_the_phi_joins_the_class():
    m = diamond("+ %phi = OpPhi %int %b %left %a %right")
    m.check(phi(m, left="b", right="a"))
    assert m.ctx.facts.synonyms.hold(m["phi"], m["a"])


def test_an_edge_that_has_gone_is_passed_over_and_a_new_one_gets_a_value():
    m = diamond("+ %phi = OpPhi %int %a %left %a %right")
    m.check(phi(m, entry="i0", right="a"))


def test_keeps_non_uniform():
    m = diamond(
        """
          OpCapability ShaderNonUniform
          OpDecorate %b NonUniform
        + OpDecorate %phi NonUniform
        + %phi = OpPhi %int %b %left %a %right
        """,
        "vulkan1.2",
    )
    m.check(phi(m, left="b", right="a"))


@pytest.mark.parametrize(
    "values",
    [
        pytest.param({"left": "a", "right": "b"}, id="not available"),
        pytest.param({"left": "b"}, id="nothing for an edge"),
        pytest.param({}, id="no values"),
        pytest.param({"left": "a", "right": "i2"}, id="no synonyms"),
        pytest.param({"left": "a", "right": "unsigned"}, id="two types"),
        pytest.param({"left": "unknown", "right": "unknown"}, id="undef"),
        pytest.param({"left": "variable", "right": "variable"}, id="pointer"),
        pytest.param({"left": "main", "right": "main"}, id="function"),
        pytest.param({"block": "entry"}, id="no predecessor"),
        pytest.param({"block": "a", "left": "a"}, id="no block"),
    ],
)
def test_refuses(values):
    m = diamond()
    assert m.refuses(phi(m, **values))


def test_refuses_a_dead_block_and_an_irrelevant_id():
    m = diamond().dead("right")
    m.ctx.facts.mark_irrelevant(m["i2"])
    assert m.refuses(phi(m, "right", entry="a"))
    assert m.refuses(phi(m, "left", entry="i2"))
    assert not m.refuses(phi(m, "left", entry="a"))


def test_refuses_an_unreachable_block():
    m = diamond("""
        OpReturn
        %lost = OpLabel
        OpBranch %further
        %further = OpLabel
    """)
    assert m.refuses(phi(m, "further", lost="i1"))


@pytest.mark.parametrize("seed", range(8))
def test_the_pass_prefers_distinct_ids_and_skips_dead_blocks(seed):
    m = diamond().dead("right")
    steps = {step.block: step for step in m.run_pass(add_opphi_synonyms, seed)}
    assert steps.keys() == {m["left"], m["join"]}
    assert steps[m["join"]] == phi(m, left="b", right="a")


@pytest.mark.parametrize("seed", range(8))
def test_the_pass_falls_back_on_a_lone_id_and_uses_none_of_its_own_phis(seed):
    m = Listing(DIAMOND)
    steps = m.run_pass(add_opphi_synonyms, seed)
    assert len(steps) == 3
    for step in steps:
        (value,) = {value for _, value in step.incoming}
        assert value < m.ctx.original_bound
