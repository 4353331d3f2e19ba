from fuzzcore.transformations.control_flow.replace_opselect_with_conditional_branch import (
    ReplaceOpselectWithConditionalBranch,
    replace_opselects_with_conditional_branches,
)
from tests.support.listing import Listing

SELECTS = """
    %bvec2 = OpTypeVector %bool 2
    %mask = OpConstantComposite %bvec2 %true %false
    %zero = OpConstantNull %ivec2
    %undef = OpUndef %bool
    %vector = OpSelect %ivec2 %mask %zero %zero
    %undefined = OpSelect %int %undef %i1 %i2
    %plain = OpSelect %int %true %i1 %i2
    OpBranch %loop
    %loop = OpLabel
    %in_header = OpSelect %int %true %i1 %i2
    OpLoopMerge %after %loop None
    OpBranchConditional %undef %loop %after
    %after = OpLabel
    %branched_on = OpSelect %int %undef %i1 %i2
"""


def test_gives_both_arms_a_block():
    m = Listing("""
        - %a = OpSelect %int %true %i1 %i2
        + OpSelectionMerge %merge None
        + OpBranchConditional %true %yes %no
        + %yes = OpLabel
        + OpBranch %merge
        + %no = OpLabel
        + OpBranch %merge
        + %merge = OpLabel
        + %a = OpPhi %int %i1 %yes %i2 %no
    """)
    m.check(ReplaceOpselectWithConditionalBranch(m["a"], "both"))


def test_gives_one_arm_a_block_which_is_dead_with_the_select():
    m = Listing("""
          %undef = OpUndef %bool
        - %a = OpSelect %int %undef %i1 %i2
        + OpSelectionMerge %merge None
        + OpBranchConditional %undef %merge %no
        + %no = OpLabel
        + OpBranch %merge
        + %merge = OpLabel
        + %a = OpPhi %int %i1 %entry %i2 %no
    """).dead("entry")
    m.check(ReplaceOpselectWithConditionalBranch(m["a"], "false"))
    assert m.ctx.facts.is_dead(m.block("no"))


def test_refuses_vector_and_undefined_conditions_and_a_loop_header():
    m = Listing(SELECTS)
    for name in ("vector", "undefined", "in_header", "i1"):
        assert m.refuses(ReplaceOpselectWithConditionalBranch(m[name], "both")), name


def test_refuses_a_select_that_makes_a_promise():
    m = Listing("OpDecorate %a Uniform \n %a = OpSelect %int %true %i1 %i2")
    assert m.refuses(ReplaceOpselectWithConditionalBranch(m["a"], "both"))


def test_the_pass_takes_a_condition_that_is_defined_or_was_branched_on():
    m = Listing(SELECTS)
    steps = m.run_pass(replace_opselects_with_conditional_branches)
    assert {step.select for step in steps} == {m["plain"], m["branched_on"]}
