from fuzzcore.analysis.work import CAP
from fuzzcore.transformations.loops.unroll_loop import UnrollLoop
from tests.support.listing import Listing

SWAPPING = """
    + OpBranch %preheader
    + %preheader = OpLabel
    + OpBranch %header
    + %header = OpLabel
    + %a0 = OpPhi %int %i0 %preheader %b %latch
    + %b0 = OpPhi %int %i1 %preheader %a %latch
    + OpLoopMerge %end %latch None
    + OpBranch %first
    + %first = OpLabel
    + %a1 = OpPhi %int %a0 %header
    + %b1 = OpPhi %int %b0 %header
    + %more1 = OpSLessThan %bool %a1 %b1
    + OpBranchConditional %more1 %latch1 %end
    + %latch1 = OpLabel
      OpBranch %loop
      %loop = OpLabel
    - %a = OpPhi %int %i0 %entry %b %latch
    - %b = OpPhi %int %i1 %entry %a %latch
    + %a = OpPhi %int %b1 %latch1
    + %b = OpPhi %int %a1 %latch1
      %more = OpSLessThan %bool %a %b
    - OpLoopMerge %end %latch DependencyLength 2
      OpBranchConditional %more %latch %end
      %latch = OpLabel
    - OpBranch %loop
    + OpBranch %header
      %end = OpLabel
    - %last = OpPhi %int %a %loop
    - %use = OpIAdd %int %last %b
    + %last = OpPhi %int %a %loop %a1 %first
    + %out = OpPhi %int %b %loop %b1 %first
    + %use = OpIAdd %int %last %out
"""


def test_phis_that_swap_do_so_in_each_half():
    m = Listing(SWAPPING, "vulkan1.1")
    m.check(UnrollLoop(m.at("OpLoopMerge")))


def test_a_single_block_becomes_the_continue_construct():
    m = Listing("""
        + OpBranch %preheader
        + %preheader = OpLabel
        + OpBranch %header
        + %header = OpLabel
        + OpLoopMerge %end %loop None
        + OpBranch %first
        + %first = OpLabel
        + OpBranchConditional %false %loop %end
        - OpBranch %loop
          %loop = OpLabel
        - OpLoopMerge %end %loop None
        - OpBranchConditional %false %loop %end
        + OpBranchConditional %false %header %end
          %end = OpLabel
    """).dead("loop")
    m.check(UnrollLoop(m.at("OpLoopMerge")))
    assert all(m.ctx.facts.is_dead(m.block(name)) for name in ("header", "first"))


def test_a_copy_that_continues_from_a_switch_is_a_loop_of_one_trip():
    m = Listing("""
        + %unused = OpConstant %int 0
        + OpBranch %preheader
        + %preheader = OpLabel
        + OpBranch %header
        + %header = OpLabel
        + %n0 = OpPhi %int %i0 %preheader %next %latch
        + OpLoopMerge %end %latch None
        + OpBranch %first
        + %first = OpLabel
        + %n1 = OpPhi %int %n0 %header %next1 %latch1
        + OpLoopMerge %join %latch1 None
        + OpBranch %body1
        + %body1 = OpLabel
        + OpSelectionMerge %break1 None
        + OpSwitch %n1 %break1 0 %case1
        + %case1 = OpLabel
        + OpBranch %latch1
        + %break1 = OpLabel
        + OpBranch %join
        + %latch1 = OpLabel
        + %next1 = OpIAdd %int %n1 %i1
        + %done1 = OpIEqual %bool %next1 %i2
        + OpBranchConditional %false %first %join
        + %join = OpLabel
        + %carried = OpPhi %int %unused %break1 %next1 %latch1
        + %left = OpPhi %int %n1 %break1 %i2 %latch1
        + %flag = OpPhi %bool %true %break1 %done1 %latch1
        + OpBranchConditional %flag %end %loop
        - OpBranch %loop
          %loop = OpLabel
        - %n = OpPhi %int %i0 %entry %next %latch
        - OpLoopMerge %end %latch None
        + %n = OpPhi %int %carried %join
          OpBranch %body
          %body = OpLabel
          OpSelectionMerge %break None
          OpSwitch %n %break 0 %case
          %case = OpLabel
          OpBranch %latch
          %break = OpLabel
          OpBranch %end
          %latch = OpLabel
          %next = OpIAdd %int %n %i1
          %done = OpIEqual %bool %next %i2
        - OpBranchConditional %done %end %loop
        + OpBranchConditional %done %end %header
          %end = OpLabel
        - %last = OpPhi %int %n %break %i2 %latch
        + %last = OpPhi %int %n %break %i2 %latch %left %join
    """)
    m.check(UnrollLoop(m.at("OpLoopMerge")))


def test_refuses_what_is_no_loop():
    m = Listing(SWAPPING, "vulkan1.1")
    assert m.refuses(UnrollLoop(m["more"]))


def test_refuses_once_the_work_is_spent():
    m = Listing(SWAPPING, "vulkan1.1")
    m.ctx.work.spend(CAP)
    assert m.refuses(UnrollLoop(m.at("OpLoopMerge")))
