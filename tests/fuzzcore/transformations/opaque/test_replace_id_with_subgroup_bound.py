from fuzzcore.transformations.opaque.replace_id_with_subgroup_bound import (
    ReplaceIdWithSubgroupBound as Replace,
)
from tests.support.stages import SUBGROUP, compute

USE = "%undefined = OpUndef %int\n%use = OpSNegate %int %i1"


def test_true_becomes_that_the_least_number_is_no_greater_than_ours():
    m = compute(f"""
        + OpCapability GroupNonUniformArithmetic
        {SUBGROUP}
          %source = OpIAdd %int %i1 %i2
        + %x = OpBitcast %uint %source
        + %least = OpGroupNonUniformUMin %uint %subgroup Reduce %x
        + %holds = OpULessThanEqual %bool %least %x
        - %use = OpLogicalNot %bool %true
        + %use = OpLogicalNot %bool %holds
    """)
    m.check(Replace(m["use"], 0, m["source"], "umin", "whole"))


def test_a_ballot_with_our_vote_in_it_is_not_empty():
    m = compute(f"""
        + OpCapability GroupNonUniformBallot
        + %uvec4 = OpTypeVector %uint 4
        {SUBGROUP}
        + %x = OpBitcast %uint %i2
        + %bit = OpBitwiseAnd %uint %x %u1
        + %vote = OpINotEqual %bool %bit %u0
        + %ballot = OpGroupNonUniformBallot %uvec4 %subgroup %vote
        + %count = OpGroupNonUniformBallotBitCount %uint %subgroup InclusiveScan %ballot
        + %some = OpINotEqual %bool %count %u0
        + %against = OpLogicalNot %bool %vote
        + %holds = OpLogicalOr %bool %against %some
        + %same = OpSelect %int %holds %i1 %i0
        - %use = OpSNegate %int %i1
        + %use = OpSNegate %int %same
    """)
    m.check(Replace(m["use"], 0, m["i2"], "count", "select", scan=True))


def test_refuses_no_use_an_undefined_source_a_blend_for_another_type_and_a_scan_of_a_vote():
    m = compute(USE)
    assert not m.refuses(Replace(m["use"], 0, m["i2"], "any", "add"))
    assert m.refuses(Replace(m["use"], 1, m["i2"], "any", "add"))
    assert m.refuses(Replace(m["use"], 0, m["undefined"], "any", "add"))
    assert m.refuses(Replace(m["use"], 0, m["i2"], "any", "and"))
    assert m.refuses(Replace(m["use"], 0, m["i2"], "any", "add", scan=True))


def test_refuses_an_old_version():
    m = compute(USE, "vulkan1.0")
    assert m.refuses(Replace(m["use"], 0, m["i2"], "any", "add"))
