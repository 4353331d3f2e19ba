import pytest

from fuzzcore.transformations.functions.outline_function import OutlineFunction
from tests.support.listing import Listing


def outline(m, start, stop):
    return OutlineFunction(m.before(start), m.before(stop))


def test_takes_values_and_variables_and_returns_one_value():
    m = Listing("""
          OpDecorate %sum RelaxedPrecision
        + OpDecorate %call RelaxedPrecision
        + %signature = OpTypeFunction %int %int %local_int
          %v = OpVariable %local_int Function
          %x = OpSNegate %int %i1
        - %sum = OpIAdd %int %x %i2
        - OpStore %v %sum
        - %use = OpIMul %int %sum %x
        + %call = OpFunctionCall %int %f %x %v
        + OpBranch %after
        + %after = OpLabel
        + %use = OpIMul %int %call %x
        + %f = OpFunction %int None %signature
        + %px = OpFunctionParameter %int
        + %pv = OpFunctionParameter %local_int
        + %start = OpLabel
        + %sum = OpIAdd %int %px %i2
        + OpStore %pv %sum
        + OpReturnValue %sum
        + OpFunctionEnd
    """)
    m.ctx.facts.mark_pointee_irrelevant(m["v"])
    m.check(outline(m, "%sum", "%use"))
    assert m.ctx.facts.is_pointee_irrelevant(m["pv"])
    assert m.ctx.facts.synonyms.hold(m["px"], m["x"])
    assert m.ctx.facts.synonyms.hold(m["call"], m["sum"])


def test_moves_a_loop_with_a_kill_and_returns_a_struct():
    region = """
        %first = OpSNegate %int %i1
        OpBranch %loop
        %loop = OpLabel
        %i = OpPhi %int %i0 FROM %first %latch
        OpLoopMerge %done %latch None
        OpBranchConditional %false %body %done
        %body = OpLabel
        OpBranchConditional %true %latch %kill
        %kill = OpLabel
        OpKill
        %latch = OpLabel
        OpBranch %loop
        %done = OpLabel"""
    m = Listing(f"""
        + %Pair = OpTypeStruct %int %int
        + %signature = OpTypeFunction %Pair
        {marked("-", region.replace("FROM", "%entry"))}
        - %use = OpIAdd %int %first %i
        + %call = OpFunctionCall %Pair %f
        + %first_out = OpCompositeExtract %int %call 0
        + %i_out = OpCompositeExtract %int %call 1
        + OpBranch %after
        + %after = OpLabel
        + %use = OpIAdd %int %first_out %i_out
        + %f = OpFunction %Pair None %signature
        + %start = OpLabel
        {marked("+", region.replace("FROM", "%start"))}
        + %pair = OpCompositeConstruct %Pair %first %i
        + OpReturnValue %pair
        + OpFunctionEnd
    """).dead("kill")
    m.ctx.facts.mark_irrelevant(m["first"])
    m.check(outline(m, "%first", "%use"))
    assert m.ctx.facts.is_irrelevant(m["first_out"])
    assert not m.ctx.facts.is_irrelevant(m["i_out"])
    assert m.ctx.facts.dead_blocks() == [m.block("kill")]


def marked(mark, lines):
    return "\n".join(f"{mark} {line.strip()}" for line in lines.strip().splitlines())


def test_a_dead_region_makes_a_dead_function():
    m = Listing("""
        - %x = OpSNegate %int %i1
        + %call = OpFunctionCall %void %f
        + OpBranch %after
        + %after = OpLabel
          OpReturn
        + %f = OpFunction %void None %action
        + %start = OpLabel
        + %x = OpSNegate %int %i1
        + OpReturn
        + OpFunctionEnd
    """).dead("entry")
    m.check(outline(m, "%x", "OpReturn"))
    assert m.ctx.facts.is_dead(m.block("start"))


def test_refuses_an_access_chain_that_enters_or_leaves():
    m = Listing("""
        %local_ivec2 = OpTypePointer Function %ivec2
        %v = OpVariable %local_ivec2 Function
        %element = OpAccessChain %local_int %v %u0
        OpStore %element %i1
    """)
    assert m.refuses(outline(m, "%element", "OpStore"))
    assert m.refuses(outline(m, "OpStore", "OpReturn"))
    assert not m.refuses(outline(m, "%element", "OpReturn"))


@pytest.mark.parametrize(("arm", "refused"), [("OpReturn", True), ("OpBranch %merge", False)])
def test_refuses_a_return_and_part_of_a_construct(arm, refused):
    m = Listing(f"""
        OpSelectionMerge %merge None
        OpBranchConditional %true %arm %merge
        %arm = OpLabel
        %inside = OpSNegate %int %i1
        {arm}
        %merge = OpLabel
        %last = OpSNegate %int %i1
    """)
    assert m.refuses(outline(m, "OpSelectionMerge", "%last")) == refused
    assert m.refuses(outline(m, "OpSelectionMerge", "%inside"))
    assert m.refuses(OutlineFunction((999,), m.before("%last")))


def test_refuses_too_many_inputs():
    values = [f"%x{n} = OpSNegate %int %i1" for n in range(33)]
    uses = [f"%y{n} = OpSNegate %int %x{n}" for n in range(33)]
    m = Listing("\n".join(values + uses))
    assert m.refuses(outline(m, "%y0", "OpReturn"))
    assert not m.refuses(outline(m, "%y1", "OpReturn"))


def test_refuses_a_result_that_nests_too_deeply():
    structs = "\n".join(f"%S{n + 1} = OpTypeStruct %S{n}" for n in range(16)).replace("%S0", "%int")
    m = Listing(f"""
        {structs}
        %null = OpConstantNull %S16
        %deep = OpCopyObject %S16 %null
        %use = OpCopyObject %S16 %deep
    """)
    assert m.refuses(outline(m, "%deep", "%use"))
