import pytest

from fuzzcore.transformations.control_flow.flatten_conditional_branch import (
    FlattenConditionalBranch,
    flatten_conditional_branches,
)
from tests.support.listing import Listing

SELECTION = """
    %v = OpVariable %local_int Function %i1
    %own = OpLoad %int %v
    %c = OpIEqual %bool %own %i0
    OpSelectionMerge %join None
    OpBranchConditional %c %arm %join
    %arm = OpLabel
    {arm}
    OpBranch %join
    %join = OpLabel
    {join}
"""


def selection(arm="", join="", environment="vulkan1.0"):
    return Listing(SELECTION.format(arm=arm, join=join), environment)


def flatten(m, true_first=True, speculate_loads=False):
    return FlattenConditionalBranch(m.at("OpBranchConditional"), true_first, speculate_loads)


def test_runs_pure_arms_in_turn_and_selects_vectors_on_a_vector():
    m = Listing("""
        + %bvec2 = OpTypeVector %bool 2
        - OpSelectionMerge %join None
        - OpBranchConditional %true %yes %no
        + OpBranch %no
        + %no = OpLabel
        + %b = OpCompositeConstruct %ivec2 %i2 %i2
        + OpBranch %yes
          %yes = OpLabel
        - %one = OpPhi %int %i1 %entry
        + %one = OpPhi %int %i1 %no
          %a = OpCompositeConstruct %ivec2 %one %one
          OpBranch %join
        - %no = OpLabel
        - %b = OpCompositeConstruct %ivec2 %i2 %i2
        - OpBranch %join
          %join = OpLabel
        - %x = OpPhi %int %i2 %no %one %yes
        - %y = OpPhi %ivec2 %a %yes %b %no
        + %x = OpSelect %int %true %one %i2
        + %mask = OpCompositeConstruct %bvec2 %true %true
        + %y = OpSelect %ivec2 %mask %a %b
    """)
    m.check(flatten(m, true_first=False))


def test_guards_loads_division_and_stores():
    m = Listing("""
        + %unused = OpConstant %int 0
          %v = OpVariable %local_int Function
        - OpSelectionMerge %join None
        - OpBranchConditional %true %join %arm
        + OpBranch %arm
          %arm = OpLabel
        + OpSelectionMerge %merge None
        + OpBranchConditional %true %merge %guarded
        + %guarded = OpLabel
          %a = OpLoad %int %v
          %b = OpSDiv %int %i1 %a
        + OpBranch %merge
        + %merge = OpLabel
        + %phi = OpPhi %int %b %guarded %unused %arm
        - %c = OpIAdd %int %b %i1
        + %c = OpIAdd %int %phi %i1
        + OpSelectionMerge %merge2 None
        + OpBranchConditional %true %merge2 %guarded2
        + %guarded2 = OpLabel
          OpStore %v %c
        + OpBranch %merge2
        + %merge2 = OpLabel
          OpBranch %join
          %join = OpLabel
    """)
    m.check(flatten(m))


def test_a_pointer_that_may_be_out_of_bounds_shares_one_guard_with_its_uses():
    m = Listing("""
          %local_ivec2 = OpTypePointer Function %ivec2
          %v = OpVariable %local_ivec2 Function
        - OpSelectionMerge %join None
        - OpBranchConditional %true %arm %join
        + OpBranch %arm
          %arm = OpLabel
          %first = OpAccessChain %local_int %v %i0
          %index = OpLoad %int %first
        + OpSelectionMerge %merge None
        + OpBranchConditional %true %guarded %merge
        + %guarded = OpLabel
          %p = OpAccessChain %local_int %v %index
          %a = OpIAdd %int %index %i1
          OpStore %p %a
        + OpBranch %merge
        + %merge = OpLabel
          OpBranch %join
          %join = OpLabel
    """)
    m.check(flatten(m, speculate_loads=True))


def test_guards_a_nested_loop_whole():
    m = Listing("""
        + %unused = OpConstant %int 0
        - OpSelectionMerge %join None
        - OpBranchConditional %true %arm %join
        + OpBranch %arm
          %arm = OpLabel
          %a = OpIAdd %int %i1 %i1
        + OpSelectionMerge %merge None
        + OpBranchConditional %true %guarded %merge
        + %guarded = OpLabel
          OpBranch %loop
          %loop = OpLabel
          %b = OpIAdd %int %a %i1
          OpLoopMerge %after %loop None
          OpBranchConditional %false %loop %after
          %after = OpLabel
        + OpBranch %merge
        + %merge = OpLabel
        + %phi = OpPhi %int %b %after %unused %arm
          OpBranch %join
          %join = OpLabel
        - %x = OpPhi %int %b %after %i0 %entry
        + %x = OpSelect %int %true %phi %i0
    """)
    m.check(flatten(m))


def test_what_comes_from_a_guarded_store_loses_its_synonyms():
    m = Listing("""
          %v = OpVariable %local_int Function
        - OpSelectionMerge %join None
        - OpBranchConditional %false %arm %join
        + OpBranch %arm
          %arm = OpLabel
        + OpSelectionMerge %merge None
        + OpBranchConditional %false %guarded %merge
        + %guarded = OpLabel
          OpStore %v %i1
        + OpBranch %merge
        + %merge = OpLabel
          %a = OpLoad %int %v
        - %b = OpCopyObject %int %a
        + %renamed = OpCopyObject %int %a
          %c = OpCopyObject %int %i1
          OpBranch %join
          %join = OpLabel
    """)
    for name in ("b", "c"):
        m.ctx.facts.add_synonym(m[name], m["i1"])
    m.check(flatten(m, speculate_loads=True))
    assert m.ctx.facts.synonyms.of(m["i1"]) == [m["c"]]


def test_selects_aggregates_from_1_4():
    phi = "%pair = OpTypeStruct %int %int \n %z = OpConstantNull %pair \n %x = OpPhi %pair %z %entry %z %arm"
    m = selection(join=phi)
    assert m.refuses(flatten(m))
    assert len(selection(join=phi, environment="vulkan1.2").run_pass(flatten_conditional_branches)) == 1


@pytest.mark.parametrize(
    ("arm", "join"),
    [
        ("%slope = OpDPdx %float %f1", ""),
        ("OpBranchConditional %c %join %rest \n %rest = OpLabel", ""),
        ("OpReturn \n %orphan = OpLabel", ""),
        ("OpLoopMerge %after %arm None \n OpBranchConditional %c %arm %after \n %after = OpLabel", ""),
        ("", "OpLoopMerge %after %join None \n OpBranchConditional %c %join %after \n %after = OpLabel"),
        ("", "OpDecorate %x Uniform \n %x = OpPhi %int %i1 %entry %i1 %arm"),
        ("%a = OpIAdd %int %i1 %i1", "OpReturn \n %orphan = OpLabel \n %b = OpIAdd %int %a %a"),
    ],
    ids=[
        "derivative",
        "break",
        "return",
        "arm is a loop header",
        "merge is a loop header",
        "phi with a promise",
        "unreachable use",
    ],
)
def test_refuses(arm, join):
    m = selection(arm, join)
    assert m.refuses(flatten(m))


@pytest.mark.parametrize("name", ["entry", "arm", "join"])
def test_refuses_a_dead_block(name):
    m = selection().dead(name)
    assert m.refuses(flatten(m))


def test_refuses_to_change_divergence_above_a_subgroup_operation():
    elect = (
        "OpCapability GroupNonUniform \n %u3 = OpConstant %uint 3 \n %e = OpGroupNonUniformElect %bool %u3"
    )
    m = selection(join=elect, environment="vulkan1.1")
    assert m.refuses(flatten(m))


def test_refuses_what_is_no_selection():
    m = selection()
    for place in (m.at("OpBranch"), m["c"], 999):
        assert m.refuses(FlattenConditionalBranch(place, True, True))
