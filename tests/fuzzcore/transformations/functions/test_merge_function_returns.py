from pathlib import Path

import pytest

from fuzzcore import Settings, fuzz
from fuzzcore.analysis.exits import exits
from fuzzcore.analysis.work import CAP, Cost
from fuzzcore.context import Context
from fuzzcore.transformations.functions.merge_function_returns import (
    MergeFunctionReturns,
    merge_function_returns,
)
from tests.support.listing import Listing
from tests.support.tools import complaint


def test_returns_break_out_of_a_loop_that_runs_once():
    m = Listing("""
        + OpBranch %header
        + %header = OpLabel
        + OpLoopMerge %end %latch None
          OpBranch %test
          %test = OpLabel
        - %phi = OpPhi %int %i0 %entry
        + %phi = OpPhi %int %i0 %header
          OpSelectionMerge %merge None
          OpBranchConditional %true %early %merge
          %early = OpLabel
        - OpReturn
        + OpBranch %end
          %merge = OpLabel
        + OpBranch %end
        + %latch = OpLabel
        + OpBranch %header
        + %end = OpLabel
          OpReturn
    """)
    m.check(MergeFunctionReturns(m["main"]))


def test_a_value_is_relayed_through_each_loop_around_its_return():
    m = Listing("""
          %gives_int = OpTypeFunction %int
        + %any = OpConstant %int 0
          %f = OpFunction %int None %gives_int
          %start = OpLabel
        + OpBranch %header
        + %header = OpLabel
        + OpLoopMerge %end %latch None
          OpBranch %outer
          %outer = OpLabel
          OpLoopMerge %after_outer %outer_latch None
          OpBranchConditional %true %inner %after_outer
          %inner = OpLabel
          OpLoopMerge %after_inner %inner_latch None
          OpBranchConditional %true %early %after_inner
          %early = OpLabel
        - OpReturnValue %i1
        + OpBranch %after_inner
          %inner_latch = OpLabel
          OpBranch %inner
          %after_inner = OpLabel
        - %old = OpPhi %int %i2 %inner
        - OpBranch %outer_latch
        + %old = OpPhi %int %i2 %inner %any %early
        + %leaving_inner = OpPhi %bool %false %inner %true %early
        + %from_inner = OpPhi %int %any %inner %i1 %early
        + OpBranchConditional %leaving_inner %after_outer %outer_latch
          %outer_latch = OpLabel
          OpBranch %outer
          %after_outer = OpLabel
        - OpBranch %last
        + %leaving_outer = OpPhi %bool %false %outer %leaving_inner %after_inner
        + %from_outer = OpPhi %int %any %outer %from_inner %after_inner
        + OpBranchConditional %leaving_outer %end %last
          %last = OpLabel
        - OpReturnValue %i2
        + OpBranch %end
        + %latch = OpLabel
        + OpBranch %header
        + %end = OpLabel
        + %result = OpPhi %int %from_outer %after_outer %i2 %last
        + OpReturnValue %result
          OpFunctionEnd
    """)
    m.check(MergeFunctionReturns(m["f"]))
    assert m.ctx.facts.is_irrelevant(m["any"])


def loop(entry="", after="OpBranch %last\n%last = OpLabel", leave="%after"):
    """A loop that returns, or else computes `%x` and then leaves."""
    return Listing(f"""
        {entry}
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %after %again None
        OpBranch %test
        %test = OpLabel
        OpSelectionMerge %rest None
        OpBranchConditional %false %early %rest
        %early = OpLabel
        OpReturn
        %rest = OpLabel
        %x = OpIAdd %int %i1 %i1
        OpBranch {leave}
        %again = OpLabel
        OpBranch %loop
        %after = OpLabel
        {after}
    """)


def kinds(m):
    return [step.kind for step in m.run_pass(merge_function_returns)]


def test_a_phi_that_may_be_a_placeholder_loses_its_synonyms():
    m = loop(after="%phi = OpPhi %int %i2 %rest\nOpBranch %last\n%last = OpLabel\n%use = OpSNegate %int %phi")
    m.ctx.facts.add_synonym(m["phi"], m["i2"])
    assert kinds(m) == ["merge_function_returns"]
    assert m.ctx.facts.synonyms.of(m["i2"]) == []
    assert m.instruction("%use").ids == [m.block("after").phis[0].result]


@pytest.mark.parametrize(
    ("shape", "preparation"),
    [
        ({"entry": "OpSelectionMerge %next None\nOpSwitch %i0 %next\n%next = OpLabel"}, "split_block"),
        ({"after": "%y = OpIAdd %int %i1 %i1\nOpBranch %last\n%last = OpLabel"}, "split_block"),
        ({"after": "OpReturn"}, "split_block"),
        (
            {
                "after": """
                    OpLoopMerge %last %after None
                    OpBranchConditional %false %after %last
                    %last = OpLabel
                """
            },
            "add_loop_preheader",
        ),
    ],
)
def test_refuses_a_shape_until_the_pass_has_prepared_it(shape, preparation):
    m = loop(**shape)
    assert m.refuses(MergeFunctionReturns(m["main"]))
    assert kinds(m) == [preparation, "merge_function_returns"]
    assert len(exits(m.ctx, m.function("main"))) == 1


def test_the_pass_parts_two_merge_blocks_that_follow_each_other():
    m = loop(
        entry="""
            OpBranch %outer
            %outer = OpLabel
            OpLoopMerge %last %outer_latch None
        """,
        after="OpBranch %last\n%outer_latch = OpLabel\nOpBranch %outer\n%last = OpLabel",
    )
    assert kinds(m) == ["split_block", "split_block", "merge_function_returns"]


def test_the_pass_wraps_kills_with_one_wrapper():
    m = Listing("""
        OpSelectionMerge %merge None
        OpSwitch %i0 %merge 1 %first 2 %second
        %first = OpLabel
        OpKill
        %second = OpLabel
        OpKill
        %merge = OpLabel
    """)
    assert kinds(m) == [
        "add_early_terminator_wrapper",
        *["wrap_early_terminator_in_function"] * 2,
        "split_block",
        "merge_function_returns",
    ]
    assert kinds(m) == []


def test_refuses_to_bypass_a_definition_that_is_used_later():
    m = loop(after="OpBranch %last\n%last = OpLabel\n%use = OpSNegate %int %x")
    assert m.refuses(MergeFunctionReturns(m["main"]))


def test_refuses_to_add_the_first_edge_to_a_merge_block():
    m = loop(leave="%late\n%late = OpLabel\nOpReturn")
    assert m.refuses(MergeFunctionReturns(m["main"]))


def test_refuses_to_bring_a_dead_block_to_life():
    m = loop().dead("after")
    assert m.refuses(MergeFunctionReturns(m["main"]))
    assert not m.dead("early").refuses(MergeFunctionReturns(m["main"]))


def test_pays_for_its_loop_and_refuses_one_that_it_cannot_afford():
    m = loop()
    assert kinds(m) == ["merge_function_returns"]
    assert m.ctx.work.spent.iterations == 1
    m = loop()
    m.ctx.work.spend(Cost(iterations=CAP.iterations))
    assert m.refuses(MergeFunctionReturns(m["main"]))


def test_refuses_what_is_no_function_with_two_reachable_returns():
    m = Listing("OpReturn\n%orphan = OpLabel")
    for function in (m["main"], m["entry"], 999):
        assert m.refuses(MergeFunctionReturns(function))


def test_merges_among_debug_instructions():
    original = (Path(__file__).parents[3] / "edge" / "debug_info.spv").read_bytes()
    variant = fuzz(original, 1, Settings(passes=("merge_function_returns",)))
    assert not complaint(variant.spirv)
    ctx = Context(variant.spirv)
    assert [len(exits(ctx, function)) for function in ctx.module.functions] == [1, 1, 1]
