import pytest

from fuzzcore.transformations.composites.composite_insert import CompositeInsert
from tests.support.listing import Listing

NESTED = """
    %box = OpTypeStruct %int %vec2
    %thousand = OpConstant %int 1000
    %long = OpTypeArray %int %thousand
    %huge = OpConstantNull %long
    %v = OpCompositeConstruct %vec2 %f0 %f0
    %whole = OpCompositeConstruct %box %i1 %v
    %late = OpIAdd %int %i1 %i1
"""


def test_all_but_the_exchanged_component_equal_the_old_ones():
    m = Listing(NESTED + "+ %new = OpCompositeInsert %box %f1 %whole 1 0")
    m.check(CompositeInsert(m["whole"], (1, 0), m["f1"], m.before("OpReturn")))
    synonyms = m.ctx.facts.synonyms
    paths = [(), (0,), (1,), (1, 0), (1, 1)]
    assert [path for path in paths if synonyms.hold(m["new"], m["whole"], path, path)] == [(0,), (1, 1)]
    assert synonyms.of(m["new"], (1, 0)) == [m["f1"]]


def test_a_value_in_an_irrelevant_composite_is_still_known():
    m = Listing(NESTED + "+ %new = OpCompositeInsert %vec2 %f1 %v 1")
    m.ctx.facts.mark_irrelevant(m["v"])
    m.check(CompositeInsert(m["v"], (1,), m["f1"], m.before("OpReturn")))
    assert m.ctx.facts.synonyms.of(m["new"], (1,)) == [m["f1"]]
    assert not m.ctx.facts.synonyms.hold(m["new"], m["v"], (0,), (0,))


@pytest.mark.parametrize(
    ("composite", "path", "value", "before"),
    [
        ("whole", (), "whole", "OpReturn"),
        ("whole", (2,), "i1", "OpReturn"),
        ("whole", (0,), "u1", "OpReturn"),
        ("whole", (0,), "i1", "%whole"),
        ("whole", (0,), "late", "%late"),
        ("huge", (0,), "i1", "OpReturn"),
        ("i1", (0,), "i1", "OpReturn"),
    ],
)
def test_refuses(composite, path, value, before):
    m = Listing(NESTED)
    assert m.refuses(CompositeInsert(m[composite], path, m[value], m.before(before)))
