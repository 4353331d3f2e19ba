"""Declarations for a `Listing` that no new type, constant or variable may be made of."""

AWKWARD = """
    OpCapability StorageBuffer16BitAccess
    OpDecorate %block Block
    OpMemberDecorate %block 0 Offset 0
    OpDecorate %strided ArrayStride 4
    %block = OpTypeStruct %int
    %stored_half = OpTypeFloat 16
    %sampler = OpTypeSampler
    %unsized = OpTypeRuntimeArray %int
    %special = OpSpecConstant %int 2
    %adjustable = OpTypeArray %int %special
    %strided = OpTypeArray %int %i2
    %thousand = OpConstant %int 1000
    %huge = OpTypeArray %int %thousand
"""
#: The environment in which `%strided` may not be in a function's or a private variable.
ENVIRONMENT = "vulkan1.2"
#: The last is no type at all.
NOT_PLAIN = ("void", "local_int", "block", "stored_half", "sampler", "unsized", "adjustable", "i1")
