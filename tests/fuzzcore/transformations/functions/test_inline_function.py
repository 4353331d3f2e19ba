from pathlib import Path

import pytest

from fuzzcore import Settings, fuzz
from fuzzcore.context import Context
from fuzzcore.spirv.enums import Op
from fuzzcore.transformations.functions.inline_function import InlineFunction, inline_functions
from tests.support.listing import Listing
from tests.support.tools import complaint

DOUBLE = """
    %unary = OpTypeFunction %int %int
    %f = OpFunction %int None %unary
    %p = OpFunctionParameter %int
    %start = OpLabel
    %sum = OpIAdd %int %p %p
    OpReturnValue %sum
    OpFunctionEnd
"""


def action(body):
    return f"\n%f = OpFunction %void None %action\n%start = OpLabel\n{body}\nOpFunctionEnd"


def branching(arm, end="OpReturn"):
    return action(f"""
        OpSelectionMerge %merge None
        OpBranchConditional %true %arm %merge
        %arm = OpLabel
        {arm}
        %merge = OpLabel
        {end}
    """)


def test_one_block_goes_where_the_call_was_even_in_a_loop_header():
    m = Listing(f"""
          OpDecorate %sum RelaxedPrecision
        + OpDecorate %copy RelaxedPrecision
          OpBranch %loop
          %loop = OpLabel
        - %call = OpFunctionCall %int %f %i2
        + %copy = OpIAdd %int %i2 %i2
        + %call = OpCopyObject %int %copy
          OpLoopMerge %after %loop None
          OpBranchConditional %false %loop %after
          %after = OpLabel
          {DOUBLE}
    """)
    m.check(InlineFunction(m["call"]))


def test_an_irrelevant_argument_is_copied_so_that_the_uses_of_the_parameter_stay_equal():
    m = Listing(f"""
        - %call = OpFunctionCall %int %f %i2
        + %argument = OpCopyObject %int %i2
        + %copy = OpIAdd %int %argument %argument
        + %call = OpCopyObject %int %copy
          {DOUBLE}
    """)
    m.ctx.facts.mark_irrelevant(m["i2"])
    m.check(InlineFunction(m["call"]))
    assert not m.ctx.facts.is_irrelevant(m["argument"])


LOOP = """
    + %variable2 = OpVariable %local_int Function %i1
    + OpBranch %start2
    + %start2 = OpLabel
    + OpStore %variable2 %i1
    + OpBranch %loop2
    + %loop2 = OpLabel
    + %counter2 = OpPhi %int %i0 %start2 %next2 %latch2
    + OpLoopMerge %done2 %latch2 None
    + OpBranchConditional %false %latch2 %done2
    + %done2 = OpLabel
    + OpBranch %rest
    + %latch2 = OpLabel
    + %next2 = OpIAdd %int %counter2 %i1
    + OpBranch %loop2
    + %orphan2 = OpLabel
    + OpUnreachable
    + %rest = OpLabel
    - %call = OpFunctionCall %void %f
      OpBranch %last
      %last = OpLabel
    - %phi = OpPhi %int %i0 %entry
    + %phi = OpPhi %int %i0 %rest
""" + action("""
    %variable = OpVariable %local_int Function %i1
    OpBranch %loop
    %loop = OpLabel
    %counter = OpPhi %int %i0 %start %next %latch
    OpLoopMerge %done %latch None
    OpBranchConditional %false %latch %done
    %done = OpLabel
    OpReturn
    %latch = OpLabel
    %next = OpIAdd %int %counter %i1
    OpBranch %loop
    %orphan = OpLabel
    OpReturn
""")


def test_copies_blocks_with_their_facts_reruns_initialisers_and_mends_phis():
    m = Listing(LOOP).dead("latch")
    m.ctx.facts.mark_pointee_irrelevant(m["variable"])
    m.check(InlineFunction(m["call"]))
    assert m.ctx.facts.dead_blocks() == [m.block("latch"), m.block("latch2")]
    assert m.ctx.facts.is_pointee_irrelevant(m["variable2"])


def test_all_that_a_dead_call_becomes_is_dead():
    m = Listing(LOOP).dead("entry", "last")
    m.check(InlineFunction(m["call"]))
    assert all(map(m.ctx.facts.is_dead, m.function("main").blocks))


CALL = "%call = OpFunctionCall %void %f\n"


def test_refuses_two_returns_until_the_pass_has_merged_them():
    m = Listing(CALL + branching("OpReturn"))
    assert m.refuses(InlineFunction(m["call"]))
    kinds = [step.kind for step in m.run_pass(inline_functions)]
    assert kinds == ["split_block", "merge_function_returns", "inline_function"]


@pytest.mark.parametrize("callee", [action("OpKill"), branching("OpReturn", "OpKill")])
def test_refuses_a_function_with_no_return_outside_its_constructs(callee):
    m = Listing(CALL + callee)
    assert m.refuses(InlineFunction(m["call"]))


@pytest.mark.parametrize(("arm", "fits_continue"), [("OpBranch %merge", True), ("OpKill", False)])
def test_refuses_to_split_a_loop_header_or_to_leave_a_continue_construct(arm, fits_continue):
    m = Listing(f"""
        OpBranch %loop
        %loop = OpLabel
        %in_header = OpFunctionCall %void %f
        OpLoopMerge %after %latch None
        OpBranchConditional %false %body %after
        %body = OpLabel
        %in_body = OpFunctionCall %void %f
        OpBranch %latch
        %latch = OpLabel
        %in_continue = OpFunctionCall %void %f
        OpBranch %loop
        %after = OpLabel
        {branching(arm)}
    """)
    assert m.refuses(InlineFunction(m["in_header"]))
    inlined = {step.call for step in m.run_pass(inline_functions)}
    assert inlined == {m["in_body"], *[m["in_continue"]] * fits_continue}


def test_refuses_to_lose_the_volatility_of_a_pointer_parameter():
    m = Listing("""
        OpDecorate %p Volatile
        %signature = OpTypeFunction %void %local_int
        %v = OpVariable %local_int Function
        %call = OpFunctionCall %void %f %v
        %f = OpFunction %void None %signature
        %p = OpFunctionParameter %local_int
        %start = OpLabel
        OpReturn
        OpFunctionEnd
    """)
    assert m.refuses(InlineFunction(m["call"]))


def test_refuses_what_is_no_reachable_call():
    m = Listing("OpReturn\n%orphan = OpLabel\n" + CALL + action("%x = OpSNegate %int %i1\nOpReturn"))
    for id_ in (m["call"], m["x"], m["f"], 999):
        assert m.refuses(InlineFunction(id_))


def test_leaves_the_callees_debug_information_behind():
    original = (Path(__file__).parents[3] / "edge" / "debug_info.spv").read_bytes()
    variant = fuzz(original, 1, Settings(passes=("inline_functions",)))
    assert not complaint(variant.spirv)
    before, after = Context(original), Context(variant.spirv)
    assert not after.instructions(Op.FunctionCall)
    assert len(after.instructions(Op.ExtInst)) == len(before.instructions(Op.ExtInst))


@pytest.mark.parametrize("index", [-1, 2])
def test_a_constant_is_copied_where_it_would_be_an_index_out_of_bounds(index):
    m = Listing(f"""
          %index = OpConstant %int {index}
          %private_pair = OpTypePointer Private %ivec2
          %private_int = OpTypePointer Private %int
          %pair = OpVariable %private_pair Private
          %binary = OpTypeFunction %void %int %int
        - %call = OpFunctionCall %void %f %index %i1
        + %copy = OpCopyObject %int %index
        + %outside = OpAccessChain %private_int %pair %copy
        + %inside = OpAccessChain %private_int %pair %i1
          %f = OpFunction %void None %binary
          %p = OpFunctionParameter %int
          %q = OpFunctionParameter %int
          %start = OpLabel
          %first = OpAccessChain %private_int %pair %p
          %second = OpAccessChain %private_int %pair %q
          OpReturn
          OpFunctionEnd
    """)
    m.check(InlineFunction(m["call"]))


def test_a_constant_is_copied_where_an_operand_has_rules_of_its_own():
    m = Listing("""
          %input_int = OpTypePointer Input %int
          %input_pair = OpTypePointer Input %ivec2
          %pair = OpVariable %input_pair Input
          OpEntryPoint Vertex %main "main" %pair
          OpDecorate %pair Location 0
          %unary = OpTypeFunction %void %int
        - %call = OpFunctionCall %void %f %i1
        + %copy = OpCopyObject %int %i1
        + %inlined = OpAccessChain %input_int %pair %copy
          %f = OpFunction %void None %unary
          %p = OpFunctionParameter %int
          %start = OpLabel
          %element = OpAccessChain %input_int %pair %p
          OpReturn
          OpFunctionEnd
    """)
    m.check(InlineFunction(m["call"]))
