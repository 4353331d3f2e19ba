from fuzzcore.expressions.tree import Application, Leaf
from fuzzcore.expressions.types import UINT, integer
from harness.bundles.bundle import read_bundle
from harness.culprits.mistakes import Fault
from harness.culprits.naming import culprit_of
from harness.findings.groups import Member, grouped
from harness.model.signature import Signature
from harness.oracle.judge import Failure
from harness.triage.case import Case, Repeats, Setup, Trait
from harness.triage.identity import traits_of
from tests.support.corpora import CHECKOUT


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


def traits(failure, **fields):
    old = read_bundle(CHECKOUT / "tests/released/0.1.0/bundles/1-planted-confirmed-crash.zip")
    about = ("opt", Setup("vulkan", "1", "a"), "a.frag", old.shader, old.oracle, 1.0, old.log_bytes, ())
    return set(traits_of(Case(*about, failure, is_attributed=True, **fields)))


def test_a_validators_complaints_of_one_kind_are_related():
    signed, unsigned, other = (
        traits(Failure("invalid_output", Signature(message=message), phase="compile"))
        for message in (
            "NoSignedWrap decoration may not be applied to Select",
            "NoUnsignedWrap decoration may not be applied to Select",
            "Expected both objects to be of Result Type: Select",
        )
    )
    assert signed & unsigned
    assert not signed & other


def test_crashes_that_come_and_go_are_related_to_each_other_alone():
    rare, frequent, steady = (
        traits(Failure("crash", Signature("SIGSEGV"), phase="run"), repeats=Repeats(runs=3, failed=failed))
        for failed in (0, 2, 3)
    )
    assert rare & frequent
    assert not rare & steady


def test_operations_on_narrow_constants_of_the_other_sign_are_related():
    def family(name, type_, *operands):
        expression = Application(name, type_, tuple(Leaf(t, 7, "constant") for t in operands))
        culprit = culprit_of(Fault(expression, [0]))
        return culprit.operation, culprit.operands

    short = integer(16, False)
    assert family("SConvert", UINT, short) == family("SDiv", short, short, short)
    assert family("SDiv", short, short, short) != family("SDiv", UINT, UINT, UINT)
    assert family("SDiv", short, short, short) != family("UDiv", short, short, short)
