import pytest

from fuzzcore.transformations.synonyms.wrap_vector_synonym import WrapVectorSynonym
from tests.support.listing import Listing


def test_the_other_components_are_irrelevant_and_precision_is_kept():
    m = Listing("""
          OpDecorate %product NoContraction
        + OpDecorate %wide NoContraction
        + %any = OpConstant %float 0
        + %a = OpCompositeConstruct %vec2 %any %f1
        + %b = OpCompositeConstruct %vec2 %any %f0
        + %wide = OpFMul %vec2 %a %b
        + %same = OpCompositeExtract %float %wide 1
          %product = OpFMul %float %f1 %f0
    """)
    m.check(WrapVectorSynonym(m["product"], 2, 1))
    assert m.ctx.facts.synonyms.of(m["product"]) == [m["same"]]
    assert m.ctx.facts.is_irrelevant(m["any"])


def test_a_division_gets_its_operands_in_every_component():
    m = Listing("""
        + %uvec2 = OpTypeVector %uint 2
        + %a = OpCompositeConstruct %ivec2 %i2 %i2
        + %b = OpCompositeConstruct %uvec2 %u1 %u1
        + %wide = OpSDiv %ivec2 %a %b
        + %same = OpCompositeExtract %int %wide 0
          %quotient = OpSDiv %int %i2 %u1
    """)
    m.check(WrapVectorSynonym(m["quotient"], 2, 0))


@pytest.mark.parametrize(
    ("operation", "count", "component"),
    [
        ("sum", 1, 0),
        ("sum", 5, 0),
        ("sum", 3, 3),
        ("i1", 2, 0),
        ("pair", 2, 0),
        ("wide", 2, 0),
        ("less", 2, 0),
        ("promised", 2, 0),
        ("of_irrelevant", 2, 0),
    ],
)
def test_refuses(operation, count, component):
    m = Listing(
        """
        OpDecorate %promised NoSignedWrap
        %sum = OpIAdd %int %i1 %i1
        %pair = OpCompositeConstruct %ivec2 %i1 %i1
        %wide = OpIAdd %ivec2 %pair %pair
        %less = OpFOrdLessThan %bool %f0 %f1
        %promised = OpIAdd %int %i1 %i1
        %of_irrelevant = OpIAdd %int %i1 %i0
        """,
        "vulkan1.2",
    )
    m.ctx.facts.mark_irrelevant(m["i0"])
    assert m.refuses(WrapVectorSynonym(m[operation], count, component))
