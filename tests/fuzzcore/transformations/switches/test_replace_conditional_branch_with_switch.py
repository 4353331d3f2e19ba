import pytest

from fuzzcore.transformations.switches.replace_conditional_branch_with_switch import (
    ReplaceConditionalBranchWithSwitch,
)
from tests.support.listing import Listing


def step(m, nth=0, **fields):
    fields = {"if_true": 1, "if_false": 0, "default": False} | fields
    return ReplaceConditionalBranchWithSwitch(m.at("OpBranchConditional", nth), **fields)


def in_loop(body):
    return f"""
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %done %latch None
        OpBranch %body
        %body = OpLabel
        {body}
        %latch = OpLabel
        OpBranch %loop
        %done = OpLabel
    """


def test_an_empty_arm_with_a_phi_and_branch_weights():
    m = Listing("""
        + %selector = OpSelect %uint %true %u1 %u0
          OpSelectionMerge %merge Flatten
        - OpBranchConditional %true %then %merge 1 2
        + OpSwitch %selector %merge 1 %then
          %then = OpLabel
          OpBranch %merge
          %merge = OpLabel
          %phi = OpPhi %int %i1 %then %i2 %entry
    """)
    m.check(step(m))


@pytest.mark.parametrize(("width", "capability"), [(16, "Int16"), (32, "Shader"), (64, "Int64")])
def test_negative_literals_of_each_width(width, capability):
    declared = "%number = OpTypeInt 32 1" if width == 32 else f"+ %number = OpTypeInt {width} 1"
    m = Listing(
        f"""
          OpCapability {capability}
          %void = OpTypeVoid
          %action = OpTypeFunction %void
          %bool = OpTypeBool
          %true = OpConstantTrue %bool
          {declared}
        + %minus_one = OpConstant %number -1
        + %seven = OpConstant %number 7
        + %selector = OpSelect %number %true %minus_one %seven
          OpSelectionMerge %merge None
        - OpBranchConditional %true %then %merge
        + OpSwitch %selector %then -1 %then 7 %merge
          %then = OpLabel
          OpBranch %merge
          %merge = OpLabel
        """,
        common="",
    )
    m.check(
        step(m, if_true=2**width - 1, if_false=7, default=True, lists_both=True, signed=True, width=width)
    )


def test_an_arm_that_is_the_merge_block_of_a_loop():
    m = Listing(
        in_loop("""
        + %selector = OpSelect %uint %true %u1 %u0
          OpSelectionMerge %merge None
        - OpBranchConditional %true %done %merge
        + OpSwitch %selector %merge 1 %relay
        + %relay = OpLabel
        + OpBranch %done
          %merge = OpLabel
          OpBranch %latch
        """)
        + """
        - %phi = OpPhi %int %i1 %body
        + %phi = OpPhi %int %i1 %relay
        """
    )
    m.check(step(m))


def test_a_break_or_continue_with_no_merge_block_in_dead_code():
    m = Listing(
        in_loop("""
        + %selector = OpSelect %uint %true %u1 %u0
        + OpSelectionMerge %merge None
        - OpBranchConditional %true %done %latch
        + OpSwitch %selector %merge 1 %relay
        + %relay = OpLabel
        + OpBranch %done
        + %merge = OpLabel
        + OpBranch %latch
        """)
    ).dead("body")
    m.check(step(m))
    assert m.ctx.facts.is_dead(m.block("relay")) and m.ctx.facts.is_dead(m.block("merge"))


SELECTION = """
    OpSelectionMerge %merge None
    OpBranchConditional %true %then %else
    %then = OpLabel
    OpBranch {}
    %else = OpLabel
    OpBranch {}
    {}
    %merge = OpLabel
"""


@pytest.mark.parametrize("fields", [{"if_true": 0}, {"if_false": 2**32}, {"width": 64}, {"width": 7}])
def test_refuses_numbers_that_will_not_do(fields):
    m = Listing(SELECTION.format("%merge", "%merge", ""))
    assert not m.refuses(step(m))
    assert m.refuses(step(m, **fields))


def test_refuses_what_is_no_conditional_branch():
    m = Listing(SELECTION.format("%merge", "%merge", ""))
    assert m.refuses(ReplaceConditionalBranchWithSwitch(m.at("OpBranch"), 1, 0, False))


@pytest.mark.parametrize(
    "listing",
    [
        pytest.param(SELECTION.format("%else", "%merge", ""), id="one arm leads to the other"),
        pytest.param(SELECTION.format("%join", "%join", "%join = OpLabel\nOpBranch %merge"), id="arms meet"),
        pytest.param(
            "OpReturn\n%lost = OpLabel" + SELECTION.format("%merge", "%merge", ""), id="unreachable"
        ),
        pytest.param(
            "OpSelectionMerge %merge None\nOpBranchConditional %true %merge %merge\n%merge = OpLabel",
            id="one successor",
        ),
        pytest.param(
            """
            OpSelectionMerge %out None
            OpSwitch %u0 %case
            %case = OpLabel
            """
            + SELECTION.format("%out", "%merge", "")
            + "OpBranch %out\n%out = OpLabel",
            id="an arm breaks from a switch",
        ),
        pytest.param(
            """
            OpBranch %loop
            %loop = OpLabel
            OpLoopMerge %done %loop None
            OpBranchConditional %true %done %loop
            %done = OpLabel
            """,
            id="loop header",
        ),
        pytest.param(
            """
            OpBranch %loop
            %loop = OpLabel
            OpLoopMerge %done %latch None
            OpBranch %latch
            %latch = OpLabel
            OpBranchConditional %true %done %loop
            %done = OpLabel
            """,
            id="back edge",
        ),
    ],
)
def test_refuses(listing):
    m = Listing(listing)
    assert m.refuses(step(m))
