import pytest

from fuzzcore.analysis.uniformity import is_convergent, may_diverge
from fuzzcore.transformations.opaque.replace_id_with_subgroup_identity import (
    ReplaceIdWithSubgroupIdentity as Replace,
)
from fuzzcore.transformations.opaque.replace_id_with_subgroup_identity import add_subgroup_identities
from tests.support.listing import Listing
from tests.support.stages import SUBGROUP, compute

USE = "%use = OpSNegate %int %i1"


def test_a_fragment_shuffles_from_itself_unless_it_is_a_helper():
    m = Listing(
        f"""
        + OpCapability GroupNonUniformShuffle
        - OpEntryPoint Fragment %main "main"
        + OpEntryPoint Fragment %main "main" %lane %helper
        + OpDecorate %lane BuiltIn SubgroupLocalInvocationId
        + OpDecorate %lane Flat
        + OpDecorate %helper BuiltIn HelperInvocation
        + %input_uint = OpTypePointer Input %uint
        + %lane = OpVariable %input_uint Input
        {SUBGROUP}
        + %input_bool = OpTypePointer Input %bool
        + %helper = OpVariable %input_bool Input
        + %own = OpLoad %uint %lane
        + %shuffled = OpGroupNonUniformShuffle %float %subgroup %f1 %own
        + %is_helper = OpLoad %bool %helper
        + %same = OpSelect %float %is_helper %f1 %shuffled
        - %use = OpFNegate %float %f1
        + %use = OpFNegate %float %same
        """,
        "vulkan1.1",
    )
    m.check(Replace(m["use"], 0, "shuffle"))
    assert may_diverge(m.ctx)
    assert is_convergent(m.ctx, m.ctx.places[m["shuffled"]])


def test_reduces_clusters_of_one():
    m = compute(f"""
          OpCapability GroupNonUniformClustered
        {SUBGROUP}
        + %same = OpGroupNonUniformIMul %int %subgroup ClusteredReduce %i1 %u1
        - {USE}
        + %use = OpSNegate %int %same
    """)
    m.check(Replace(m["use"], 0, "cluster", "multiply"))


@pytest.mark.parametrize(
    ("listing", "environment"),
    [
        ("", "vulkan1.0"),
        ('OpEntryPoint Vertex %main "main"', "vulkan1.1"),
        ('OpEntryPoint Fragment %main "main"\nOpEntryPoint Fragment %main "other"', "vulkan1.1"),
        ("OpCapability DemoteToHelperInvocation", "vulkan1.3"),
    ],
)
def test_refuses_an_old_version_another_stage_several_entry_points_and_demotion(listing, environment):
    m = Listing(f"{listing}\n{USE}", environment)
    assert m.refuses(Replace(m["use"], 0, "shuffle_xor"))


def test_refuses_no_use_and_a_type_that_the_operation_does_not_take():
    m = compute(f"""
        OpCapability Int64
        %long = OpTypeInt 64 1
        %big = OpConstant %long 1
        %undefined = OpUndef %bool
        %wide = OpSNegate %long %big
        %real = OpFNegate %float %f1
        %unknown = OpLogicalNot %bool %undefined
        %known = OpLogicalNot %bool %true
        {USE}
    """)
    assert not m.refuses(Replace(m["known"], 0, "ballot"))
    for user, operation in (
        ("wide", "shuffle"),
        ("real", "cluster"),
        ("use", "ballot"),
        ("unknown", "ballot"),
    ):
        assert m.refuses(Replace(m[user], 0, operation))
    assert m.refuses(Replace(m["use"], 1, "shuffle"))


def test_swaps_only_where_the_whole_quad_is_sure_to_be():
    m = Listing(
        f"""
        {USE}
        %call = OpFunctionCall %void %callee
        %after_call = OpSNegate %int %i1
        OpBranch %next
        %next = OpLabel
        %after_branch = OpSNegate %int %i1
        %callee = OpFunction %void None %action
        %start = OpLabel
        %inside = OpSNegate %int %i1
        OpReturn
        OpFunctionEnd
        """,
        "vulkan1.1",
    )
    users = ("use", "after_call", "after_branch", "inside")
    assert [user for user in users if not m.refuses(Replace(m[user], 0, "swap_vertical"))] == ["use"]
    m = compute(USE)
    assert m.refuses(Replace(m["use"], 0, "swap_vertical"))


def test_the_pass_keeps_to_the_capabilities_that_it_may_use():
    assert compute(USE).run_pass(add_subgroup_identities) == []
    steps = compute(f"OpCapability GroupNonUniformClustered\n{USE}").run_pass(add_subgroup_identities)
    assert [step.operation for step in steps] == ["cluster"]
