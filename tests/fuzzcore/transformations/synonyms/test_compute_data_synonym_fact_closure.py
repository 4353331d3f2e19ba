from fuzzcore.transformations.synonyms.compute_data_synonym_fact_closure import ComputeDataSynonymFactClosure
from tests.support.listing import Listing


def vectors(*equal):
    m = Listing("""
        %a = OpCompositeConstruct %ivec2 %i1 %i2
        %b = OpCompositeConstruct %ivec2 %i1 %i2
    """)
    for n in equal:
        m.ctx.facts.add_synonym(m["a"], m["b"], (n,), (n,))
    return m


def test_composites_with_equal_components_become_synonyms():
    m = vectors(0, 1)
    assert not m.ctx.facts.synonyms.hold(m["a"], m["b"])
    m.check(ComputeDataSynonymFactClosure())
    assert m.ctx.facts.synonyms.hold(m["a"], m["b"])
    assert m.refuses(ComputeDataSynonymFactClosure())


def test_refuses_with_nothing_to_derive():
    assert vectors(0).refuses(ComputeDataSynonymFactClosure())
