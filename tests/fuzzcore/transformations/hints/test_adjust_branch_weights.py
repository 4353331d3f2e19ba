import pytest

from fuzzcore.transformations.hints.adjust_branch_weights import AdjustBranchWeights
from tests.support.listing import Listing


def listing(old, new=""):
    return Listing(f"""
          OpSelectionMerge %merge None
        - OpBranchConditional %true %arm %merge {old}
        + OpBranchConditional %true %arm %merge {new}
          %arm = OpLabel
          OpBranch %merge
          %merge = OpLabel
    """)


@pytest.mark.parametrize(("old", "weights"), [("", (0, 7)), ("1 2", (0xFFFFFFFE, 1)), ("1 2", ())])
def test_sets_the_weights(old, weights):
    m = listing(old, " ".join(map(str, weights)))
    m.check(AdjustBranchWeights(m.at("OpBranchConditional"), weights))


@pytest.mark.parametrize("weights", [(1, 2), (0, 0), (0xFFFFFFFF, 1), (1,), (1, 2, 3)])
def test_refuses_weights_that_are_there_already_or_are_not_allowed(weights):
    m = listing("1 2")
    assert m.refuses(AdjustBranchWeights(m.at("OpBranchConditional"), weights))


def test_refuses_what_is_no_conditional_branch():
    m = listing("")
    for place in (m.at("OpBranch"), "9.9"):
        assert m.refuses(AdjustBranchWeights(place, (1, 1)))
