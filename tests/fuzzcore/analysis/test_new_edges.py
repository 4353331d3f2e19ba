import itertools

import pytest

from fuzzcore.analysis.dominators import Dominators
from fuzzcore.analysis.new_edges import uses_stay_dominated
from tests.support.listing import Listing

LOOP = """
    OpBranch %loop
    %loop = OpLabel
    %i = OpPhi %int %i0 %entry %next %latch
    OpLoopMerge %after %latch None
    OpBranch %first
    %first = OpLabel
    OpBranch %second
    %second = OpLabel
    %a = OpIAdd %int %i %i1
    OpBranchConditional %true %third %after
    %third = OpLabel
    %next = OpIAdd %int %a %i1
    OpBranch %latch
    %latch = OpLabel
    OpBranch %loop
    %after = OpLabel
    %passed = OpPhi %int %a %second
    OpBranch %last
    %last = OpLabel
    {use}
    OpReturn
    %orphan = OpLabel
    OpReturn
"""


@pytest.mark.parametrize(
    ("source", "target", "use", "expected"),
    [
        ("third", "after", "%b = OpCopyObject %int %a", True),
        ("first", "after", "%b = OpCopyObject %int %a", False),
        ("first", "after", "%b = OpCopyObject %int %passed", True),
        ("second", "latch", "", False),
        ("first", "orphan", "", False),
        ("orphan", "latch", "", True),
    ],
)
def test_one_edge(source, target, use, expected):
    m = Listing(LOOP.format(use=use))
    assert uses_stay_dominated(m.ctx, [(m.block(source), m.block(target))]) == expected


def test_agrees_with_a_rebuilt_tree_for_every_pair_of_edges():
    m = Listing(LOOP.format(use="%b = OpCopyObject %int %a"))
    ctx, blocks = m.ctx, m.function("main").blocks[:-1]
    needs = [
        (value.owner, ctx.point_of_use(user, slot).owner)
        for value in ctx.instructions()
        for user, slot in ctx.uses(value.result)
    ]
    answers = set()
    for edges in itertools.combinations(itertools.product(blocks, blocks[1:]), 2):
        tree = Dominators(blocks[0], lambda b, new=edges: ctx.successors(b) + [t for s, t in new if s is b])
        expected = all(tree.dominates(*need) for need in needs)
        assert uses_stay_dominated(ctx, edges) == expected, edges
        answers.add(expected)
    assert answers == {True, False}
