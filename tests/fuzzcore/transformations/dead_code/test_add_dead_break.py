from fuzzcore.transformations.dead_code.add_dead_break import AddDeadBreak, add_dead_breaks
from tests.support.listing import Listing

NEST = """
    OpBranch %loop
    %loop = OpLabel
    OpLoopMerge %after %latch None
    OpBranchConditional %true %switch %after
    %switch = OpLabel
    OpSelectionMerge %chosen None
    OpSwitch %i0 %case
    %case = OpLabel
    OpSelectionMerge %join None
    OpBranchConditional %true %arm %join
    %arm = OpLabel
    {}
    %a = OpIAdd %int %i1 %i1
    OpBranch %join
    %join = OpLabel
    OpBranch %chosen
    %chosen = OpLabel
    OpBranch %latch
    %latch = OpLabel
    %b = OpIAdd %int %i1 %i1
    OpBranch %loop
    %after = OpLabel
"""


def test_leaves_each_kind_of_construct_from_the_middle_of_a_block():
    for leaves, target in {"loop": "after", "switch": "chosen", "selection": "join"}.items():
        m = Listing(NEST.format(f"+ OpBranchConditional %true %rest %{target}\n + %rest = OpLabel"))
        m.check(AddDeadBreak(m.before("%a"), leaves, True))


def test_leaves_from_the_back_edge_and_gives_phis_an_irrelevant_value():
    m = Listing("""
        + %unused = OpConstant %int 0
          OpBranch %loop
          %loop = OpLabel
          OpLoopMerge %after %latch None
          OpBranchConditional %true %after %latch
          %latch = OpLabel
        - OpBranch %loop
        + OpBranchConditional %false %after %loop
          %after = OpLabel
        - %a = OpPhi %int %i1 %loop
        + %a = OpPhi %int %i1 %loop %unused %latch
    """)
    m.check(AddDeadBreak(m.before("OpBranch", 1), "loop", False))
    assert m.ctx.facts.is_irrelevant(m["unused"])


def test_leaves_from_a_loop_header_but_does_not_cut_one():
    m = Listing("""
          OpBranch %loop
          %loop = OpLabel
          %a = OpIAdd %int %i1 %i1
          OpLoopMerge %after %latch None
        - OpBranch %latch
        + OpBranchConditional %true %latch %after
          %latch = OpLabel
          OpBranchConditional %false %loop %after
          %after = OpLabel
    """)
    assert m.refuses(AddDeadBreak(m.before("%a"), "loop", True))
    m.check(AddDeadBreak(m.before("OpLoopMerge"), "loop", True))


def test_names_one_block_twice_only_before_1_6():
    listing = """
          OpSelectionMerge %join None
          OpBranchConditional %true %arm %join
          %arm = OpLabel
        - OpBranch %join
        + OpBranchConditional %true %join %join
          %join = OpLabel
          %a = OpPhi %int %i0 %entry %i1 %arm
    """
    m = Listing(listing)
    m.check(AddDeadBreak(m.before("OpBranch"), "selection", True))
    m = Listing(listing, "vulkan1.3")
    assert m.refuses(AddDeadBreak(m.before("OpBranch"), "selection", True))


def test_refuses_where_there_is_no_such_construct_to_leave():
    m = Listing(NEST.format(""))
    assert m.refuses(AddDeadBreak((999,), "loop", True))
    assert m.refuses(AddDeadBreak(m.before("OpReturn"), "loop", True))
    assert m.refuses(AddDeadBreak(m.before("OpBranch %chosen"), "selection", True))
    assert m.refuses(AddDeadBreak(m.before("OpBranch %latch"), "switch", True))


def test_refuses_the_continue_construct_before_its_back_edge():
    m = Listing(NEST.format(""))
    assert m.refuses(AddDeadBreak(m.before("%b"), "loop", True))


def test_refuses_to_skip_a_definition_that_is_used_after_the_loop():
    m = Listing("""
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %after %latch None
        OpBranch %body
        %body = OpLabel
        %a = OpIAdd %int %i1 %i1
        %b = OpIAdd %int %i1 %i1
        OpBranchConditional %true %after %latch
        %latch = OpLabel
        OpBranch %loop
        %after = OpLabel
        %c = OpIAdd %int %a %a
    """)
    assert m.refuses(AddDeadBreak(m.before("OpLoopMerge"), "loop", True))
    assert m.refuses(AddDeadBreak(m.before("%a"), "loop", True))
    assert not m.refuses(AddDeadBreak(m.before("%b"), "loop", True))


def test_refuses_the_first_edge_to_an_unreachable_merge_block():
    m = Listing("""
        OpSelectionMerge %join None
        OpSwitch %i0 %case
        %case = OpLabel
        OpReturn
        %join = OpLabel
        OpUnreachable
    """)
    assert m.refuses(AddDeadBreak(m.before("OpReturn"), "switch", True))


def test_refuses_a_phi_of_pointers():
    m = Listing(
        """
        OpCapability VariablePointers
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %to_shared = OpTypePointer Workgroup %int
        %shared = OpVariable %to_shared Workgroup
        OpSelectionMerge %join None
        OpBranchConditional %true %arm %join
        %arm = OpLabel
        OpStore %shared %i0
        OpBranch %join
        %join = OpLabel
        %p = OpPhi %to_shared %shared %entry %shared %arm
        """,
        "vulkan1.1",
    )
    assert m.refuses(AddDeadBreak(m.before("OpStore"), "selection", True))


def test_the_pass_leaves_every_kind_of_construct():
    steps = [step for seed in range(12) for step in Listing(NEST.format("")).run_pass(add_dead_breaks, seed)]
    assert {step.leaves for step in steps} == {"loop", "switch", "selection"}
