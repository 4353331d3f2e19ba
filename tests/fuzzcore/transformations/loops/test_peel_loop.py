import pytest

from fuzzcore.analysis.loops import DEEPEST_NEST
from fuzzcore.analysis.work import CAP
from fuzzcore.passes import PassRun
from fuzzcore.rng import Rng
from fuzzcore.transformations.loops.peel_loop import PeelLoop, peel_loops
from tests.support.listing import Listing

SMALL = """
    OpBranch %loop
    %loop = OpLabel
    {}
    OpLoopMerge %end %loop None
    OpBranchConditional %false %loop %end
    %end = OpLabel
"""


def test_peels_a_single_block_and_drops_its_promises():
    m = Listing(
        """
          OpDecorate %next RelaxedPrecision
        + OpDecorate %out RelaxedPrecision
        + OpDecorate %next1 RelaxedPrecision
        + OpBranch %outer
        + %outer = OpLabel
        + OpSelectionMerge %end None
        + OpSwitch %u0 %first
        + %first = OpLabel
        + %n1 = OpPhi %int %i0 %outer
        + %next1 = OpIAdd %int %n1 %i1
        + %more1 = OpSLessThan %bool %next1 %i2
        + OpBranchConditional %more1 %loop %end
        - OpBranch %loop
          %loop = OpLabel
        - %n = OpPhi %int %i0 %entry %next %loop
        + %n = OpPhi %int %next %loop %next1 %first
          %next = OpIAdd %int %n %i1
          %more = OpSLessThan %bool %next %i2
        - OpLoopMerge %end %loop Unroll|MinIterations|IterationMultiple 2 2
        - OpBranchConditional %more %loop %end
        + OpLoopMerge %after %loop Unroll
        + OpBranchConditional %more %loop %after
        + %after = OpLabel
        + OpBranch %end
          %end = OpLabel
        + %out = OpPhi %int %next %after %next1 %first
        - %use = OpIMul %int %next %i2
        + %use = OpIMul %int %out %i2
        """,
        "vulkan1.2",
    )
    m.check(PeelLoop(m.at("OpLoopMerge")))


def test_a_continue_leaves_a_switch_and_a_break_the_loop_around_it():
    m = Listing("""
        + OpBranch %preheader
        + %preheader = OpLabel
        + OpBranch %outer
        + %outer = OpLabel
        + OpLoopMerge %end %unreachable None
        + OpBranch %switch
        + %switch = OpLabel
        + OpSelectionMerge %latch1 None
        + OpSwitch %u0 %first
        + %first = OpLabel
        + OpBranchConditional %true %body1 %latch1
        + %body1 = OpLabel
        + OpBranchConditional %true %end %dead1
        + %dead1 = OpLabel
        + OpBranch %latch1
        + %latch1 = OpLabel
          OpBranch %loop
          %loop = OpLabel
        - OpLoopMerge %end %latch None
        + OpLoopMerge %after %latch None
          OpBranchConditional %true %body %latch
          %body = OpLabel
        - OpBranchConditional %true %end %dead
        + OpBranchConditional %true %after %dead
          %dead = OpLabel
          OpBranch %latch
          %latch = OpLabel
          OpBranch %loop
        + %after = OpLabel
        + OpBranch %end
        + %unreachable = OpLabel
        + OpBranch %outer
          %end = OpLabel
    """).dead("dead")
    m.check(PeelLoop(m.at("OpLoopMerge")))
    assert m.ctx.facts.dead_blocks() == [m.block("dead"), m.block("dead1")]


def test_a_merge_block_that_heads_a_loop_gets_a_block_in_front():
    m = Listing("""
        OpBranch %loop
        %loop = OpLabel
        %a = OpIAdd %int %i1 %i1
        OpLoopMerge %second %loop None
        OpBranchConditional %false %loop %second
        %second = OpLabel
        %b = OpPhi %int %i0 %loop %a %second
        OpLoopMerge %end %second None
        OpBranchConditional %false %second %end
        %end = OpLabel
    """)
    assert len(m.run_pass(peel_loops)) == 2


def test_refuses_what_is_no_loop():
    m = Listing(SMALL.format(""))
    assert not m.refuses(PeelLoop(m.at("OpLoopMerge")))
    for place in (m.at("OpBranch"), m["loop"], m["i1"], "9.9"):
        assert m.refuses(PeelLoop(place))


@pytest.mark.parametrize("way_on", ["%end", "%latch"])
def test_refuses_a_loop_that_cannot_repeat_or_cannot_end(way_on):
    m = Listing(f"""
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %end %latch None
        OpBranch {way_on}
        %latch = OpLabel
        OpBranch %loop
        %end = OpLabel
    """)
    assert m.refuses(PeelLoop(m.at("OpLoopMerge")))


@pytest.mark.parametrize(
    "listing",
    [
        "%v = OpVariable %local_int Function"
        + SMALL.format("%p = OpCopyObject %local_int %v")
        + "OpStore %p %i1",
        SMALL.format("%a = OpIAdd %int %i1 %i1") + "OpReturn\n%orphan = OpLabel\n%b = OpIAdd %int %a %a",
        SMALL.format("\n".join(f"%a{n} = OpIAdd %int %i1 %i1" for n in range(200))),
        "OpCapability GroupNonUniform\n%u3 = OpConstant %uint 3"
        + SMALL.format("")
        + "%chosen = OpGroupNonUniformElect %bool %u3",
        SMALL.format("%call = OpFunctionCall %void %big")
        + "%big = OpFunction %void None %action\n%start = OpLabel\n"
        + "".join(f"%a{n} = OpIAdd %int %i1 %i1\n" for n in range(300))
        + "OpReturn\nOpFunctionEnd",
    ],
    ids=["pointer used after it", "unreachable use", "long", "subgroup operation", "long callee"],
)
def test_refuses(listing):
    m = Listing(listing, "vulkan1.1")
    assert m.refuses(PeelLoop(m.at("OpLoopMerge")))


def test_refuses_a_loop_that_unreachable_code_branches_into():
    m = Listing("""
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %end %latch None
        OpBranchConditional %false %body %end
        %body = OpLabel
        OpBranch %latch
        %orphan = OpLabel
        OpBranch %body
        %latch = OpLabel
        OpBranch %loop
        %end = OpLabel
    """)
    assert m.refuses(PeelLoop(m.at("OpLoopMerge")))


def test_refuses_once_the_work_is_spent():
    m = Listing(SMALL.format(""))
    m.ctx.work.spend(CAP)
    assert m.refuses(PeelLoop(m.at("OpLoopMerge")))


def test_refuses_to_nest_without_end():
    m = Listing(SMALL.format(""))
    run, step = PassRun(m.ctx, Rng(0)), PeelLoop(m.at("OpLoopMerge"))
    assert sum(run.attempt(step) for _ in range(2 * DEEPEST_NEST)) == DEEPEST_NEST
