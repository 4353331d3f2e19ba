import pytest

from fuzzcore.analysis.uniformity import is_convergent, is_uniform, keeps_convergence, may_diverge
from tests.support.listing import Listing

VALUES = """
    %glsl = OpExtInstImport "GLSL.std.450"
    OpDecorate %Uniforms Block
    OpMemberDecorate %Uniforms 0 Offset 0
    OpDecorate %uniforms DescriptorSet 0
    OpDecorate %uniforms Binding 0
    OpDecorate %Buffer BufferBlock
    OpMemberDecorate %Buffer 0 Offset 0
    OpDecorate %buffer DescriptorSet 0
    OpDecorate %buffer Binding 1
    %Uniforms = OpTypeStruct %float
    %Buffer = OpTypeStruct %float
    %to_uniforms = OpTypePointer Uniform %Uniforms
    %to_buffer = OpTypePointer Uniform %Buffer
    %to_float = OpTypePointer Uniform %float
    %uniforms = OpVariable %to_uniforms Uniform
    %buffer = OpVariable %to_buffer Uniform
    %special = OpSpecConstantTrue %bool
    %local = OpVariable %local_int Function %i0
    %own = OpLoad %int %local
    %varies = OpIEqual %bool %own %i0
    %p = OpAccessChain %to_float %uniforms %i0
    %u = OpLoad %float %p
    %size = OpExtInst %float %glsl FAbs %u
    %same = OpFOrdLessThan %bool %size %f1
    %q = OpAccessChain %to_float %buffer %i0
    %written = OpLoad %float %q
    %slope = OpDPdx %float %u
    %far = OpFunctionCall %void %outer
    %near = OpFunctionCall %void %quiet
    %outer = OpFunction %void None %action
    %outer_entry = OpLabel
    %call = OpFunctionCall %void %inner
    OpReturn
    OpFunctionEnd
    %inner = OpFunction %void None %action
    %inner_entry = OpLabel
    %width = OpFwidth %float %f1
    OpReturn
    OpFunctionEnd
    %quiet = OpFunction %void None %action
    %quiet_entry = OpLabel
    OpReturn
    OpFunctionEnd
"""


@pytest.fixture(scope="module")
def m():
    return Listing(VALUES)


def test_sees_convergent_instructions_through_calls(m):
    names = ["slope", "far", "near", "size", "u"]
    assert [name for name in names if is_convergent(m.ctx, m.instruction(f"%{name}"))] == ["slope", "far"]


def test_uniform_values_come_from_constants_and_uniforms_alone(m):
    names = ["true", "special", "same", "varies", "written", "slope"]
    assert [name for name in names if is_uniform(m.ctx, m[name])] == ["true", "special", "same"]


def test_only_a_uniform_condition_may_control_a_derivative(m):
    assert keeps_convergence(m.ctx, m["same"], [m.instruction("%far")])
    assert keeps_convergence(m.ctx, m["varies"], [m.instruction("%near")])
    assert not keeps_convergence(m.ctx, m["varies"], [m.instruction("%far")])


def test_a_subgroup_operation_anywhere_forbids_new_divergence():
    m = Listing(
        """
        OpCapability GroupNonUniform
        %subgroup = OpConstant %uint 3
        %first = OpGroupNonUniformElect %bool %subgroup
        """,
        "vulkan1.1",
    )
    assert not may_diverge(m.ctx)
    assert not keeps_convergence(m.ctx, m["first"])
    assert keeps_convergence(m.ctx, m["true"], [m.instruction("%first")])


def test_an_extension_that_is_not_modelled_counts_as_convergent():
    m = Listing("""
        OpCapability FragmentShaderPixelInterlockEXT
        OpExtension "SPV_EXT_fragment_shader_interlock"
        OpExecutionMode %main PixelInterlockOrderedEXT
        OpBeginInvocationInterlockEXT
        OpEndInvocationInterlockEXT
    """)
    assert is_convergent(m.ctx, m.instruction("OpBeginInvocationInterlockEXT"))
