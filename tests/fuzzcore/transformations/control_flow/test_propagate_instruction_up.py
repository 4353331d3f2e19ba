from fuzzcore.transformations.control_flow.propagate_instruction_up import (
    PropagateInstructionUp,
    propagate_instructions_up,
)
from tests.support.listing import Listing

ARM = """
    OpDecorate %promised NoSignedWrap
    %undef = OpUndef %int
    %v = OpVariable %local_int Function
    %first = OpIAdd %int %i1 %i1
    OpSelectionMerge %join None
    OpBranchConditional %true %arm %join
    %arm = OpLabel
    %any = OpPhi %int %undef %entry
    %zero = OpISub %int %any %any
    %sum = OpIAdd %int %i1 %i2
    %later = OpIAdd %int %sum %i2
    %quotient = OpSDiv %int %i1 %first
    %promised = OpIAdd %int %first %first
    %copy = OpCopyObject %local_int %v
    %old = OpLoad %int %v
    OpStore %v %i1
    %new = OpLoad %int %v
    OpBranch %join
    %join = OpLabel
"""


def test_looks_through_the_phis_of_a_loop():
    m = Listing("""
        - OpDecorate %next NoContraction
        + OpDecorate %first NoContraction
        + OpDecorate %again NoContraction
        + %first = OpFAdd %float %f0 %f1
          OpBranch %loop
          %loop = OpLabel
        + %next = OpPhi %float %first %entry %again %loop
          %x = OpPhi %float %f0 %entry %next %loop
        - %next = OpFAdd %float %x %f1
        + %again = OpFAdd %float %next %f1
          OpLoopMerge %after %loop None
          OpBranchConditional %false %loop %after
          %after = OpLabel
    """)
    m.check(PropagateInstructionUp(m["next"]))


def test_moves_a_load_and_computes_nothing_in_an_unreachable_predecessor():
    m = Listing("""
        + %unused = OpConstant %int 0
          %v = OpVariable %local_int Function
          %w = OpVariable %local_int Function
        + %early = OpLoad %int %v
          OpBranch %next
          %orphan = OpLabel
          OpBranch %next
          %next = OpLabel
        + %a = OpPhi %int %early %entry %unused %orphan
          OpStore %w %i1
        - %a = OpLoad %int %v
    """)
    m.check(PropagateInstructionUp(m["a"]))


def test_refuses_what_cannot_run_in_the_predecessor():
    m = Listing(ARM, "vulkan1.2")
    for name in ("first", "any", "zero", "later", "quotient", "promised", "copy", "new", "i1", "arm"):
        assert m.refuses(PropagateInstructionUp(m[name])), name


def test_refuses_to_hoist_from_a_dead_block_into_a_live_one():
    m = Listing(ARM, "vulkan1.2").dead("arm")
    assert m.refuses(PropagateInstructionUp(m["sum"]))


def test_the_pass_starts_with_the_first_that_can_move():
    m = Listing(ARM, "vulkan1.2")
    assert m.run_pass(propagate_instructions_up)[0] == PropagateInstructionUp(m["sum"])
