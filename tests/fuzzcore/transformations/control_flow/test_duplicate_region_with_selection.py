from fuzzcore.transformations.control_flow.duplicate_region_with_selection import (
    DuplicateRegionWithSelection,
    duplicate_regions_with_selections,
)
from tests.support.listing import Listing

CONDITIONS = """
    %undef = OpUndef %bool
    %v = OpVariable %local_int Function %i1
    %own = OpLoad %int %v
    %varies = OpIEqual %bool %own %i0
    %uniform = OpIEqual %bool %i1 %i0
    %slope = OpDPdx %float %f1
    %p = OpAccessChain %local_int %v
    OpStore %p %i1
    %late = OpIEqual %bool %i1 %i0
"""


def test_copies_whole_constructs_and_joins_their_values():
    m = Listing("""
          OpDecorate %next RelaxedPrecision
        + OpDecorate %phi RelaxedPrecision
        + OpDecorate %next2 RelaxedPrecision
          %c = OpIEqual %bool %i1 %i0
        + OpSelectionMerge %merge None
        + OpBranchConditional %c %first %first2
        + %first = OpLabel
          OpBranch %loop
          %loop = OpLabel
        - %i = OpPhi %int %i0 %entry %next %loop
        + %i = OpPhi %int %i0 %first %next %loop
          %next = OpIAdd %int %i %i1
          OpLoopMerge %after %loop None
          OpBranchConditional %false %loop %after
          %after = OpLabel
        + OpBranch %merge
        + %first2 = OpLabel
        + OpBranch %loop2
        + %loop2 = OpLabel
        + %i_2 = OpPhi %int %i0 %first2 %next2 %loop2
        + %next2 = OpIAdd %int %i_2 %i1
        + OpLoopMerge %after2 %loop2 None
        + OpBranchConditional %false %loop2 %after2
        + %after2 = OpLabel
        + OpBranch %merge
        + %merge = OpLabel
        + %phi = OpPhi %int %next %after %next2 %after2
        - %sum = OpIAdd %int %next %next
        + %sum = OpIAdd %int %phi %phi
    """)
    m.check(DuplicateRegionWithSelection(m.before("OpBranch"), m.before("%sum"), m["c"]))
    assert m.ctx.facts.dead_blocks() == []


def test_the_copy_is_dead_if_it_is_never_taken():
    for condition, dead in ((True, ["copy"]), (False, [])):
        m = Listing(f"""
            + OpSelectionMerge %merge None
            + OpBranchConditional %{str(condition).lower()} %first %copy
            + %first = OpLabel
              %a = OpDPdx %float %f1
            + OpBranch %merge
            + %copy = OpLabel
            + %a2 = OpDPdx %float %f1
            + OpBranch %merge
            + %merge = OpLabel
        """)
        m.check(DuplicateRegionWithSelection(m.before("%a"), m.before("OpReturn"), condition))
        assert m.ctx.facts.dead_blocks() == [m.block(name) for name in dead]


def test_a_derivative_needs_a_uniform_condition():
    m = Listing(CONDITIONS)
    assert m.refuses(DuplicateRegionWithSelection(m.before("%slope"), m.before("%late"), m["varies"]))
    assert not m.refuses(DuplicateRegionWithSelection(m.before("%slope"), m.before("%late"), m["uniform"]))
    assert not m.refuses(DuplicateRegionWithSelection(m.before("%p"), m.before("%late"), m["varies"]))


def test_refuses_a_condition_that_is_undefined_irrelevant_unavailable_or_no_boolean():
    m = Listing(CONDITIONS)
    m.ctx.facts.mark_irrelevant(m["uniform"])
    for condition in (m["undef"], m["uniform"], m["late"], m["i1"], 999):
        assert m.refuses(DuplicateRegionWithSelection(m.before("%p"), m.before("%late"), condition))


def test_refuses_a_pointer_that_leaves_and_what_is_no_region():
    m = Listing(CONDITIONS)
    assert m.refuses(DuplicateRegionWithSelection(m.before("%p"), m.before("OpStore"), True))
    assert m.refuses(DuplicateRegionWithSelection(m.before("%p"), (999,), True))


def test_the_pass_branches_on_values_and_on_constants():
    steps = [s for n in range(16) for s in Listing(CONDITIONS).run_pass(duplicate_regions_with_selections, n)]
    assert {type(step.condition) for step in steps} == {bool, int}


def test_refuses_a_copy_that_would_add_too_much_work():
    m = Listing("""
        %many = OpConstant %int 5000
        %c = OpIEqual %bool %i1 %i0
        OpBranch %loop
        %loop = OpLabel
        %i = OpPhi %int %i0 %entry %next %loop
        %next = OpIAdd %int %i %i1
        %more = OpSLessThan %bool %next %many
        OpLoopMerge %after %loop None
        OpBranchConditional %more %loop %after
        %after = OpLabel
        %sum = OpIAdd %int %next %next
    """)
    ends = (m.before("OpBranch"), m.before("%sum"))
    m.refuses(DuplicateRegionWithSelection(*ends, m["c"]))
    masked = DuplicateRegionWithSelection(*ends, True)
    assert masked.applicable(m.ctx)
    masked.apply(m.ctx)
    assert m.ctx.work.spent.iterations == 1
