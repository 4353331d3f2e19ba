import pytest

from fuzzcore.analysis.operands import accepts_type, takes_any_value
from tests.support.listing import Listing

MODULE = """
    OpCapability ImageGatherExtended
    OpDecorate %block Block
    OpMemberDecorate %block 0 Offset 0
    OpDecorate %buffers DescriptorSet 0
    OpDecorate %buffers Binding 0
    OpDecorate %texture DescriptorSet 0
    OpDecorate %texture Binding 1
    %block = OpTypeStruct %ivec2
    %blocks = OpTypeArray %block %i2
    %uniform_blocks = OpTypePointer Uniform %blocks
    %uniform_int = OpTypePointer Uniform %int
    %buffers = OpVariable %uniform_blocks Uniform
    %image = OpTypeImage %float 2D 0 0 0 1 Unknown
    %sampled = OpTypeSampledImage %image
    %texture_pointer = OpTypePointer UniformConstant %sampled
    %texture = OpVariable %texture_pointer UniformConstant
    %uv = OpConstantComposite %vec2 %f0 %f1
    %offset = OpConstantComposite %ivec2 %i0 %i1
    %variable = OpVariable %local_int Function %i0
    %element = OpAccessChain %uniform_int %buffers %i1 %i0 %i1
    %loaded = OpLoad %sampled %texture
    %gathered = OpImageGather %vec4 %loaded %uv %i0 ConstOffset %offset
    %sum = OpIAdd %int %i1 %i2
    %quotient = OpUDiv %uint %u1 %u1
    %part = OpCompositeExtract %float %uv 1
    OpStore %variable %sum
"""


@pytest.mark.parametrize(
    ("user", "slots"),
    [
        ("%sum", [0, 1]),
        ("%part", [0]),
        ("OpStore", [1]),
        ("%element", [3]),
        ("%gathered", [1]),
        ("%loaded", []),
        ("%variable", []),
        ("%uv", []),
    ],
)
def test_which_operands_take_any_value(user, slots):
    m = Listing(MODULE)
    assert [slot for slot in range(6) if takes_any_value(m.ctx, m.instruction(user), slot)] == slots


@pytest.mark.parametrize(
    ("user", "slot", "accepted"),
    [
        ("%sum", 0, ["int", "uint"]),
        ("%element", 3, ["int", "uint"]),
        ("%quotient", 0, ["uint"]),
        ("OpStore", 1, ["int"]),
    ],
)
def test_which_operands_may_change_their_signedness(user, slot, accepted):
    m = Listing(MODULE)
    types = {name: m.ctx.types[m[name]] for name in ("int", "uint", "float", "ivec2")}
    assert [
        name for name, t in types.items() if accepts_type(m.ctx, m.instruction(user), slot, t)
    ] == accepted
