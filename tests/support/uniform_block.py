"""A uniform block with known contents, for listings."""

import struct

from fuzzcore import UniformFact

#: `%block` holds an int, a vec2 and an array of two uints. `%main` uses it.
BLOCK = """
    OpDecorate %Block Block
    OpMemberDecorate %Block 0 Offset 0
    OpMemberDecorate %Block 1 Offset 8
    OpMemberDecorate %Block 2 Offset 16
    OpDecorate %pair ArrayStride 16
    OpDecorate %block DescriptorSet 0
    OpDecorate %block Binding 3
    %u2 = OpConstant %uint 2
    %pair = OpTypeArray %uint %u2
    %Block = OpTypeStruct %int %vec2 %pair
    %uniform_Block = OpTypePointer Uniform %Block
    %uniform_int = OpTypePointer Uniform %int
    %uniform_uint = OpTypePointer Uniform %uint
    %uniform_float = OpTypePointer Uniform %float
    %block = OpVariable %uniform_Block Uniform
"""
USE = "%first_use = OpAccessChain %uniform_int %block %u0\n"


def bits(number):
    return struct.unpack("<I", struct.pack("<f", number))


FACTS = [
    UniformFact((0, 3), (0,), (2,)),
    UniformFact((0, 3), (1, 0), bits(0.0)),
    UniformFact((0, 3), (1, 1), bits(1.0)),
    UniformFact((0, 3), (2, 0), (1,)),
    UniformFact((0, 3), (2, 1), (100_000,)),
]
