from fuzzcore.transformations.control_flow.move_block_down import MoveBlockDown, permute_blocks
from tests.support.listing import Listing

DIAMOND = """
      OpSelectionMerge %join None
      OpBranchConditional %true %left %right
    - %left = OpLabel
    - OpBranch %join
      %right = OpLabel
      OpBranch %join
      %join = OpLabel
      OpBranch %last
    + %left = OpLabel
    + OpBranch %join
      %last = OpLabel
"""


def test_moves_an_arm_past_the_merge_block():
    m = Listing(DIAMOND)
    m.check(MoveBlockDown(m["left"], 2))


def test_refuses_to_pass_a_dominated_block_or_the_end():
    m = Listing(DIAMOND)
    for label, distance in [("entry", 1), ("join", 1), ("last", 1), ("left", 4), ("left", 0), ("i1", 1)]:
        assert m.refuses(MoveBlockDown(m[label], distance))


def test_refuses_to_pass_an_unreachable_block_that_uses_it_or_is_its_merge_block():
    m = Listing("""
        OpBranch %first
        %first = OpLabel
        %a = OpIAdd %int %i1 %i1
        OpBranch %header
        %orphan = OpLabel
        %b = OpIAdd %int %a %a
        OpReturn
        %header = OpLabel
        OpSelectionMerge %join None
        OpSwitch %i0 %case
        %join = OpLabel
        OpUnreachable
        %case = OpLabel
    """)
    assert m.refuses(MoveBlockDown(m["first"], 1))
    assert m.refuses(MoveBlockDown(m["header"], 1))
    assert not m.refuses(MoveBlockDown(m["orphan"], 3))


def test_the_pass_moves_blocks():
    assert Listing(DIAMOND).run_pass(permute_blocks)
