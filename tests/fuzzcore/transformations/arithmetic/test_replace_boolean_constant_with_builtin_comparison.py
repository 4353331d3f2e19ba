import pytest

from fuzzcore.transformations.arithmetic.obfuscate_constants import obfuscate_branch_conditions
from fuzzcore.transformations.arithmetic.replace_boolean_constant_with_builtin_comparison import (
    ReplaceBooleanConstantWithBuiltinComparison as Replace,
)
from tests.support.listing import Listing


def fragment(body, decoration="BuiltIn FragCoord", use="%first_use = OpLoad %vec4 %input"):
    return Listing(f"""
        OpEntryPoint Fragment %main "main" %input
        OpDecorate %input {decoration}
        %input_vec4 = OpTypePointer Input %vec4
        %input = OpVariable %input_vec4 Input
        {use}
        {body}
    """)


NOT = "%not = OpLogicalNot %bool %true"


def test_compares_a_fragment_coordinate_with_a_negative_number():
    m = fragment("""
        + %limit = OpConstant %float -16
        + %coordinates = OpLoad %vec4 %input
        + %y = OpCompositeExtract %float %coordinates 1
        + %above = OpFOrdGreaterThan %bool %y %limit
        - %not = OpLogicalNot %bool %true
        + %not = OpLogicalNot %bool %above
    """)
    m.check(Replace(m["not"], 0, m["input"], 1, "FOrdGreaterThan"))


def test_compares_an_invocations_index_with_a_huge_number():
    m = Listing("""
          OpEntryPoint GLCompute %main "main" %input
          OpExecutionMode %main LocalSize 8 1 1
          OpDecorate %input BuiltIn LocalInvocationIndex
          %input_uint = OpTypePointer Input %uint
          %input = OpVariable %input_uint Input
        + %limit = OpConstant %uint 1048576
          %first_use = OpLoad %uint %input
        + %index = OpLoad %uint %input
        + %equal = OpIEqual %bool %index %limit
        - %not = OpLogicalNot %bool %false
        + %not = OpLogicalNot %bool %equal
    """)
    assert m.refuses(Replace(m["not"], 0, m["input"], 1, "IEqual"))
    m.check(Replace(m["not"], 0, m["input"], 0, "IEqual"))


@pytest.mark.parametrize(
    ("component", "comparison"), [(0, "FOrdLessThan"), (0, "INotEqual"), (2, "FOrdNotEqual")]
)
def test_refuses_a_comparison_that_is_not_surely_true(component, comparison):
    m = fragment(NOT)
    assert m.refuses(Replace(m["not"], 0, m["input"], component, comparison))


@pytest.mark.parametrize("shape", [{"decoration": "Location 0"}, {"use": ""}])
def test_refuses_an_input_that_is_no_known_built_in_or_that_the_original_does_not_use(shape):
    m = fragment(NOT, **shape)
    assert m.refuses(Replace(m["not"], 0, m["input"], 0, "FOrdNotEqual"))


def test_refuses_what_is_no_reachable_use_of_a_boolean_or_no_variable():
    m = fragment(
        f"{NOT}\n%number = OpSNegate %int %i1\nOpReturn\n%orphan = OpLabel\n%late = OpLogicalNot %bool %true"
    )
    for user, variable in (("number", "input"), ("late", "input"), ("true", "input"), ("not", "first_use")):
        assert m.refuses(Replace(m[user], 0, m[variable], 0, "FOrdNotEqual"))
    assert m.refuses(Replace(m["not"], 0, 999, 0, "FOrdNotEqual"))


def test_the_pass_hides_a_branch_in_a_shader_with_no_uniforms():
    m = fragment("""
        OpSelectionMerge %merge None
        OpBranchConditional %true %merge %arm
        %arm = OpLabel
        OpBranch %merge
        %merge = OpLabel
    """)
    assert [type(step) for step in m.run_pass(obfuscate_branch_conditions)] == [Replace]
