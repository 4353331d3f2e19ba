from fuzzcore.transformations.dead_code.add_dead_continue import AddDeadContinue, add_dead_continues
from tests.support.listing import Listing

LOOP = """
    OpBranch %loop
    %loop = OpLabel
    OpLoopMerge %after %latch None
    OpBranchConditional %true %body %after
    %body = OpLabel
    %a = OpIAdd %int %i1 %i1
    OpBranch %latch
    %latch = OpLabel
    %b = OpIAdd %int %a %a
    OpBranch %loop
    %after = OpLabel
"""


def test_continues_from_inside_a_selection():
    m = Listing("""
        + %unused = OpConstant %int 0
          OpBranch %loop
          %loop = OpLabel
          OpLoopMerge %after %latch None
          OpBranch %body
          %body = OpLabel
          OpSelectionMerge %join None
          OpBranchConditional %true %arm %join
          %arm = OpLabel
        + OpBranchConditional %false %latch %rest
        + %rest = OpLabel
          %a = OpIAdd %int %i1 %i1
          OpBranch %join
          %join = OpLabel
          OpBranch %latch
          %latch = OpLabel
        - %b = OpPhi %int %i1 %join
        + %b = OpPhi %int %i1 %join %unused %arm
          OpBranchConditional %false %loop %after
          %after = OpLabel
    """)
    m.check(AddDeadContinue(m.before("%a"), False))


def test_refuses_outside_a_loop_and_in_its_continue_construct():
    m = Listing(LOOP)
    for position in (m.before("OpReturn"), m.before("%b"), m.before("OpBranch %loop", 1), (999,)):
        assert m.refuses(AddDeadContinue(position, True))


def test_refuses_to_skip_a_definition_that_the_continue_construct_uses():
    m = Listing(LOOP)
    assert m.refuses(AddDeadContinue(m.before("%a"), True))


def test_refuses_a_loop_that_is_its_own_continue_target():
    m = Listing("""
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %after %loop None
        OpBranch %loop
        %after = OpLabel
    """)
    assert m.refuses(AddDeadContinue(m.before("OpLoopMerge"), True))


def test_refuses_the_first_edge_to_an_unreachable_continue_target():
    m = Listing(LOOP.replace("OpBranch %latch", "OpBranch %after"))
    assert m.refuses(AddDeadContinue(m.before("OpBranch %after"), True))


def test_the_pass_finds_the_loop():
    assert any(Listing(LOOP).run_pass(add_dead_continues, seed) for seed in range(4))
