from fuzzcore.transformations.control_flow.wrap_region_in_selection import (
    WrapRegionInSelection,
    wrap_regions_in_selections,
)
from tests.support.listing import Listing

POINTER = """
    %v = OpVariable %local_int Function
    {}
    + %inside = OpLabel
    %p = OpAccessChain %local_int %v
    + OpBranch %merge
    + %merge = OpLabel
    OpStore %p %i1
"""


def test_passes_values_on_through_phis_when_the_region_may_be_skipped():
    m = Listing("""
          OpDecorate %a RelaxedPrecision
        + OpDecorate %phi RelaxedPrecision
        + %unused = OpConstant %int 0
        + OpSelectionMerge %merge None
        + OpBranchConditional %false %merge %inside
        + %inside = OpLabel
          %a = OpIAdd %int %i1 %i2
          OpSelectionMerge %join None
          OpBranchConditional %false %leave %join
          %leave = OpLabel
          OpReturn
          %join = OpLabel
          %b = OpIAdd %int %a %a
        + OpBranch %merge
        + %merge = OpLabel
        + %phi = OpPhi %int %a %join %unused %entry
        - %c = OpIAdd %int %a %i1
        + %c = OpIAdd %int %phi %i1
    """)
    m.check(WrapRegionInSelection(m.before("%a"), m.before("%c"), "unless_false"))
    assert m.ctx.facts.synonyms.hold(m["phi"], m["a"])
    assert m.ctx.facts.is_irrelevant(m["unused"])


def test_needs_no_phi_when_every_way_leads_through_the_region():
    branches = {"switch": "OpSwitch %u0 %inside", "both_arms": "OpBranchConditional %true %inside %inside"}
    for form, branch in branches.items():
        m = Listing(POINTER.format(f"+ OpSelectionMerge %merge None \n + {branch}"))
        m.check(WrapRegionInSelection(m.before("%p"), m.before("OpStore"), form))


def test_refuses_a_pointer_in_a_phi_and_equal_arms_from_1_6():
    m = Listing(POINTER.format(""), "vulkan1.3")
    for form in ("if_true", "both_arms"):
        assert m.refuses(WrapRegionInSelection(m.before("%p"), m.before("OpStore"), form))


def test_refuses_what_is_no_region():
    m = Listing(POINTER.format(""))
    assert m.refuses(WrapRegionInSelection(m.before("OpStore"), m.before("%p"), "switch"))


def test_refuses_an_output_that_an_unreachable_block_uses():
    m = Listing("""
        %a = OpIAdd %int %i1 %i2
        OpBranch %next
        %orphan = OpLabel
        %b = OpIAdd %int %a %a
        OpReturn
        %next = OpLabel
    """)
    assert m.refuses(WrapRegionInSelection(m.before("%a"), m.before("OpReturn", 1), "if_true"))


def test_the_pass_wraps_regions():
    assert any(Listing(POINTER.format("")).run_pass(wrap_regions_in_selections, seed) for seed in range(8))
