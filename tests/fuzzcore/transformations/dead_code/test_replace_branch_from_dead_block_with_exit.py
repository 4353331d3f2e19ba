import pytest

from fuzzcore.transformations.dead_code.replace_branch_from_dead_block_with_exit import (
    ReplaceBranchFromDeadBlockWithExit,
    replace_branches_from_dead_blocks_with_exits,
)
from tests.support.listing import Listing

DEAD = """
      OpSelectionMerge %join None
      OpBranchConditional %false %dead %join
      %dead = OpLabel
    - OpBranch %join
    + {}
      %join = OpLabel
    - %a = OpPhi %int %i1 %entry %i2 %dead
    + %a = OpPhi %int %i1 %entry
"""


def leave(m, exit_="return", branch="OpBranch %join"):
    return ReplaceBranchFromDeadBlockWithExit(m.at(branch), exit_)


@pytest.mark.parametrize(
    ("exit_", "terminator"),
    [
        ("return", "OpReturn"),
        ("unreachable", "OpUnreachable"),
        ("kill", "OpKill"),
        ("terminate_invocation", "OpTerminateInvocation"),
    ],
)
def test_leaves_and_drops_the_phi_operand(exit_, terminator):
    m = Listing(DEAD.format(terminator), "vulkan1.3").dead("dead")
    m.check(leave(m, exit_))


def test_returns_an_irrelevant_value():
    m = Listing(f"""
          %query = OpTypeFunction %int
        + %unused = OpConstant %int 0
          %f = OpFunction %int None %query
          %start = OpLabel
          {DEAD.format("OpReturnValue %unused").replace("%entry", "%start")}
          OpReturnValue %a
          OpFunctionEnd
    """).dead("dead")
    m.check(leave(m))
    assert m.ctx.facts.is_irrelevant(m["unused"])


def test_refuses_a_live_block_and_what_is_no_branch():
    m = Listing(DEAD.format(""))
    assert m.refuses(leave(m))
    assert m.refuses(leave(m.dead("entry"), branch="OpBranchConditional"))


def test_refuses_an_exit_that_the_stage_or_the_version_lacks():
    m = Listing('OpEntryPoint Vertex %main "main"' + DEAD.format("")).dead("dead")
    assert m.refuses(leave(m, "kill"))
    m = Listing(DEAD.format("")).dead("dead")
    assert m.refuses(leave(m, "terminate_invocation"))


def test_refuses_a_continue_construct_and_a_loop_header():
    m = Listing(f"""
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %after %latch None
        OpBranch %latch
        %latch = OpLabel
        {DEAD.format("").replace("%entry", "%latch")}
        OpBranchConditional %false %loop %after
        %after = OpLabel
    """).dead("dead", "loop")
    assert m.refuses(leave(m))
    assert m.refuses(leave(m, branch="OpBranch %latch"))


def test_refuses_to_cut_off_the_successor():
    m = Listing("OpBranch %join \n %join = OpLabel").dead("entry")
    assert m.refuses(leave(m))


def test_the_other_arm_has_to_stand_above_the_merge_block_that_it_comes_to_dominate():
    head = "OpSelectionMerge %join None \n OpBranchConditional %false %dead %live \n"
    dead, live = "%dead = OpLabel \n OpBranch %join \n", "%live = OpLabel \n OpBranch %join \n"
    join = "%join = OpLabel \n OpReturn \n"
    m = Listing(head + dead + join + live).dead("dead")
    assert m.refuses(leave(m))
    assert (
        Listing(head + dead + live + join).dead("dead").run_pass(replace_branches_from_dead_blocks_with_exits)
    )
