import pytest

from fuzzcore.analysis.regions import MOST_INSTRUCTIONS, draw_region, find_region
from fuzzcore.rng import Rng
from tests.support.listing import Listing

NESTED = """
    %variable = OpVariable %local_int Function
    %a = OpIAdd %int %i1 %i1
    %b = OpIAdd %int %a %i1
    OpBranch %loop
    %loop = OpLabel
    %in_header = OpIAdd %int %i1 %i1
    OpLoopMerge %after %latch None
    OpBranch %body
    %body = OpLabel
    %c = OpLoad %int %variable
    OpSelectionMerge %join None
    OpBranchConditional %true %arm %join
    %arm = OpLabel
    %in_arm = OpIAdd %int %c %b
    {arm}
    %join = OpLabel
    %d = OpIAdd %int %c %c
    OpBranch %latch
    %latch = OpLabel
    %in_latch = OpIAdd %int %i1 %i1
    OpBranchConditional %false %loop %after
    %after = OpLabel
    %e = OpIAdd %int %b %i1
    %f = OpIAdd %int %e %i1
"""


def between(m, start, stop, may_end=False):
    return find_region(m.ctx, m.before(start), m.before(stop), may_end)


def test_holds_whole_constructs_and_knows_what_crosses_its_ends():
    m = Listing(NESTED.format(arm="OpBranch %join"))
    region = between(m, "%b", "%f")
    assert region.blocks == m.function("main").blocks
    assert (region.instructions[0].result, region.instructions[-1].result) == (m["b"], m["e"])
    assert [value.result for value in region.inputs(m.ctx)] == [m["a"], m["variable"]]
    assert [value.result for value in region.outputs(m.ctx)] == [m["e"]]
    assert region.can_pass_on_outputs(m.ctx)


@pytest.mark.parametrize(
    ("start", "stop"),
    [
        ("%b", "%a"),
        ("%a", "%a"),
        ("%a", "%c"),
        ("%a", "%in_header"),
        ("%in_header", "%e"),
        ("%c", "%in_arm"),
        ("%in_arm", "%d"),
        ("%d", "%in_latch"),
        ("%in_latch", "%e"),
        ("%variable", "%b"),
    ],
)
def test_no_region_cuts_a_construct(start, stop):
    assert between(Listing(NESTED.format(arm="OpBranch %join")), start, stop) is None


@pytest.mark.parametrize("target", ["%after", "%latch"])
def test_a_break_or_continue_needs_its_loop(target):
    m = Listing(NESTED.format(arm=f"OpBranch {target}"))
    assert between(m, "%c", "%d", may_end=True) is None
    assert between(m, "%b", "%e")


@pytest.mark.parametrize("terminator", ["OpReturn", "OpKill"])
def test_returns_and_kills_are_asked_for(terminator):
    m = Listing(NESTED.format(arm=terminator))
    assert between(m, "%c", "%d") is None
    assert between(m, "%c", "%d", may_end=True)


def test_a_pointer_cannot_be_passed_on():
    m = Listing("""
        %variable = OpVariable %local_int Function
        %pointer = OpCopyObject %local_int %variable
        OpStore %pointer %i1
    """)
    assert not between(m, "%pointer", "OpStore").can_pass_on_outputs(m.ctx)


def test_size_is_capped():
    m = Listing("\n".join(f"%v{n} = OpIAdd %int %i1 %i1" for n in range(MOST_INSTRUCTIONS + 1)))
    assert between(m, "%v0", "OpReturn") is None
    assert between(m, "%v1", "OpReturn")


def test_draws_regions_of_one_block_and_of_many():
    m = Listing(NESTED.format(arm="OpBranch %join"))
    drawn = [draw_region(m.ctx, Rng(seed), m.block("entry")) for seed in range(30)]
    assert {len(find_region(m.ctx, *ends).blocks) for ends in drawn if ends} == {1, 7}
    assert draw_region(m.ctx, Rng(0), m.block("loop")) is None


def test_isolating_leaves_whole_blocks():
    m = Listing(NESTED.format(arm="OpBranch %join"))
    region = between(m, "%b", "%f")
    before, blocks, after = m.ctx.edit.isolate(region)
    assert [instruction for block in blocks for instruction in block.instructions][:-1] == region.instructions
    assert m.ctx.successors(before) == [blocks[0]]
    assert m.ctx.predecessors(after) == [blocks[-1]]
