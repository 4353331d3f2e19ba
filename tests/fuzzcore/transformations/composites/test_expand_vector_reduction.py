import pytest

from fuzzcore.transformations.composites.expand_vector_reduction import (
    ExpandVectorReduction,
    expand_vector_reductions,
)
from tests.support.listing import Listing

FLAGS = """
    %bvec3 = OpTypeVector %bool 3
    %flags = OpConstantComposite %bvec3 %true %false %true
"""


@pytest.mark.parametrize(("reduction", "join"), [("OpAny", "OpLogicalOr"), ("OpAll", "OpLogicalAnd")])
def test_expands(reduction, join):
    m = Listing(f"""{FLAGS}
        + %x = OpCompositeExtract %bool %flags 0
        + %y = OpCompositeExtract %bool %flags 1
        + %z = OpCompositeExtract %bool %flags 2
        + %xy = {join} %bool %x %y
        + %same = {join} %bool %xy %z
          %reduced = {reduction} %bool %flags
    """)
    m.check(ExpandVectorReduction(m["reduced"]))
    assert m.ctx.facts.synonyms.of(m["reduced"]) == [m["same"]]


@pytest.mark.parametrize("reduction", ["flags", "irrelevant", "of_irrelevant"])
def test_refuses(reduction):
    m = Listing(f"""{FLAGS}
        %opposite = OpLogicalNot %bvec3 %flags
        %irrelevant = OpAny %bool %flags
        %of_irrelevant = OpAny %bool %opposite
    """)
    m.ctx.facts.mark_irrelevant(m["opposite"])
    m.ctx.facts.mark_irrelevant(m["irrelevant"])
    assert m.refuses(ExpandVectorReduction(m[reduction]))


def test_refuses_another_operation():
    m = Listing("%opposite = OpLogicalNot %bool %true")
    assert m.refuses(ExpandVectorReduction(m["opposite"]))


def test_the_pass_brings_its_own_reduction():
    m = Listing("""
        OpSelectionMerge %join None
        OpBranchConditional %true %join %join
        %join = OpLabel
    """)
    (step,) = [
        step for step in m.run_pass(expand_vector_reductions) if isinstance(step, ExpandVectorReduction)
    ]
    assert m.ctx.facts.synonyms.hold(m["true"], step.reduction)
