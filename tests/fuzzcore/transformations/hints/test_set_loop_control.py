import pytest

from fuzzcore.spirv.enums import LoopControl
from fuzzcore.transformations.hints.set_loop_control import SetLoopControl
from tests.support.listing import Listing


def listing(old, new="None", environment="vulkan1.2"):
    return Listing(
        f"""
          OpBranch %loop
          %loop = OpLabel
        - OpLoopMerge %after %loop {old}
        + OpLoopMerge %after %loop {new}
          OpBranchConditional %false %loop %after
          %after = OpLabel
        """,
        environment,
    )


@pytest.mark.parametrize(
    ("old", "fields", "new"),
    [
        ("None", ("unroll", 0, 4), "Unroll|PartialCount 4"),
        ("Unroll|PeelCount 2", ("dont_unroll",), "DontUnroll"),
        ("MaxIterations|PartialCount 9 2", ("none", 3, 5), "MaxIterations|PeelCount|PartialCount 9 3 5"),
        ("DependencyInfinite|MinIterations 1", ("none", 3, 0, True), "PeelCount 3"),
    ],
)
def test_sets_the_control(old, fields, new):
    m = listing(old, new)
    m.check(SetLoopControl(m.at("OpLoopMerge"), *fields))
    assert m.refuses(SetLoopControl(m.at("OpLoopMerge"), *fields))


@pytest.mark.parametrize(
    ("environment", "fields"),
    [("vulkan1.1", ("unroll", 1)), ("vulkan1.2", ("dont_unroll", 0, 1)), ("vulkan1.2", ("unroll", 1 << 32))],
)
def test_refuses_counts_where_they_are_not_allowed(environment, fields):
    m = listing("None", environment=environment)
    assert m.refuses(SetLoopControl(m.at("OpLoopMerge"), *fields))


def test_refuses_a_control_that_it_does_not_know():
    m = listing("None")
    m.ctx.edit.set_operand(m.instruction("OpLoopMerge"), 2, LoopControl.NoFusionALTERA)
    assert m.refuses(SetLoopControl(m.at("OpLoopMerge"), "unroll"))


def test_refuses_what_is_no_loop_merge():
    m = listing("None")
    for place in (m.at("OpBranch"), m["loop"], "9.9"):
        assert m.refuses(SetLoopControl(place, "unroll"))
