from fuzzcore.transformations.control_flow.propagate_instruction_down import (
    PropagateInstructionDown,
    propagate_instructions_down,
)
from tests.support.listing import Listing

DIAMOND = """
    %v = OpVariable %local_int Function
    %stale = OpLoad %int %v
    OpStore %v %i1
    %p = OpAccessChain %local_int %v
    %coordinate = OpFAdd %float %f1 %f1
    %impure = OpDPdx %float %f1
    %c = OpIEqual %bool %i0 %i1
    %fresh = OpLoad %int %v
    OpSelectionMerge %join None
    OpBranchConditional %c %yes %no
    %yes = OpLabel
    %slope = OpDPdx %float %coordinate
    OpBranch %join
    %no = OpLabel
    %arm = OpIAdd %int %i1 %i1
    OpBranch %join
    %join = OpLabel
    OpStore %p %fresh
    %last = OpIAdd %int %i1 %i1
"""


def test_joins_the_copies_with_a_phi():
    m = Listing("""
          %v = OpVariable %local_int Function
        - %a = OpLoad %int %v
          OpSelectionMerge %join None
          OpBranchConditional %false %yes %no
          %yes = OpLabel
        + %copy = OpLoad %int %v
        - %b = OpIAdd %int %a %a
        + %b = OpIAdd %int %copy %copy
          OpBranch %join
          %no = OpLabel
        + %a = OpLoad %int %v
          OpBranch %join
          %join = OpLabel
        + %phi = OpPhi %int %copy %yes %a %no
        - OpStore %v %a
        + OpStore %v %phi
    """).dead("yes")
    m.check(PropagateInstructionDown(m["a"]))


def test_computes_again_in_a_merge_block_that_is_a_successor():
    m = Listing("""
          %v = OpVariable %local_int Function
        - %p = OpAccessChain %local_int %v
          OpSelectionMerge %join None
          OpBranchConditional %false %arm %join
          %arm = OpLabel
        + %p = OpAccessChain %local_int %v
          OpBranch %join
          %join = OpLabel
        + %copy = OpAccessChain %local_int %v
        - OpStore %p %i1
        + OpStore %copy %i1
    """)
    m.check(PropagateInstructionDown(m["p"]))


def test_refuses_what_cannot_leave_its_block():
    m = Listing(DIAMOND)
    for name in ("stale", "p", "coordinate", "impure", "c", "arm", "last", "v", "i1"):
        assert m.refuses(PropagateInstructionDown(m[name])), name


def test_refuses_a_load_that_an_arm_could_overwrite_and_a_value_on_the_edge():
    m = Listing("""
        %v = OpVariable %local_int Function
        %a = OpLoad %int %v
        %b = OpIAdd %int %i1 %i1
        OpSelectionMerge %join None
        OpBranchConditional %false %arm %join
        %arm = OpLabel
        OpStore %v %i1
        OpBranch %join
        %join = OpLabel
        %phi = OpPhi %int %b %entry %i1 %arm
    """)
    assert m.refuses(PropagateInstructionDown(m["a"]))
    assert m.refuses(PropagateInstructionDown(m["b"]))


def test_the_pass_sinks_what_it_can():
    m = Listing(DIAMOND)
    assert m.run_pass(propagate_instructions_down) == [PropagateInstructionDown(m["fresh"])]
