import pytest

from fuzzcore.analysis.reordering import can_reorder, can_speculate_load
from tests.support.listing import Listing

PAIR = """
    OpEntryPoint GLCompute %main "main"
    OpExecutionMode %main LocalSize 2 1 1
    %u2 = OpConstant %uint 2
    %shared_memory = OpConstant %uint 264
    %to_shared = OpTypePointer Workgroup %int
    %local_ivec2 = OpTypePointer Function %ivec2
    %shared = OpVariable %to_shared Workgroup
    %v = OpVariable %local_int Function
    %w = OpVariable %local_int Function
    %vector = OpVariable %local_ivec2 Function
    %index = OpIAdd %int %i0 %i1
    %x = OpAccessChain %local_int %vector %i0
    %y = OpAccessChain %local_int %vector %i1
    %any = OpAccessChain %local_int %vector %index
    {}
    {}
    %helper = OpFunction %void None %action
    %start = OpLabel
    OpReturn
    OpFunctionEnd
"""
BARRIER = "OpControlBarrier %u2 %u2 %shared_memory"
CALL = "%call = OpFunctionCall %void %helper"
ATOMIC = "%old = OpAtomicIAdd %int %shared %u2 %u0 %i1"


def may_swap(first, second):
    ctx = Listing(PAIR.format(first, second)).ctx
    return can_reorder(ctx, *ctx.module.functions[0].entry.instructions[-3:-1])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("OpStore %v %i1", "%a = OpLoad %int %w"),
        ("OpStore %x %i1", "OpStore %y %i1"),
        ("%a = OpLoad %int %v", "%b = OpLoad %int %v"),
        ("OpStore %v %i1", BARRIER),
        ("%a = OpSDiv %int %i1 %index", BARRIER),
        ("%a = OpIAdd %int %i1 %i1", CALL),
    ],
)
def test_independent_instructions_swap_both_ways(first, second):
    assert may_swap(first, second)
    assert may_swap(second, first)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("OpStore %v %i1", "%a = OpLoad %int %v"),
        ("OpStore %x %i1", "OpStore %any %i1"),
        ("OpCopyMemory %w %v", "OpStore %v %i1"),
        ("%a = OpLoad %int %v Volatile", "%b = OpLoad %int %w"),
        ("%a = OpLoad %int %shared", BARRIER),
        ("%a = OpLoad %int %shared", ATOMIC),
        (ATOMIC, BARRIER),
        ("%a = OpLoad %int %v", CALL),
    ],
)
def test_dependent_instructions_swap_neither_way(first, second):
    assert not may_swap(first, second)
    assert not may_swap(second, first)


def test_a_division_may_be_put_off_past_a_call_but_not_brought_forward():
    assert may_swap("%a = OpSDiv %int %i1 %index", CALL)
    assert not may_swap(CALL, "%a = OpSDiv %int %i1 %index")


def test_a_load_may_be_speculated_if_it_cannot_fault_or_race():
    loads = {"own": "%x", "unbounded": "%any", "racing": "%shared", "volatile": "%v Volatile"}
    m = Listing(PAIR.format("\n".join(f"%{name} = OpLoad %int {p}" for name, p in loads.items()), ""))
    before = m.instruction("%own")
    assert [name for name in loads if can_speculate_load(m.ctx, m.instruction(f"%{name}"), before)] == ["own"]
