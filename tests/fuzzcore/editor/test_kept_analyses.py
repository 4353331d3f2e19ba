"""The dominators and constructs that the editor updates in place are those of a fresh reading."""

from pathlib import Path

import pytest

from fuzzcore import catalogue
from fuzzcore.analysis.constructs import Constructs
from fuzzcore.analysis.dominators import Dominators
from fuzzcore.context import Context
from fuzzcore.passes import PassRun
from fuzzcore.rng import Rng
from tests.support.tools import assemble

EDGE = Path(__file__).parents[2] / "edge"


def nesting(constructs):
    return {
        block: [(c.kind, c.header, c.merge) for c in constructs.around(block)]
        for block in constructs.innermost
    }


@pytest.mark.parametrize("name", ["nested_returns", "merge_is_loop_header", "unreachable_merge"])
@pytest.mark.parametrize("seed", range(3))
def test_after_every_few_steps(name, seed):
    ctx = Context(assemble((EDGE / f"{name}.spvasm").read_text(), "vulkan1.1"))
    run = PassRun(ctx, Rng(seed))
    passes = [
        found
        for found in catalogue.passes().values()
        if catalogue.describe(found.propose)["family"] in ("control_flow", "dead_code")
    ]
    compared = 0
    while len(run.steps) < 100:
        run.quota = len(run.steps) + 2
        run.rng.choice(passes).propose(run)
        for function, tree in ctx.known_dominators.items():
            anew = Dominators(function.entry, ctx.successors)
            assert tree.parent == anew.parent
            for block in anew.parent:
                above = {other for other in function.blocks if tree.dominates(other, block)}
                assert above == {block, *anew.above(block)}
            compared += 1
        for function, constructs in ctx.known_constructs.items():
            assert nesting(constructs) == nesting(Constructs(ctx, function))
    assert compared
