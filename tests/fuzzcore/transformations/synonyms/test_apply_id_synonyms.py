from fuzzcore.transformations.composites.composite_extract import CompositeExtract
from fuzzcore.transformations.synonyms.apply_id_synonyms import apply_id_synonyms
from fuzzcore.transformations.synonyms.replace_id_with_synonym import ReplaceIdWithSynonym
from tests.support.listing import Listing

USES = """
    %a = OpIAdd %int %i1 %i1
    %copy = OpCopyObject %int %a
    %vector = OpCompositeConstruct %ivec2 %i0 %a
    %use = OpSNegate %int %a
"""


def test_uses_a_whole_synonym():
    m = Listing(USES)
    m.ctx.facts.add_synonym(m["a"], m["copy"])
    assert ReplaceIdWithSynonym(m["use"], 0, m["copy"]) in m.run_pass(apply_id_synonyms)


def test_extracts_a_component_to_use_it():
    runs = []
    for seed in range(6):
        m = Listing(USES)
        m.ctx.facts.add_synonym(m["vector"], m["a"], (1,))
        runs.append(m.run_pass(apply_id_synonyms, seed))
    extracted = m.ctx.original_bound
    assert [
        CompositeExtract(m["vector"], (1,), m.before("%use")),
        ReplaceIdWithSynonym(m["use"], 0, extracted),
    ] in runs
