import pytest

from fuzzcore.analysis.undefined_results import UNDEFINED_COMPONENT
from fuzzcore.transformations.composites.vector_shuffle import VectorShuffle
from tests.support.listing import Listing

VECTORS = """
    %short = OpCompositeConstruct %vec2 %f0 %f1
    %long = OpCompositeConstruct %vec4 %short %short
    %integers = OpCompositeConstruct %ivec2 %i0 %i1
"""


def test_each_defined_component_has_a_fact():
    m = Listing(f"""{VECTORS}
        + %vec3 = OpTypeVector %float 3
        + %new = OpVectorShuffle %vec3 %short %long 5 {UNDEFINED_COMPONENT} 1
    """)
    m.check(VectorShuffle(m["short"], m["long"], (5, UNDEFINED_COMPONENT, 1), m.before("OpReturn")))
    sources = [("short", n) for n in range(2)] + [("long", n) for n in range(4)]
    hold = m.ctx.facts.synonyms.hold
    equal = [[(v, n) for v, n in sources if hold(m["new"], m[v], (at,), (n,))] for at in range(3)]
    assert equal == [[("long", 3)], [], [("short", 1)]]


@pytest.mark.parametrize(
    ("first", "second", "components", "before"),
    [
        ("short", "long", (0, 6), "OpReturn"),
        ("short", "long", (0,), "OpReturn"),
        ("short", "long", (0, 0, 0, 0, 0), "OpReturn"),
        ("short", "long", (0, 1), "%long"),
        ("long", "short", (0, 1), "%long"),
        ("short", "integers", (0, 1), "OpReturn"),
        ("short", "f1", (0, 1), "OpReturn"),
        ("f1", "short", (0, 1), "OpReturn"),
    ],
)
def test_refuses(first, second, components, before):
    m = Listing(VECTORS)
    assert m.refuses(VectorShuffle(m[first], m[second], components, m.before(before)))
