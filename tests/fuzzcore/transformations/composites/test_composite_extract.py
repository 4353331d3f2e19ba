import pytest

from fuzzcore.transformations.composites.composite_extract import CompositeExtract
from tests.support.listing import Listing

NESTED = """
    %box = OpTypeStruct %int %vec2
    %length = OpSpecConstant %int 2
    %adjustable = OpTypeArray %int %length
    %of_unknown_length = OpUndef %adjustable
    %v = OpCompositeConstruct %vec2 %f0 %f1
    %whole = OpCompositeConstruct %box %i1 %v
"""


def test_the_result_equals_what_the_component_is_known_to_equal():
    m = Listing(NESTED + "+ %part = OpCompositeExtract %float %whole 1 0")
    m.ctx.facts.add_synonym(m["whole"], m["v"], (1,))
    m.ctx.facts.add_synonym(m["v"], m["f0"], (0,))
    m.check(CompositeExtract(m["whole"], (1, 0), m.before("OpReturn")))
    assert m.ctx.facts.synonyms.of(m["part"]) == [m["f0"]]


def test_a_part_of_an_irrelevant_value_is_irrelevant():
    m = Listing(NESTED + "+ %part = OpCompositeExtract %vec2 %whole 1")
    m.ctx.facts.mark_irrelevant(m["whole"])
    m.check(CompositeExtract(m["whole"], (1,), m.before("OpReturn")))
    assert m.ctx.facts.is_irrelevant(m["part"])


@pytest.mark.parametrize(
    ("composite", "path", "before"),
    [
        ("whole", (), "OpReturn"),
        ("whole", (2,), "OpReturn"),
        ("whole", (0, 0), "OpReturn"),
        ("whole", (0,), "%whole"),
        ("i1", (0,), "OpReturn"),
        ("box", (0,), "OpReturn"),
        ("of_unknown_length", (0,), "OpReturn"),
    ],
)
def test_refuses(composite, path, before):
    m = Listing(NESTED)
    assert m.refuses(CompositeExtract(m[composite], path, m.before(before)))
