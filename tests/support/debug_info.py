"""A module to describe, and what its debug info then says."""

from collections import Counter

from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.debug_info import Debug
from tests.support.listing import Listing


def described(*steps_for):
    """Each of `steps_for` takes the listing, and gives a step. They all apply, and leave it valid."""
    m = Listing(
        """
        %pair = OpTypeStruct %int %vec2
        %local_pair = OpTypePointer Function %pair
        %private_int = OpTypePointer Private %int
        %global = OpVariable %private_int Private %i1
        %on_int = OpTypeFunction %int %local_int
        %local = OpVariable %local_int Function %i2
        %other = OpVariable %local_pair Function
        OpBranch %loop
        %loop = OpLabel
        %n = OpPhi %int %i0 %entry %next %onward
        %more = OpSLessThan %bool %n %i2
        OpLoopMerge %after %onward None
        OpBranchConditional %more %body %after
        %body = OpLabel
        OpSelectionMerge %onward_too None
        OpBranchConditional %true %arm %onward_too
        %arm = OpLabel
        %got = OpFunctionCall %int %helper %local
        OpBranch %onward_too
        %onward_too = OpLabel
        OpBranch %onward
        %onward = OpLabel
        %next = OpIAdd %int %n %i1
        OpBranch %loop
        %after = OpLabel
        %helper = OpFunction %int None %on_int
        %given = OpFunctionParameter %local_int
        %start = OpLabel
        %loaded = OpLoad %int %given
        OpReturnValue %loaded
        OpFunctionEnd
        """
    )

    def propose(run):
        for step_for in steps_for:
            assert run.attempt(step_for(m))

    m.run_pass(propose)
    m.spirv = write_module(m.ctx.module)
    return m


def debug_instructions(m, opcode):
    return [instruction for instruction in m.ctx.module if m.ctx.debug_opcode(instruction) == opcode]


def debug_counts(m):
    return Counter(Debug(opcode).name for opcode in map(m.ctx.debug_opcode, m.ctx.module) if opcode)
