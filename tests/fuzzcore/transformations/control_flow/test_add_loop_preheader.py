from fuzzcore.transformations.control_flow.add_loop_preheader import AddLoopPreheader
from tests.support.listing import Listing


def test_takes_over_as_merge_block_and_joins_the_entering_values():
    m = Listing("""
          OpDecorate %i RelaxedPrecision
        + OpDecorate %initial RelaxedPrecision
        - OpSelectionMerge %loop None
        - OpBranchConditional %true %arm %loop
        + OpSelectionMerge %preheader None
        + OpBranchConditional %true %arm %preheader
          %arm = OpLabel
        + OpBranch %preheader
        + %preheader = OpLabel
        + %initial = OpPhi %int %i0 %entry %i1 %arm
          OpBranch %loop
          %loop = OpLabel
        - %i = OpPhi %int %i0 %entry %i2 %loop %i1 %arm
        + %i = OpPhi %int %initial %preheader %i2 %loop
          OpLoopMerge %after %loop None
          OpBranchConditional %false %loop %after
          %after = OpLabel
    """)
    (step,) = m.check(AddLoopPreheader(m["loop"]))
    assert step.fresh == (m["preheader"],)


def test_leaves_an_unreachable_back_edge_alone():
    m = Listing("""
        + OpBranch %preheader
        + %preheader = OpLabel
          OpBranch %loop
          %loop = OpLabel
        - %i = OpPhi %int %i0 %entry %i1 %latch
        + %i = OpPhi %int %i0 %preheader %i1 %latch
          OpLoopMerge %after %latch None
          OpBranch %after
          %latch = OpLabel
          OpBranch %loop
          %after = OpLabel
    """)
    m.check(AddLoopPreheader(m["loop"]))


def test_takes_over_as_continue_target_and_is_dead_with_its_loop():
    m = Listing("""
          OpBranch %outer
          %outer = OpLabel
        - OpLoopMerge %after %inner None
        - OpBranchConditional %false %inner %after
        + OpLoopMerge %after %preheader None
        + OpBranchConditional %false %preheader %after
        + %preheader = OpLabel
        + OpBranch %inner
          %inner = OpLabel
          OpLoopMerge %latch %inner None
          OpBranchConditional %false %inner %latch
          %latch = OpLabel
          OpBranch %outer
          %after = OpLabel
    """).dead("inner")
    m.check(AddLoopPreheader(m["inner"]))
    assert m.ctx.facts.is_dead(m.block("preheader"))


def test_refuses_what_is_no_reachable_loop_header():
    m = Listing("""
        OpReturn
        %orphan = OpLabel
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %after %loop None
        OpBranchConditional %false %loop %after
        %after = OpLabel
    """)
    for label in (m["loop"], m["entry"], m["i1"], 999):
        assert m.refuses(AddLoopPreheader(label))
