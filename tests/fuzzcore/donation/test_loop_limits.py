import pytest

from fuzzcore.donation.loop_limits import limit_loops
from fuzzcore.transformations.functions.add_function import AddFunction
from tests.support.donors import code_of
from tests.support.listing import Listing

COUNTER = """
    + %local_uint = OpTypePointer Function %uint
    + %counter = OpVariable %local_uint Function %u0
    + %u5 = OpConstant %uint 5
      OpBranch %header
      %header = OpLabel
"""
COUNT = """
    + %old = OpLoad %uint %counter
    + %trips = OpIAdd %uint %old %u1
    + OpStore %counter %trips
"""


def check(listing):
    m = Listing(listing)
    m.ctx.fresh.begin(1, (), {})
    assert limit_loops(m.ctx, m.function("main"), 5)
    m.check()


def test_a_back_edge_gains_a_way_out():
    check(f"""{COUNTER}
          OpLoopMerge %merge %back None
          OpBranchConditional %true %back %merge
          %back = OpLabel
          {COUNT}
        + %goes_on = OpULessThan %bool %trips %u5
        - OpBranch %header
        + OpBranchConditional %goes_on %header %merge
          %merge = OpLabel
        - %value = OpPhi %int %i2 %header
        + %value = OpPhi %int %i2 %header %i0 %back
    """)


@pytest.mark.parametrize(
    ("arms", "compare", "join"),
    [
        ("%header %merge", "OpULessThan", "OpLogicalAnd"),
        ("%merge %header", "OpUGreaterThanEqual", "OpLogicalOr"),
    ],
)
def test_a_conditional_back_edge_gains_a_condition(arms, compare, join):
    check(f"""{COUNTER}
          {COUNT}
        + %compared = {compare} %bool %trips %u5
        + %both = {join} %bool %true %compared
          OpLoopMerge %merge %header None
        - OpBranchConditional %true {arms}
        + OpBranchConditional %both {arms}
          %merge = OpLabel
    """)


def test_a_loop_whose_result_only_its_own_exit_defines_is_for_dead_blocks():
    code = code_of("""
        OpBranch %header
        %header = OpLabel
        OpLoopMerge %merge %back None
        OpBranchConditional %true %back %exit
        %exit = OpLabel
        %value = OpIAdd %int %i1 %i1
        OpBranch %merge
        %back = OpLabel
        OpBranch %header
        %merge = OpLabel
        %use = OpIAdd %int %value %i1
    """)
    assert Listing("").refuses(AddFunction(code, loop_limit=5))
    assert not Listing("").refuses(AddFunction(code))
