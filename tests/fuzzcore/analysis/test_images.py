from fuzzcore import Settings, fuzz
from fuzzcore.analysis.images import has_stray_image
from fuzzcore.reduction.reducer import reduce_module
from fuzzcore.reduction.simplifications import use_earlier_values
from tests.support.tools import assemble, complaint, disassemble

TWO_SAMPLES = """
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint Fragment %main "main" %colour
    OpExecutionMode %main OriginUpperLeft
    OpDecorate %colour Location 0
    OpDecorate %texture DescriptorSet 0
    OpDecorate %texture Binding 0
    %void = OpTypeVoid
    %signature = OpTypeFunction %void
    %float = OpTypeFloat 32
    %vec2 = OpTypeVector %float 2
    %vec4 = OpTypeVector %float 4
    %image = OpTypeImage %float 2D 0 0 0 1 Unknown
    %sampled = OpTypeSampledImage %image
    %pointer = OpTypePointer UniformConstant %sampled
    %texture = OpVariable %pointer UniformConstant
    %output = OpTypePointer Output %vec4
    %colour = OpVariable %output Output
    %zero = OpConstantNull %vec2
    %main = OpFunction %void None %signature
    %entry = OpLabel
    %first = OpLoad %sampled %texture
    %uv = OpFAdd %vec2 %zero %zero
    %a = OpImageSampleImplicitLod %vec4 %first %uv
    OpBranch %next
    %next = OpLabel
    %second = OpLoad %sampled %texture
    %st = OpFMul %vec2 %uv %uv
    %b = OpImageSampleImplicitLod %vec4 %second %st
    %sum = OpFAdd %vec4 %a %b
    OpStore %colour %sum
    OpReturn
    OpFunctionEnd
"""


def test_notices_an_image_from_another_block():
    assert not has_stray_image(assemble(TWO_SAMPLES))
    assert has_stray_image(assemble(TWO_SAMPLES.replace("%second %st", "%first %st")))


def test_variants_keep_a_loaded_image_with_its_uses():
    for seed in range(12):
        assert complaint(fuzz(assemble(TWO_SAMPLES), seed, Settings(all_passes=True)).spirv) == "", seed


def test_a_cut_keeps_a_loaded_image_with_its_uses():
    def samples_twice(spirv):
        return disassemble(spirv).count("ImageSample") == 2

    original = assemble(TWO_SAMPLES)
    reduced = reduce_module(original, samples_twice, [use_earlier_values])
    assert len(reduced) < len(original)
    assert complaint(reduced) == ""
