from fuzzcore.transformations.dead_code.add_dead_block import AddDeadBlock
from tests.support.listing import Listing


def test_uses_the_successor_as_the_merge_block():
    m = Listing("""
        - OpBranch %next
        + OpSelectionMerge %next None
        + OpBranchConditional %true %next %dead
        + %dead = OpLabel
        + OpBranch %next
          %next = OpLabel
        - %a = OpPhi %int %i1 %entry
        + %a = OpPhi %int %i1 %entry %i1 %dead
    """)
    m.check(AddDeadBlock(m.before("OpBranch"), True))
    assert m.ctx.facts.dead_blocks() == [m.block("dead")]


def test_makes_a_merge_block_when_the_successor_is_taken():
    m = Listing("""
          OpSelectionMerge %join None
          OpBranchConditional %true %arm %join
          %arm = OpLabel
        + OpSelectionMerge %merge None
        + OpBranchConditional %false %dead %merge
        + %dead = OpLabel
        + OpBranch %merge
        + %merge = OpLabel
          OpBranch %join
          %join = OpLabel
    """)
    m.check(AddDeadBlock(m.before("OpBranch"), False))
    assert m.ctx.facts.dead_blocks() == [m.block("dead")]


def test_refuses_a_loop_header_and_a_missing_place():
    m = Listing("""
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %after %loop None
        OpBranchConditional %false %loop %after
        %after = OpLabel
    """)
    assert m.refuses(AddDeadBlock(m.before("OpLoopMerge"), True))
    assert m.refuses(AddDeadBlock((999,), True))
