from fuzzcore.transformations.control_flow.merge_blocks import MergeBlocks, merge_blocks
from tests.support.listing import Listing

LOOP = """
    OpBranch %loop
    %loop = OpLabel
    OpLoopMerge %after %latch None
    OpBranch %body
    %body = OpLabel
    {}
    OpBranch %latch
    %latch = OpLabel
    OpBranchConditional %false %loop %after
    %after = OpLabel
"""
SELECTION = """
    OpSelectionMerge %join None
    OpBranchConditional %true %arm %join
    %arm = OpLabel
    OpBranch %join
    %join = OpLabel
"""


def test_turns_phis_into_copies_and_renames_the_predecessor():
    m = Listing("""
        - OpBranch %next
        - %next = OpLabel
        - %a = OpPhi %int %i1 %entry
        + %a = OpCopyObject %int %i1
          OpSelectionMerge %join None
          OpBranchConditional %true %arm %join
          %arm = OpLabel
          OpBranch %join
          %join = OpLabel
        - %b = OpPhi %int %a %next %i2 %arm
        + %b = OpPhi %int %a %entry %i2 %arm
    """)
    m.check(MergeBlocks(m.at("OpBranch %next")))


def test_folds_a_loop_into_one_block():
    m = Listing("""
          OpBranch %loop
          %loop = OpLabel
        - %i = OpPhi %int %i0 %entry %b %latch
        + %i = OpPhi %int %i0 %entry %b %loop
        - OpLoopMerge %after %latch None
        - OpBranch %body
        - %body = OpLabel
          %a = OpIAdd %int %i %i1
        - OpBranch %latch
        - %latch = OpLabel
          %b = OpIAdd %int %a %i1
        + OpLoopMerge %after %loop None
          OpBranchConditional %false %loop %after
          %after = OpLabel
    """)
    m.check(MergeBlocks(m.at("OpBranch %latch")), MergeBlocks(m.at("OpBranch %body")))


def test_takes_over_as_merge_block():
    m = Listing("""
        - OpSelectionMerge %join None
        + OpSelectionMerge %arm None
          OpBranchConditional %true %arm %leave
          %leave = OpLabel
          OpReturn
          %arm = OpLabel
        - OpBranch %join
        - %join = OpLabel
    """)
    m.check(MergeBlocks(m.at("OpBranch %join")))


def test_refuses_a_join_and_what_is_no_reachable_branch():
    m = Listing(SELECTION + "OpReturn \n %orphan = OpLabel \n OpBranch %lost \n %lost = OpLabel")
    for place in (m.at("OpBranch %join"), m.at("OpBranchConditional"), m.at("OpBranch %lost"), 999):
        assert m.refuses(MergeBlocks(place))


def test_refuses_to_join_a_dead_block_with_a_live_one():
    m = Listing("OpBranch %next \n %next = OpLabel").dead("next")
    assert m.refuses(MergeBlocks(m.at("OpBranch")))


def test_refuses_a_block_with_two_roles():
    m = Listing(LOOP.format(SELECTION))
    assert m.refuses(MergeBlocks(m.at("OpBranch %body")))
    assert m.refuses(MergeBlocks(m.at("OpBranch %latch")))


def test_refuses_to_move_a_derivative_out_of_its_construct():
    m = Listing(LOOP.format("%slope = OpDPdx %float %f1"))
    assert m.refuses(MergeBlocks(m.at("OpBranch %latch")))


def test_refuses_to_make_a_case_the_merge_block_or_to_take_a_block_from_an_inner_construct():
    m = Listing(
        LOOP.format("OpSelectionMerge %chosen None \n OpSwitch %i0 %case \n %case = OpLabel")
        + "OpReturn \n %chosen = OpLabel \n OpUnreachable"
    )
    assert m.refuses(MergeBlocks(m.at("OpBranch %latch")))
    m = Listing("""
        OpSelectionMerge %chosen None
        OpSwitch %i0 %case
        %case = OpLabel
        OpBranch %chosen
        %chosen = OpLabel
    """)
    assert m.refuses(MergeBlocks(m.at("OpBranch")))


def test_refuses_to_make_a_header_the_first_of_several_continue_blocks():
    m = Listing(LOOP.format("").replace("%after %latch", "%after %body"))
    assert m.refuses(MergeBlocks(m.at("OpBranch %body")))


def test_refuses_a_phi_of_pointers():
    m = Listing(
        """
        OpCapability VariablePointers
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %to_shared = OpTypePointer Workgroup %int
        %shared = OpVariable %to_shared Workgroup
        OpBranch %next
        %next = OpLabel
        %p = OpPhi %to_shared %shared %entry
        """,
        "vulkan1.1",
    )
    assert m.refuses(MergeBlocks(m.at("OpBranch")))


def test_the_pass_merges_all_that_it_can():
    m = Listing(LOOP.format(""))
    assert len(m.run_pass(merge_blocks)) == 2
