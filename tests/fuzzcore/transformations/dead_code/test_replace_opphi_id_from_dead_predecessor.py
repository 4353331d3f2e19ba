from fuzzcore.transformations.dead_code.replace_opphi_id_from_dead_predecessor import (
    ReplaceOpphiIdFromDeadPredecessor,
    replace_opphi_ids_from_dead_predecessors,
)
from tests.support.listing import Listing

PHI = """
      OpSelectionMerge %join None
      OpBranchConditional %false %dead %join
      %dead = OpLabel
      %junk = OpIAdd %int %i1 %i1
      OpBranch %join
      %join = OpLabel
    - %a = OpPhi %int %i1 %entry %i2 %dead
    + %a = OpPhi %int %i1 %entry %junk %dead
      %late = OpIAdd %int %a %a
"""


def test_replaces_the_value_from_the_dead_block():
    m = Listing(PHI).dead("dead")
    m.check(ReplaceOpphiIdFromDeadPredecessor(m["a"], m.at("OpBranch"), m["junk"]))


def test_refuses_a_live_edge_and_what_is_no_edge_to_a_phi():
    m = Listing(PHI).dead("dead")
    for phi, branch in [
        ("a", "OpBranchConditional"),
        ("a", "%junk"),
        ("a", "OpReturn"),
        ("late", "OpBranch"),
    ]:
        assert m.refuses(ReplaceOpphiIdFromDeadPredecessor(m[phi], m.at(branch), m["i0"]))


def test_refuses_the_same_value_another_type_and_an_unavailable_value():
    m = Listing(PHI).dead("dead")
    for value in (m["i2"], m["u0"], m["late"], 999):
        assert m.refuses(ReplaceOpphiIdFromDeadPredecessor(m["a"], m.at("OpBranch"), value))


def test_the_pass_finds_the_edge():
    assert Listing(PHI).dead("dead").run_pass(replace_opphi_ids_from_dead_predecessors)
