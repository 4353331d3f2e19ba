import pytest

from fuzzcore.transformations.arithmetic.permute_phi_operands import PermutePhiOperands, permute_phi_operands
from tests.support.listing import Listing

THREE_WAYS = """
      OpSelectionMerge %join None
      OpSwitch %i1 %join 1 %one 2 %two
      %one = OpLabel
      OpBranch %join
      %two = OpLabel
      OpBranch %join
      %join = OpLabel
    - %phi = OpPhi %int %i0 %entry %i1 %one %i2 %two
    + %phi = OpPhi %int %i2 %two %i0 %entry %i1 %one
      %sum = OpIAdd %int %phi %phi
"""


def test_values_stay_with_their_predecessors():
    m = Listing(THREE_WAYS)
    m.check(PermutePhiOperands(m["phi"], (2, 0, 1)))


@pytest.mark.parametrize(
    ("phi", "order"),
    [
        ("phi", (0, 1, 2)),
        ("phi", (1, 0)),
        ("phi", (1, 1, 0)),
        ("phi", (3, 1, 0)),
        ("sum", (0,)),
        ("join", ()),
    ],
)
def test_refuses(phi, order):
    m = Listing(THREE_WAYS)
    assert m.refuses(PermutePhiOperands(m[phi], order))


def test_the_pass_permutes_each_phi_once():
    assert [len(Listing(THREE_WAYS).run_pass(permute_phi_operands, seed)) for seed in range(6)] == [1] * 6
