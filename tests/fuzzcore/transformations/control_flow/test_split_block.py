import pytest

from fuzzcore.transformations.control_flow.split_block import SplitBlock
from tests.support.listing import Listing


def test_moves_the_merge_instruction_and_renames_the_predecessor_in_phis():
    m = Listing("""
          %a = OpIAdd %int %i1 %i2
        + OpBranch %rest
        + %rest = OpLabel
          %b = OpIAdd %int %a %a
          OpSelectionMerge %join None
          OpBranchConditional %true %join %join
          %join = OpLabel
        - %c = OpPhi %int %b %entry
        + %c = OpPhi %int %b %rest
    """)
    m.check(SplitBlock(m.before("%b")))
    assert not m.ctx.facts.is_dead(m.block("rest"))


def test_both_halves_of_a_dead_block_are_dead():
    m = Listing("""
          OpSelectionMerge %join None
          OpBranchConditional %true %join %dead
          %dead = OpLabel
        + OpBranch %rest
        + %rest = OpLabel
          OpBranch %join
          %join = OpLabel
    """).dead("dead")
    m.check(SplitBlock(m.before("OpBranch")))
    assert m.ctx.facts.is_dead(m.block("rest"))


def test_finds_its_place_when_its_neighbour_has_gone():
    m = Listing("""
        + OpBranch %rest
        + %rest = OpLabel
          %a = OpIAdd %int %i1 %i2
    """)
    m.check(SplitBlock((999, m["a"])))


@pytest.mark.parametrize(
    "start", ["%variable", "%phi", "%in_header", "%sampler", "%both", "%texel", "%unreachable", "%i1"]
)
def test_refuses(start):
    m = Listing("""
        OpDecorate %images DescriptorSet 0
        OpDecorate %images Binding 0
        OpDecorate %samplers DescriptorSet 0
        OpDecorate %samplers Binding 1
        %image_type = OpTypeImage %float 2D 0 0 0 1 Unknown
        %sampler_type = OpTypeSampler
        %both_type = OpTypeSampledImage %image_type
        %image_pointer = OpTypePointer UniformConstant %image_type
        %sampler_pointer = OpTypePointer UniformConstant %sampler_type
        %images = OpVariable %image_pointer UniformConstant
        %samplers = OpVariable %sampler_pointer UniformConstant
        %uv = OpConstantNull %vec2
        %variable = OpVariable %local_int Function
        %image = OpLoad %image_type %images
        %sampler = OpLoad %sampler_type %samplers
        %both = OpSampledImage %both_type %image %sampler
        %texel = OpImageSampleImplicitLod %vec4 %both %uv
        OpBranch %loop
        %loop = OpLabel
        %in_header = OpIAdd %int %i1 %i1
        OpLoopMerge %after %loop None
        OpBranchConditional %false %loop %after
        %after = OpLabel
        %phi = OpPhi %int %i1 %loop
        OpReturn
        %orphan = OpLabel
        %unreachable = OpIAdd %int %i1 %i1
    """)
    assert m.refuses(SplitBlock(m.before(start)))
    assert m.refuses(SplitBlock((999,)))
    assert not m.refuses(SplitBlock(m.before("%image")))


def test_leaves_the_debug_function_definition_in_the_entry_block():
    m = Listing("""
        OpExtension "SPV_KHR_non_semantic_info"
        %debug = OpExtInstImport "NonSemantic.Example"
        %a = OpIAdd %int %i1 %i2
        %definition = OpExtInst %void %debug 101 %main
    """)
    assert m.refuses(SplitBlock(m.before("%a")))
    assert not m.refuses(SplitBlock(m.before("OpReturn")))
