import pytest

from fuzzcore.transformations.switches.split_switch_case import SplitSwitchCase
from tests.support.listing import Listing


@pytest.mark.parametrize(
    ("literal", "cases"),
    [(1, "%old 1 %new 0 %old"), (7, "%old 7 %new 0 %old 1 %old"), (None, "%new 0 %old 1 %old")],
)
def test_a_literal_a_value_of_the_default_or_the_default_itself(literal, cases):
    m = Listing(f"""
          OpSelectionMerge %merge None
        - OpSwitch %u1 %old 0 %old 1 %old
        + OpSwitch %u1 {cases}
        + %new = OpLabel
        + OpBranch %old
          %old = OpLabel
        - %phi = OpPhi %int %i1 %entry
        + %phi = OpPhi %int %i1 %entry %i1 %new
          OpBranch %merge
          %merge = OpLabel
    """)
    m.check(SplitSwitchCase(m.at("OpSwitch"), literal))
    assert not m.ctx.facts.dead_blocks()


def test_a_case_with_one_literal_keeps_a_spare_one():
    m = Listing("""
          %x = OpIAdd %int %i1 %i1
        + %hit = OpIEqual %bool %x %i2
        + %selector = OpSelect %int %hit %i0 %x
          OpSelectionMerge %merge None
        - OpSwitch %x %merge 1 %old
        + OpSwitch %selector %merge 1 %new 2 %old
        + %new = OpLabel
        + OpBranch %old
          %old = OpLabel
          OpBranch %merge
          %merge = OpLabel
    """).dead("old")
    assert m.refuses(SplitSwitchCase(m.at("OpSwitch"), 1, spare=1))
    m.check(SplitSwitchCase(m.at("OpSwitch"), 1, spare=2))
    assert m.ctx.facts.is_dead(m.block("new"))


def test_an_empty_case_gets_a_block_that_breaks():
    m = Listing("""
          OpSelectionMerge %merge None
        - OpSwitch %u1 %merge
        + OpSwitch %u1 %new
        + %new = OpLabel
        + OpBranch %merge
          %merge = OpLabel
        - %phi = OpPhi %int %i1 %entry
        + %phi = OpPhi %int %i1 %new
    """)
    m.check(SplitSwitchCase(m.at("OpSwitch"), None))


def with_derivative(selector):
    return Listing(f"""
        %variable = OpVariable %local_int Function %i1
        %varying = OpLoad %int %variable
        OpSelectionMerge %merge None
        OpSwitch {selector} %merge 0 %a 1 %a 2 %b
        %a = OpLabel
        OpBranch %b
        %b = OpLabel
        %slope = OpDPdx %float %f1
        OpBranch %merge
        %merge = OpLabel
    """)


@pytest.mark.parametrize(("start", "literal"), [("OpSwitch", 2), ("OpSwitch", 2**32), ("OpBranch", 0)])
def test_refuses_a_case_that_is_fallen_into_a_wide_literal_and_what_is_no_switch(start, literal):
    m = with_derivative("%i1")
    assert m.refuses(SplitSwitchCase(m.at(start), literal, spare=9))


@pytest.mark.parametrize(("selector", "refused"), [("%i1", False), ("%varying", True)])
def test_refuses_to_part_invocations_that_reach_a_derivative_together(selector, refused):
    m = with_derivative(selector)
    assert m.refuses(SplitSwitchCase(m.at("OpSwitch"), 0)) == refused
