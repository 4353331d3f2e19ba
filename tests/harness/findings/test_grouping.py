from harness.findings.groups import Member, grouped
from harness.triage.case import Trait


def test_a_chain_of_shared_traits_makes_a_group_that_says_why():
    minimum, there = (Trait(target, "operation", "SMin", "constants") for target in ("opt", "driver"))
    said, placed = Trait("opt", "message", "no"), Trait("opt", "place", "fold")
    traits = {1: [minimum], 2: [there], 3: [said], 4: [minimum, there], 5: [placed], 6: [placed, said], 7: []}
    found = grouped(dict.fromkeys(traits, "opt") | {2: "driver"}, traits)
    assert {id_: member.group for id_, member in found.items()} == {1: 1, 2: 1, 4: 1, 3: 3, 5: 3, 6: 3, 7: 7}
    assert [found[id_].reason for id_ in (4, 2, 5)] == [
        "the same innermost operation: SMin on constants",
        "a reproducer also fails on driver, with the same innermost operation: SMin on constants",
        "the same place: fold",
    ]
    assert found[7] == Member(7, "")


def test_one_operation_on_two_targets_is_no_group_until_a_reproducer_fails_on_both():
    traits = {n: [Trait(target, "operation", "SDiv", "variables")] for n, target in enumerate("ab", 1)}
    assert [member.group for member in grouped({1: "a", 2: "b"}, traits).values()] == [1, 2]
