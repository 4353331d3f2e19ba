import pytest

from fuzzcore.analysis.uniformity import is_uniform
from fuzzcore.spirv.enums import Op
from fuzzcore.transformations.opaque.replace_id_with_divergent_value import (
    ReplaceIdWithDivergentValue as Replace,
)
from fuzzcore.transformations.opaque.replace_id_with_divergent_value import (
    make_branches_divergent,
    make_values_divergent,
)
from tests.support.listing import Listing
from tests.support.stages import compute

USE = "%use = OpSNegate %int %i1"
BRANCH = """
    OpSelectionMerge %merge None
    OpBranchConditional %true %merge %arm
    %arm = OpLabel
    OpBranch %merge
    %merge = OpLabel
"""


def test_a_branch_depends_on_a_fragment_coordinate_that_the_step_declares():
    m = Listing("""
        + %glsl = OpExtInstImport "GLSL.std.450"
        - OpEntryPoint Fragment %main "main"
        + OpEntryPoint Fragment %main "main" %input
        + OpDecorate %input BuiltIn FragCoord
        + %input_vec4 = OpTypePointer Input %vec4
        + %input = OpVariable %input_vec4 Input
        + %limit = OpConstant %uint 1048576
        + %coordinates = OpLoad %vec4 %input
        + %y = OpCompositeExtract %float %coordinates 1
        + %size = OpExtInst %float %glsl FAbs %y
        + %x = OpConvertFToU %uint %size
        + %over = OpUGreaterThan %bool %x %limit
        + %not = OpLogicalNot %bool %over
          OpSelectionMerge %merge None
        - OpBranchConditional %true %merge %arm
        + OpBranchConditional %not %merge %arm
          %arm = OpLabel
          OpBranch %merge
          %merge = OpLabel
    """)
    m.check(Replace(m.at("OpBranchConditional"), 0, "FragCoord.y", "over_limit", "whole"))
    assert not is_uniform(m.ctx, m["not"])


def test_a_narrow_vector_depends_on_a_built_in_that_the_original_declares():
    m = compute("""
          OpCapability Int16
          OpEntryPoint GLCompute %main "main" %input
          OpDecorate %input BuiltIn LocalInvocationIndex
          %input_int = OpTypePointer Input %int
          %input = OpVariable %input_int Input
          %short = OpTypeInt 16 0
          %pair = OpTypeVector %short 2
          %value = OpConstantNull %pair
        + %u20 = OpConstant %uint 20
        + %index = OpLoad %int %input
        + %x = OpBitcast %uint %index
        + %zero = OpShiftRightLogical %uint %x %u20
        + %narrow = OpUConvert %short %zero
        + %zeros = OpCompositeConstruct %pair %narrow %narrow
        + %same = OpBitwiseXor %pair %value %zeros
        - %use = OpNot %pair %value
        + %use = OpNot %pair %same
    """)
    m.check(Replace(m["use"], 0, "LocalInvocationIndex", "high_bits", "xor"))


@pytest.mark.parametrize(
    ("stage", "capability", "modes", "input_"),
    [
        ("Vertex", "Matrix", (), "VertexIndex"),
        ("Vertex", "Matrix", (), "InstanceIndex"),
        ("TessellationControl", "Tessellation", ("OutputVertices 3",), "InvocationId"),
        ("TessellationEvaluation", "Tessellation", ("Triangles",), "PrimitiveId"),
        ("Geometry", "Geometry", ("InputPoints", "OutputPoints", "OutputVertices 1"), "InvocationId"),
    ],
)
def test_each_stage_has_an_input(stage, capability, modes, input_):
    lines = [f"OpCapability {capability}", f'OpEntryPoint {stage} %main "main"', USE]
    m = Listing("\n".join(lines + [f"OpExecutionMode %main {mode}" for mode in modes]))
    assert m.run_pass(make_values_divergent)
    assert not m.refuses(Replace(m["use"], 0, input_, "gray_code", "add"))


def test_refuses_an_input_of_another_stage_or_a_recipe_that_needs_a_smaller_one():
    m = compute(USE)
    assert not m.refuses(Replace(m["use"], 0, "GlobalInvocationId.x", "odd_square", "add"))
    assert m.refuses(Replace(m["use"], 0, "GlobalInvocationId.x", "high_bits", "add"))
    assert m.refuses(Replace(m["use"], 0, "FragCoord.x", "odd_square", "add"))


def test_refuses_a_blend_that_does_not_suit_the_operand():
    m = Listing(f"""
        {USE}
        %again = OpSNegate %int %use
        %real = OpFNegate %float %f1
        %list = OpTypeArray %int %u1
        %zeros = OpConstantNull %list
        %first = OpCompositeExtract %int %zeros 0
    """)
    for user, blend in (("use", "and"), ("again", "whole"), ("real", "add"), ("first", "select")):
        assert m.refuses(Replace(m[user], 0, "FragCoord.x", "carries", blend))


def test_refuses_what_is_no_reachable_use_of_a_free_operand():
    m = Listing(f"""
        %record = OpTypeStruct %int
        %local_record = OpTypePointer Function %record
        %variable = OpVariable %local_record Function
        %member = OpAccessChain %local_int %variable %i0
        OpReturn
        %orphan = OpLabel
        {USE}
    """)
    for user, slot in ((m["member"], 1), (m["member"], 7), (m["use"], 0), (m["i1"], 0), (999, 0)):
        assert m.refuses(Replace(user, slot, "FragCoord.x", "carries", "add"))


@pytest.mark.parametrize(
    "declarations",
    [
        "OpDecorate %input BuiltIn FragCoord\nOpDecorate %input RelaxedPrecision\n"
        "%in = OpTypePointer Input %vec4",
        "OpMemberDecorate %block 0 BuiltIn FragCoord\nOpDecorate %block Block\n"
        "%block = OpTypeStruct %vec4\n%in = OpTypePointer Input %block",
    ],
)
def test_refuses_a_built_in_that_is_relaxed_or_in_a_block(declarations):
    m = Listing(
        f'OpEntryPoint Fragment %main "main" %input\n{declarations}\n%input = OpVariable %in Input\n{USE}'
    )
    assert m.refuses(Replace(m["use"], 0, "FragCoord.x", "carries", "add"))


@pytest.mark.parametrize("call", ["", "%call = OpFunctionCall %void %helper"])
def test_refuses_a_function_that_no_entry_point_or_several_reach(call):
    m = Listing(f"""
        OpEntryPoint Fragment %main "main"
        OpEntryPoint Fragment %main "other"
        {call}
        %helper = OpFunction %void None %action
        %start = OpLabel
        {USE}
        OpReturn
        OpFunctionEnd
    """)
    assert m.refuses(Replace(m["use"], 0, "FragCoord.x", "carries", "add"))


def test_the_last_pass_hides_a_constant_condition():
    m = Listing(BRANCH)
    assert [type(step) for step in m.run_pass(make_branches_divergent)] == [Replace]
    assert m.ctx.constant(m.ctx.instructions(Op.BranchConditional)[0].condition) is None
