import pytest

from fuzzcore.analysis.work import CAP
from fuzzcore.transformations.synonyms.add_loop_to_create_int_constant_synonym import (
    AddLoopToCreateIntConstantSynonym,
)
from tests.support.listing import Listing


def test_a_loop_of_one_block():
    m = Listing("""
        + %start = OpConstant %int 7
        + %u3 = OpConstant %uint 3
        + OpBranch %header
        + %header = OpLabel
        + %value = OpPhi %int %start %entry %next %header
        + %count = OpPhi %uint %u0 %entry %counted %header
        + %next = OpISub %int %value %i2
        + %counted = OpIAdd %uint %count %u1
        + %goes_on = OpULessThan %bool %counted %u3
        + OpLoopMerge %merge %header None
        + OpBranchConditional %goes_on %header %merge
        + %merge = OpLabel
        + %same = OpPhi %int %next %header
    """)
    m.check(AddLoopToCreateIntConstantSynonym(m["i1"], 3, 2, m.before("OpReturn")))
    assert m.ctx.facts.synonyms.of(m["i1"]) == [m["same"]]
    assert m.ctx.work.spent.iterations == 3


def test_a_vector_wraps_in_a_loop_with_a_body():
    m = Listing("""
          %largest = OpConstant %int 2147483647
          %constant = OpConstantComposite %ivec2 %i1 %largest
        + %smallest = OpConstant %int -2147483648
        + %start = OpConstantComposite %ivec2 %i2 %smallest
        + %stride = OpConstantComposite %ivec2 %i1 %i1
        + OpBranch %header
        + %header = OpLabel
        + %value = OpPhi %ivec2 %start %entry %next %body
        + %count = OpPhi %uint %u0 %entry %counted %body
        + OpLoopMerge %merge %body None
        + OpBranch %body
        + %body = OpLabel
        + %next = OpISub %ivec2 %value %stride
        + %counted = OpIAdd %uint %count %u1
        + %goes_on = OpULessThan %bool %counted %u1
        + OpBranchConditional %goes_on %header %merge
        + %merge = OpLabel
        + %same = OpPhi %ivec2 %next %body
    """)
    m.check(AddLoopToCreateIntConstantSynonym(m["constant"], 1, 1, m.before("OpReturn"), with_body=True))


@pytest.mark.parametrize(
    ("constant", "trips", "before"),
    [
        ("f1", 1, "OpReturn"),
        ("special", 1, "OpReturn"),
        ("partly", 1, "OpReturn"),
        ("i2", 1, "OpReturn"),
        ("i1", 0, "OpReturn"),
        ("i1", 33, "OpReturn"),
        ("i1", 1, "OpLoopMerge"),
        ("i1", 1, "OpBranch %header"),
    ],
)
def test_refuses(constant, trips, before):
    m = Listing("""
        %special = OpSpecConstant %int 1
        %unknown = OpUndef %int
        %partly = OpConstantComposite %ivec2 %i1 %unknown
        OpBranch %header
        %header = OpLabel
        OpLoopMerge %merge %header None
        OpBranchConditional %false %header %merge
        %merge = OpLabel
    """).dead("entry")
    m.ctx.facts.mark_irrelevant(m["i2"])
    assert m.refuses(AddLoopToCreateIntConstantSynonym(m[constant], trips, 1, m.before(before)))


def test_refuses_once_the_added_work_is_at_its_cap():
    m = Listing("")
    m.ctx.work.spend(CAP)
    assert m.refuses(AddLoopToCreateIntConstantSynonym(m["i1"], 1, 1, m.before("OpReturn")))
