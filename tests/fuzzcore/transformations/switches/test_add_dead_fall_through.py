import pytest

from fuzzcore.transformations.switches.add_dead_fall_through import AddDeadFallThrough
from tests.support.listing import Listing


def test_falls_by_way_of_the_default_and_is_listed_before_what_that_falls_into():
    m = Listing("""
        + %unused = OpConstant %int 0
          OpSelectionMerge %merge None
        - OpSwitch %u0 %default 0 %live 1 %merge 2 %dead
        + OpSwitch %u0 %default 1 %merge 2 %dead 0 %live
          %dead = OpLabel
        - OpBranch %merge
        + OpBranch %default
          %default = OpLabel
        - %p = OpPhi %int %i1 %entry
        + %p = OpPhi %int %i1 %entry %unused %dead
          OpBranch %live
          %live = OpLabel
          OpBranch %merge
          %merge = OpLabel
        - %q = OpPhi %int %i0 %entry %i1 %dead %i2 %live
        + %q = OpPhi %int %i0 %entry %i2 %live
    """).dead("dead")
    m.check(AddDeadFallThrough(m.at("OpBranch"), m["default"]))


@pytest.mark.parametrize(
    ("source", "case"),
    [
        pytest.param("live", "a", id="live"),
        pytest.param("b", "b", id="itself"),
        pytest.param("b", "a", id="a cycle"),
        pytest.param("free", "b", id="already fallen into"),
        pytest.param("free", "merge", id="the merge block"),
        pytest.param("free", "inner", id="no case"),
        pytest.param("a", "live", id="no break"),
        pytest.param("inner", "live", id="in a nested construct"),
    ],
)
def test_refuses(source, case):
    m = Listing("""
        OpSelectionMerge %merge None
        OpSwitch %u0 %live 1 %a 2 %b 3 %free 4 %c 5 %d
        %live = OpLabel
        OpBranch %merge
        %a = OpLabel
        OpBranch %b
        %b = OpLabel
        OpBranch %merge
        %free = OpLabel
        OpBranch %merge
        %c = OpLabel
        OpSelectionMerge %rest None
        OpBranchConditional %true %inner %rest
        %inner = OpLabel
        OpBranch %merge
        %rest = OpLabel
        OpBranchConditional %true %d %merge
        %d = OpLabel
        OpBranch %merge
        %merge = OpLabel
    """).dead("a", "b", "free", "inner")
    assert not m.refuses(AddDeadFallThrough(m.block("free").terminator.place, m["live"]))
    assert m.refuses(AddDeadFallThrough(m.block(source).terminator.place, m[case]))


def test_refuses_to_take_the_only_break():
    m = Listing("""
        OpSelectionMerge %merge None
        OpSwitch %u0 %live 1 %dead
        %dead = OpLabel
        OpBranch %merge
        %live = OpLabel
        OpReturn
        %merge = OpLabel
    """).dead("dead")
    assert m.refuses(AddDeadFallThrough(m.at("OpBranch"), m["live"]))


def test_refuses_a_second_fall_from_one_case():
    m = Listing("""
        OpSelectionMerge %merge None
        OpSwitch %u0 %live 1 %case 2 %next
        %case = OpLabel
        OpBranchConditional %true %next %dead
        %dead = OpLabel
        OpBranch %merge
        %next = OpLabel
        OpBranch %merge
        %live = OpLabel
        OpBranch %merge
        %merge = OpLabel
    """).dead("dead")
    assert m.refuses(AddDeadFallThrough(m.at("OpBranch"), m["live"]))
