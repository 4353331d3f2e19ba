import pytest

from fuzzcore.transformations.composites.composite_construct import CompositeConstruct, construct_composites
from tests.support.listing import Listing

VALUES = """
    OpDecorate %block Block
    OpMemberDecorate %block 0 Offset 0
    %block = OpTypeStruct %int
    %mat2 = OpTypeMatrix %vec2 2
    %two_ints = OpTypeArray %int %i2
    %single = OpTypeArray %vec2 %i1
    %box = OpTypeStruct %bool %vec2
    %length = OpSpecConstant %int 2
    %adjustable = OpTypeArray %int %length
    %v = OpCompositeConstruct %vec2 %f0 %f1
"""


def construct(m, text, before="OpReturn"):
    type_, *parts = (m[name] for name in text.replace("%", "").split())
    return CompositeConstruct(type_, tuple(parts), m.before(before))


@pytest.mark.parametrize(
    "text", ["%ivec2 %i1 %i2", "%mat2 %v %v", "%two_ints %i0 %i1", "%single %v", "%box %true %v"]
)
def test_each_kind_of_composite(text):
    m = Listing(f"{VALUES}+ %new = OpCompositeConstruct {text}")
    step = construct(m, text)
    m.check(step)
    for n, part in enumerate(step.constituents):
        assert m.ctx.facts.synonyms.of(m["new"], (n,)) == [part]


def test_a_vector_from_a_vector_and_scalars():
    m = Listing(f"{VALUES}+ %new = OpCompositeConstruct %vec4 %f1 %v %f0")
    m.check(construct(m, "vec4 f1 v f0"))
    synonyms = m.ctx.facts.synonyms
    assert [synonyms.hold(m["new"], m["v"], (n,), (1,)) for n in range(4)] == [False, False, True, False]
    assert synonyms.of(m["new"], (3,)) == [m["f0"]]


@pytest.mark.parametrize(("second", "is_irrelevant"), [("i0", True), ("i1", False)])
def test_irrelevant_constituents_give_no_facts(second, is_irrelevant):
    m = Listing(f"+ %new = OpCompositeConstruct %ivec2 %i0 %{second}")
    m.ctx.facts.mark_irrelevant(m["i0"])
    m.check(construct(m, f"ivec2 i0 {second}"))
    assert m.ctx.facts.synonyms.of(m["new"], (0,)) == []
    assert m.ctx.facts.is_irrelevant(m["new"]) == is_irrelevant


@pytest.mark.parametrize(
    "text",
    [
        "i1 i1",
        "int i1",
        "int",
        "block i1",
        "adjustable i1 i1",
        "ivec2 i1",
        "ivec2 i1 i1 i1",
        "ivec2 i1 u1",
        "ivec2 i1 int",
        "vec2 v",
        "mat2 f0 f0 f0 f0",
        "box v true",
    ],
)
def test_refuses(text):
    m = Listing(VALUES)
    assert m.refuses(construct(m, text))


def test_refuses_a_constituent_that_is_not_available():
    m = Listing(VALUES)
    assert m.refuses(construct(m, "mat2 v v", before="%v"))


def test_the_pass_rebuilds_a_vector_and_uses_it():
    m = Listing(VALUES + "".join(f"%use{n} = OpFNegate %vec2 %v\n" for n in range(12)))
    kinds = " ".join(step.kind for step in m.run_pass(construct_composites))
    assert "composite_construct compute_data_synonym_fact_closure replace_id_with_synonym" in kinds
