import pytest

from fuzzcore.transformations.round_trips.replace_variable_with_opphis import ReplaceVariableWithOpphis
from tests.support.listing import Listing


def test_a_counter_gets_a_phi_where_values_meet_and_nowhere_else():
    m = Listing("""
        - OpName %v "counter"
        - OpDecorate %v RelaxedPrecision
        + OpDecorate %phi RelaxedPrecision
        - %v = OpVariable %local_int Function %i0
          OpBranch %loop
          %loop = OpLabel
        + %phi = OpPhi %int %i0 %entry %more %latch
        - %now = OpLoad %int %v
        + %now = OpCopyObject %int %phi
          %again = OpSLessThan %bool %now %i2
          OpLoopMerge %done %latch None
          OpBranchConditional %again %inner %done
          %inner = OpLabel
          OpLoopMerge %inner_done %inner None
          OpBranchConditional %false %inner %inner_done
          %inner_done = OpLabel
          OpBranch %latch
          %latch = OpLabel
        - %old = OpLoad %int %v
        + %old = OpCopyObject %int %phi
          %more = OpIAdd %int %old %i1
        - OpStore %v %more
          OpBranch %loop
          %done = OpLabel
    """)
    m.check(ReplaceVariableWithOpphis(m["v"]))


@pytest.mark.parametrize(
    ("starts_undefined", "start"), [(True, "OpUndef %pair"), (False, "OpConstantComposite %pair %i0 %i0")]
)
def test_parts_and_a_load_before_any_store(starts_undefined, start):
    m = Listing(f"""
          %pair = OpTypeArray %int %i2
          %local_pair = OpTypePointer Function %pair
        + %start = {start}
        - %v = OpVariable %local_pair Function
        - %early = OpLoad %pair %v
        + %early = OpCopyObject %pair %start
        - %second = OpAccessChain %local_int %v %i1
          OpSelectionMerge %merge None
          OpBranchConditional %true %then %merge
          %then = OpLabel
        - %copy = OpCopyObject %local_int %second
        - OpStore %copy %i2
        + %changed = OpCompositeInsert %pair %i2 %start 1
          OpBranch %merge
          %lost = OpLabel
          OpBranch %merge
          %merge = OpLabel
        + %phi = OpPhi %pair %start %entry %changed %then %start %lost
        - %late = OpLoad %int %second
        + %late = OpCompositeExtract %int %phi 1
    """)
    m.check(ReplaceVariableWithOpphis(m["v"], starts_undefined))


def test_the_loads_of_an_irrelevant_value_stay_equal():
    m = Listing("""
        - %v = OpVariable %local_int Function
        - OpStore %v %i1
        - %a = OpLoad %int %v
        - %b = OpLoad %int %v
        + %once = OpCopyObject %int %i1
        + %a = OpCopyObject %int %once
        + %b = OpCopyObject %int %once
    """)
    m.ctx.facts.mark_irrelevant(m["i1"])
    m.check(ReplaceVariableWithOpphis(m["v"]))


@pytest.mark.parametrize(
    "use",
    [
        "%part = OpAccessChain %local_int %v %n",
        "%part = OpAccessChain %local_int %v %i2",
        "%again = OpLoad %pair %v Volatile",
        "OpDecorate %v Volatile",
        "OpDecorate %a Uniform",
        "OpCopyMemory %other %v",
        "%call = OpFunctionCall %void %callee %v",
        "OpReturn\n%lost = OpLabel\nOpStore %v %a",
        "OpStore %v %a\n" * 100,
    ],
    ids=lambda use: use[:40],
)
def test_refuses_a_use(use):
    listing = """
        %pair = OpTypeArray %int %i2
        %local_pair = OpTypePointer Function %pair
        %takes_pair = OpTypeFunction %void %local_pair
        %callee = OpFunction %void None %takes_pair
        %parameter = OpFunctionParameter %local_pair
        %callee_entry = OpLabel
        OpReturn
        OpFunctionEnd
        %v = OpVariable %local_pair Function
        %other = OpVariable %local_pair Function
        %n = OpIAdd %int %i0 %i1
        %a = OpLoad %pair %v
    """
    without, m = Listing(listing), Listing(listing + use)
    assert not without.refuses(ReplaceVariableWithOpphis(without["v"]))
    assert m.refuses(ReplaceVariableWithOpphis(m["v"]))


@pytest.mark.parametrize("name", ["global", "large", "unread", "a"])
def test_refuses_a_variable(name):
    m = Listing("""
        %forty = OpConstant %int 40
        %array = OpTypeArray %int %forty
        %local_array = OpTypePointer Function %array
        %private_int = OpTypePointer Private %int
        %global = OpVariable %private_int Private
        %large = OpVariable %local_array Function
        %unread = OpVariable %local_int Function
        %a = OpLoad %int %global
        %b = OpLoad %array %large
        OpStore %unread %a
    """)
    assert m.refuses(ReplaceVariableWithOpphis(m[name]))
