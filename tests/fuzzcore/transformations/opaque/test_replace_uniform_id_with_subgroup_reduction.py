from fuzzcore.transformations.opaque.replace_uniform_id_with_subgroup_reduction import (
    ReplaceUniformIdWithSubgroupReduction as Replace,
)
from tests.support.stages import SUBGROUP, compute


def test_scans_a_value_that_all_share():
    m = compute(f"""
        + OpCapability GroupNonUniformArithmetic
        {SUBGROUP}
          %shared = OpIAdd %int %i1 %i2
        + %least = OpGroupNonUniformSMin %int %subgroup InclusiveScan %shared
        - %use = OpSNegate %int %shared
        + %use = OpSNegate %int %least
    """)
    m.check(Replace(m["use"], 0, "smin", scan=True))


def test_votes_on_a_constant():
    m = compute(f"""
        + OpCapability GroupNonUniformVote
        {SUBGROUP}
        + %any = OpGroupNonUniformAny %bool %subgroup %false
        - %use = OpLogicalNot %bool %false
        + %use = OpLogicalNot %bool %any
    """)
    m.check(Replace(m["use"], 0, "any"))


def test_refuses_a_value_that_differs_is_undefined_or_is_irrelevant():
    m = compute("""
        OpEntryPoint GLCompute %main "main" %input
        OpDecorate %input BuiltIn LocalInvocationIndex
        %input_int = OpTypePointer Input %int
        %input = OpVariable %input_int Input
        %index = OpLoad %int %input
        %quotient = OpSDiv %int %i1 %i0
        %differs = OpSNegate %int %index
        %undefined = OpSNegate %int %quotient
        %irrelevant = OpSNegate %int %i2
        %use = OpSNegate %int %i1
    """)
    m.ctx.facts.mark_irrelevant(m["i2"])
    users = ("differs", "undefined", "irrelevant", "index", "use")
    assert [user for user in users if not m.refuses(Replace(m[user], 0, "first"))] == ["use"]


def test_refuses_an_operation_that_does_not_take_the_type_or_has_no_scan():
    m = compute("%use = OpSNegate %int %i1\n%real = OpFNegate %float %f1")
    assert m.refuses(Replace(m["use"], 0, "all"))
    assert m.refuses(Replace(m["use"], 0, "umin"))
    assert m.refuses(Replace(m["real"], 0, "smax"))
    assert m.refuses(Replace(m["use"], 0, "first", scan=True))


def test_refuses_an_old_version():
    m = compute("%use = OpSNegate %int %i1", "vulkan1.0")
    assert m.refuses(Replace(m["use"], 0, "first"))
