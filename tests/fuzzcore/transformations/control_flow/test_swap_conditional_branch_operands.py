from fuzzcore.transformations.control_flow.swap_conditional_branch_operands import (
    SwapConditionalBranchOperands,
    swap_conditional_branch_operands,
)
from tests.support.listing import Listing

SELECTION = """
    + %not = OpLogicalNot %bool %true
      OpSelectionMerge %join None
    - OpBranchConditional %true %arm %join 3 7
    + OpBranchConditional %not %join %arm 7 3
      %arm = OpLabel
      OpBranch %join
      %join = OpLabel
      OpReturn
      %orphan = OpLabel
      OpBranchConditional %true %last %last
      %last = OpLabel
"""


def test_swaps_targets_and_weights():
    m = Listing(SELECTION)
    m.check(SwapConditionalBranchOperands(m.at("OpBranchConditional")))


def test_refuses_what_is_no_reachable_conditional_branch():
    m = Listing(SELECTION)
    for place in (m.at("OpBranch"), m.at("OpBranchConditional", 1), 999):
        assert m.refuses(SwapConditionalBranchOperands(place))


def test_the_pass_swaps_each_branch_once():
    assert len(Listing(SELECTION).run_pass(swap_conditional_branch_operands)) == 1
