"""The compute shader with which our scripts copy a buffer to one of another type, as `COPY` cannot."""

#: How many words a workgroup copies, from binding 0 to binding 1.
WORDS = 64
ASSEMBLY = f"""OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %id
OpExecutionMode %main LocalSize {WORDS} 1 1
OpDecorate %id BuiltIn GlobalInvocationId
OpDecorate %words ArrayStride 4
OpMemberDecorate %block 0 Offset 0
OpDecorate %block BufferBlock
OpDecorate %from DescriptorSet 0
OpDecorate %from Binding 0
OpDecorate %to DescriptorSet 0
OpDecorate %to Binding 1
%void = OpTypeVoid
%action = OpTypeFunction %void
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%uvec3 = OpTypeVector %uint 3
%words = OpTypeRuntimeArray %uint
%block = OpTypeStruct %words
%block_pointer = OpTypePointer Uniform %block
%word_pointer = OpTypePointer Uniform %uint
%id_pointer = OpTypePointer Input %uvec3
%zero = OpConstant %uint 0
%id = OpVariable %id_pointer Input
%from = OpVariable %block_pointer Uniform
%to = OpVariable %block_pointer Uniform
%main = OpFunction %void None %action
%entry = OpLabel
%ids = OpLoad %uvec3 %id
%n = OpCompositeExtract %uint %ids 0
%length = OpArrayLength %uint %from 0
%is_inside = OpULessThan %bool %n %length
OpSelectionMerge %done None
OpBranchConditional %is_inside %copy %done
%copy = OpLabel
%source = OpAccessChain %word_pointer %from %zero %n
%target = OpAccessChain %word_pointer %to %zero %n
%word = OpLoad %uint %source
OpStore %target %word
OpBranch %done
%done = OpLabel
OpReturn
OpFunctionEnd"""


def groups_for(size: int) -> int:
    """How many workgroups copy this many bytes."""
    return -(-size // (4 * WORDS))
