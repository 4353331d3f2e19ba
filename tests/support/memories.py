"""A compute shader with one variable of each kind of memory, for listings to add code to."""

MEMORIES = """
    OpEntryPoint GLCompute %main "main"
    OpExecutionMode %main LocalSize 4 1 1
    OpDecorate %Uniforms Block
    OpMemberDecorate %Uniforms 0 Offset 0
    OpDecorate %Buffer BufferBlock
    OpMemberDecorate %Buffer 0 Offset 0
    OpMemberDecorate %Buffer 1 Offset 4
    OpMemberDecorate %Buffer 1 Volatile
    OpDecorate %uniforms DescriptorSet 0
    OpDecorate %uniforms Binding 0
    OpDecorate %buffer DescriptorSet 0
    OpDecorate %buffer Binding 1
    OpDecorate %unused DescriptorSet 0
    OpDecorate %unused Binding 2
    %u2 = OpConstant %uint 2
    %Uniforms = OpTypeStruct %int
    %Buffer = OpTypeStruct %int %int
    %pair = OpTypeArray %int %u2
    %local_pair = OpTypePointer Function %pair
    %to_uniforms = OpTypePointer Uniform %Uniforms
    %to_buffer = OpTypePointer Uniform %Buffer
    %uniform_int = OpTypePointer Uniform %int
    %shared_int = OpTypePointer Workgroup %int
    %uniforms = OpVariable %to_uniforms Uniform
    %buffer = OpVariable %to_buffer Uniform
    %unused = OpVariable %to_buffer Uniform
    %shared = OpVariable %shared_int Workgroup
    %idle = OpVariable %shared_int Workgroup
    %local = OpVariable %local_int Function
    %array = OpVariable %local_pair Function
    %uniform = OpAccessChain %uniform_int %uniforms %i0
    %element = OpAccessChain %uniform_int %buffer %i0
    %volatile = OpAccessChain %uniform_int %buffer %i1
    %n = OpLoad %int %uniform
    %anywhere = OpAccessChain %local_int %array %n
    %garbage = OpLoad %int %local
    OpStore %shared %n
    OpStore %element %n
    OpControlBarrier %u2 %u2 %u0
"""


def with_dead_block(lines=""):
    """`MEMORIES`, then a block `%dead` that holds these lines and ends in `OpBranch %merge`."""
    return f"""{MEMORIES}
        OpSelectionMerge %merge None
        OpBranchConditional %true %merge %dead
        %dead = OpLabel
        {lines}
        OpBranch %merge
        %merge = OpLabel
    """
