import pytest

from fuzzcore.transformations.declarations.add_constant_composite import AddConstantComposite
from tests.support.awkward_types import AWKWARD, ENVIRONMENT
from tests.support.listing import Listing


def test_declares_nested_constants():
    m = Listing("""
          %box = OpTypeStruct %bool %ivec2
          %null = OpConstantNull %ivec2
        + %new = OpConstantComposite %box %true %null
    """)
    m.check(AddConstantComposite(m["box"], (m["true"], m["null"]), irrelevant=True))
    assert m.ctx.facts.is_irrelevant(m["new"])


@pytest.mark.parametrize(
    "text",
    [
        "ivec2 i1",
        "ivec2 i1 u1",
        "ivec2 i1 special",
        "ivec2 i1 sum",
        "ivec2 i1 int",
        "block i1",
        "adjustable",
        "int",
        "i1",
    ],
)
def test_refuses(text):
    m = Listing(AWKWARD + "%sum = OpIAdd %int %i1 %i1", ENVIRONMENT)
    type_, *components = (m[name] for name in text.split())
    assert m.refuses(AddConstantComposite(type_, tuple(components)))
