import pytest

from fuzzcore.donation.code import read_code, write_code
from fuzzcore.donation.extraction import offers
from fuzzcore.passes import PassRun
from fuzzcore.rng import Rng
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.transformations.functions.add_function import AddFunction
from tests.support.donors import code_of
from tests.support.listing import Listing
from tests.support.tools import complaint


def donated(listing, function="main", environment="vulkan1.0"):
    """The context of a SPIR-V 1.0 vertex shader that has taken the function, and its opcodes' names."""
    ctx = Listing('OpEntryPoint Vertex %main "main"').ctx
    assert PassRun(ctx, Rng(0)).attempt(AddFunction(code_of(listing, function, environment)))
    assert not complaint(write_module(ctx.module))
    return ctx, " ".join(instruction.name[2:] for instruction in ctx.module.functions[-1].body())


def test_the_text_reads_back():
    code = code_of("%sum = OpIAdd %int %i1 %i2")
    assert code[-4:] == ("%5 = OpLabel", "%9 = OpIAdd %6 %7 %8", "OpReturn", "OpFunctionEnd")
    assert write_code(read_code(code))[-len(code) :] == code


def test_a_buffer_becomes_a_short_private_array_and_an_atomic_a_constant():
    ctx, opcodes = donated("""
        OpDecorate %Buffer BufferBlock
        OpMemberDecorate %Buffer 0 Offset 0
        OpDecorate %ints ArrayStride 4
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        %far = OpConstant %int 1001
        %ints = OpTypeRuntimeArray %int
        %Buffer = OpTypeStruct %ints
        %to_buffer = OpTypePointer Uniform %Buffer
        %uniform_int = OpTypePointer Uniform %int
        %buffer = OpVariable %to_buffer Uniform
        %element = OpAccessChain %uniform_int %buffer %i0 %far
        %old = OpAtomicIAdd %int %element %u1 %u0 %i1
        OpStore %element %old
    """)
    assert opcodes == "AccessChain CopyObject Store Return"
    (chain,) = ctx.instructions(Op.AccessChain)
    buffer = ctx.type_of(chain.pointer)
    assert buffer.storage_class == StorageClass.Private
    assert buffer.pointee.at(map(ctx.integer, chain.indices)).is_int


def test_images_derivatives_and_kills_stay_behind():
    _, opcodes = donated(
        """
        OpDecorate %texture DescriptorSet 0
        OpDecorate %texture Binding 0
        %image = OpTypeImage %float 2D 0 0 0 1 Unknown
        %sampled = OpTypeSampledImage %image
        %to_sampled = OpTypePointer UniformConstant %sampled
        %texture = OpVariable %to_sampled UniformConstant
        %samples = OpTypeFunction %vec4 %to_sampled %vec2
        %f = OpFunction %vec4 None %samples
        %source = OpFunctionParameter %to_sampled
        %at = OpFunctionParameter %vec2
        %start = OpLabel
        %loaded = OpLoad %sampled %source
        %texel = OpImageSampleImplicitLod %vec4 %loaded %at
        %slope = OpDPdx %vec4 %texel
        %sum = OpFAdd %vec4 %texel %slope
        OpKill
        OpFunctionEnd
        """,
        "f",
    )
    assert opcodes == "CopyObject CopyObject FAdd ReturnValue"


def test_numbers_that_need_a_capability_stay_behind():
    _, opcodes = donated("""
        OpCapability Int64
        %long = OpTypeInt 64 1
        %Mixed = OpTypeStruct %long %int
        %wide = OpSConvert %long %i1
        %both = OpCompositeConstruct %Mixed %wide %i2
        %first = OpCompositeExtract %long %both 0
        %second = OpCompositeExtract %int %both 1
        %narrow = OpSConvert %int %first
        OpSelectionMerge %end None
        OpSwitch %wide %end 5000000000 %case
        %case = OpLabel
        OpBranch %end
        %end = OpLabel
    """)
    assert opcodes == "CompositeConstruct CompositeExtract CopyObject SelectionMerge Switch Branch Return"


def test_what_later_versions_allow_is_spelled_out():
    _, opcodes = donated(
        """
        %A = OpTypeStruct %int
        %B = OpTypeStruct %int
        %a = OpConstantNull %A
        %v = OpConstantNull %vec2
        %b = OpCopyLogical %B %a
        %either = OpSelect %A %true %a %a
        %chosen = OpSelect %vec2 %true %v %v
        OpTerminateInvocation
        """,
        environment="vulkan1.3",
    )
    assert opcodes == "CopyObject CopyObject CompositeConstruct Select Return"


def test_a_specialisation_constant_gets_its_default():
    ctx, _ = donated("%seven = OpSpecConstant %int 7\n%negated = OpSNegate %int %seven")
    assert [ctx.integer(found.ids[0]) for found in ctx.instructions(Op.SNegate)] == [7]


@pytest.mark.parametrize("donor", [b"", b"not SPIR-V"])
def test_what_cannot_be_read_offers_nothing(donor):
    assert offers(donor, frozenset()) == {}


def test_a_donor_is_read_once():
    donor = Listing("").spirv
    assert offers(donor, frozenset()) is offers(bytes(bytearray(donor)), frozenset())
