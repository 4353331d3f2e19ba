import pytest

from fuzzcore.analysis.work import CAP
from fuzzcore.transformations.loops.rotate_loop import RotateLoop, rotate_loops
from tests.support.listing import Listing


def loop(test="", body="", latch="OpBranch %loop"):
    return Listing(f"""
        %v = OpVariable %local_int Function
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %end %latch None
        OpBranch %test
        %test = OpLabel
        {test}
        OpBranchConditional %false %body %end
        %body = OpLabel
        {body}
        OpBranch %latch
        %latch = OpLabel
        {latch}
        %end = OpLabel
    """)


def selection(way_out):
    return f"""
        OpSelectionMerge %rest None
        OpBranchConditional %true %arm %rest
        %arm = OpLabel
        {way_out}
        %rest = OpLabel
    """


def test_the_body_takes_the_values_of_the_test_through_phis():
    m = Listing("""
        + OpBranch %preheader
        + %preheader = OpLabel
        + OpBranch %guard
        + %guard = OpLabel
        + %n1 = OpPhi %int %i0 %preheader
        + %more1 = OpSLessThan %bool %n1 %i2
        + OpSelectionMerge %end None
        + OpBranchConditional %more1 %header %end
        + %header = OpLabel
        + %now = OpPhi %int %n1 %guard %n2 %test
        + OpLoopMerge %after %latch None
        + OpBranch %body
        - OpBranch %loop
        - %loop = OpLabel
        - %n = OpPhi %int %i0 %entry %next %latch
        - %more = OpSLessThan %bool %n %i2
        - OpLoopMerge %end %latch None
        - OpBranchConditional %more %body %end
          %body = OpLabel
        - %same = OpPhi %int %n %loop
        - OpBranchConditional %false %end %latch
        + %same = OpPhi %int %now %header
        + OpBranchConditional %false %after %latch
          %latch = OpLabel
          %next = OpIAdd %int %same %i1
        - OpBranch %loop
        + OpBranch %test
        + %test = OpLabel
        + %n2 = OpPhi %int %next %latch
        + %more2 = OpSLessThan %bool %n2 %i2
        + OpBranchConditional %more2 %header %after
        + %after = OpLabel
        + %left = OpPhi %int %now %body %n2 %test
        + OpBranch %end
          %end = OpLabel
        + %out = OpPhi %int %left %after %n1 %guard
        - %use = OpIMul %int %n %i2
        + %use = OpIMul %int %out %i2
    """)
    m.ctx.facts.add_synonym(m["n"], m["same"])
    m.check(RotateLoop(m.at("OpLoopMerge")))
    assert m.ctx.facts.synonyms.of(m["same"]) == []


def test_a_test_may_hold_constructs_and_the_body_may_return():
    for m in (loop(test=selection("OpBranch %rest")), loop(body=selection("OpReturn"))):
        assert m.run_pass(rotate_loops) == [RotateLoop(m.at("OpLoopMerge"))]


@pytest.mark.parametrize(
    "parts",
    [
        {"latch": "OpBranchConditional %false %loop %end"},
        {"test": selection("OpReturn")},
        {"test": selection("OpBranch %latch")},
        {"test": selection("OpBranch %end")},
        {"test": "%slope = OpDPdx %float %f1"},
        {"test": "%p = OpCopyObject %local_int %v", "body": "OpStore %p %i1"},
    ],
    ids=["tested at the bottom", "return", "continue", "nested break", "derivative", "pointer"],
)
def test_refuses(parts):
    m = loop(**parts)
    assert m.refuses(RotateLoop(m.at("OpLoopMerge")))


def test_refuses_what_is_no_loop():
    assert loop().refuses(RotateLoop(999))


def test_refuses_once_the_work_is_spent():
    m = loop()
    m.ctx.work.spend(CAP)
    assert m.refuses(RotateLoop(m.at("OpLoopMerge")))
