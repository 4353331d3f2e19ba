import pytest

from fuzzcore.transformations.round_trips.replace_opphi_with_variable import ReplaceOpphiWithVariable
from tests.support.listing import Listing


def test_phis_that_swap_and_are_used_after_their_loop():
    m = Listing("""
        + %for_b = OpVariable %local_int Function %i0
        + %for_a = OpVariable %local_int Function
        + OpStore %for_a %i1
        + OpStore %for_b %i2
          OpBranch %loop
          %loop = OpLabel
        - %a = OpPhi %int %i1 %entry %b %loop
        - %b = OpPhi %int %i2 %entry %a %loop
        + %b = OpLoad %int %for_b
        + %a = OpLoad %int %for_a
          %again = OpSLessThan %bool %a %b
        + OpStore %for_a %b
        + OpStore %for_b %a
          OpLoopMerge %done %loop None
          OpBranchConditional %again %loop %done
          %done = OpLabel
          %after = OpISub %int %a %b
    """)
    m.check(ReplaceOpphiWithVariable(m["a"]), ReplaceOpphiWithVariable(m["b"], initialised=True))


def test_an_unreachable_predecessor_stores_nothing():
    m = Listing("""
        + %variable = OpVariable %local_int Function
        + OpStore %variable %i1
          OpBranch %next
          %lost = OpLabel
          OpBranch %next
          %next = OpLabel
        - %a = OpPhi %int %i1 %entry %i2 %lost
        + %a = OpLoad %int %variable
    """)
    m.check(ReplaceOpphiWithVariable(m["a"]))


@pytest.mark.parametrize("name", ["no_phi", "with_layout", "huge", "promising", "described", "unreachable"])
def test_refuses(name):
    m = Listing(
        """
        OpExtension "SPV_KHR_non_semantic_info"
        %notes = OpExtInstImport "NonSemantic.Notes"
        OpDecorate %strided ArrayStride 4
        OpDecorate %promising Uniform
        %thousand = OpConstant %int 1000
        %strided = OpTypeArray %int %i2
        %long = OpTypeArray %int %thousand
        %null_strided = OpConstantNull %strided
        %null_long = OpConstantNull %long
        OpBranch %next
        %next = OpLabel
        %with_layout = OpPhi %strided %null_strided %entry
        %huge = OpPhi %long %null_long %entry
        %promising = OpPhi %int %i1 %entry
        %described = OpPhi %int %i1 %entry
        %note = OpExtInst %void %notes 1 %described
        %no_phi = OpIAdd %int %i1 %i1
        OpReturn
        %lost = OpLabel
        OpBranch %after
        %after = OpLabel
        %unreachable = OpPhi %int %i1 %lost
        """,
        "vulkan1.2",
    )
    assert m.refuses(ReplaceOpphiWithVariable(m[name]))
