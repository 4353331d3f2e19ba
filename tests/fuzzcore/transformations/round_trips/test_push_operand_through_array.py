import pytest

from fuzzcore.analysis.work import CAP
from fuzzcore.transformations.round_trips._amounts import Amount
from fuzzcore.transformations.round_trips._uses import Use
from fuzzcore.transformations.round_trips.push_operand_through_array import PushOperandThroughArray
from tests.support.listing import Listing


def test_at_a_run_time_index_with_a_decoy():
    m = Listing("""
        + %u3 = OpConstant %uint 3
        + %array = OpTypeArray %int %u3
        + %local_array = OpTypePointer Function %array
        + %zeros = OpConstantComposite %array %i0 %i0 %i0
        + %unused = OpConstant %int 0
        + %variable = OpVariable %local_array Function %zeros
          %a = OpIAdd %int %i1 %i1
        + %unsigned = OpBitcast %uint %a
        + %index = OpUMod %uint %unsigned %u3
        + %there = OpAccessChain %local_int %variable %index
        + OpStore %there %a
        + %more = OpIAdd %uint %index %u1
        + %next = OpUMod %uint %more %u3
        + %beside = OpAccessChain %local_int %variable %next
        + OpStore %beside %unused
        + %again = OpAccessChain %local_int %variable %index
        + %same = OpLoad %int %again
        - %b = OpIMul %int %a %a
        + %b = OpIMul %int %a %same
    """)
    m.check(PushOperandThroughArray(Use(m["b"], 1), 3, Amount(0, m["a"]), decoy=True, initialised=True))
    assert m.ctx.facts.synonyms.hold(m["a"], m["same"])


def test_a_part_of_an_irrelevant_operand_of_a_phi():
    m = Listing("""
        + %u2 = OpConstant %uint 2
        + %array = OpTypeArray %int %u2
        + %local_array = OpTypePointer Function %array
        + %variable = OpVariable %local_array Function
          %pair = OpCompositeConstruct %ivec2 %i1 %i2
        + %part = OpCompositeExtract %int %pair 1
        + %there = OpAccessChain %local_int %variable %u1
        + OpStore %there %part
        + %again = OpAccessChain %local_int %variable %u1
        + %loaded = OpLoad %int %again
        + %same = OpCompositeInsert %ivec2 %loaded %pair 1
          OpBranch %next
          %next = OpLabel
        - %phi = OpPhi %ivec2 %pair %entry
        + %phi = OpPhi %ivec2 %same %entry
    """)
    m.ctx.facts.mark_irrelevant(m["pair"])
    m.check(PushOperandThroughArray(Use(m["phi"], 0, (1,)), 2, Amount(1)))
    assert m.ctx.facts.is_irrelevant(m["same"])


OPERANDS = """
    OpDecorate %strided ArrayStride 4
    %strided = OpTypeArray %int %i2
    %with_layout = OpConstantNull %strided
    %variable = OpVariable %local_int Function
    %unset = OpLoad %int %variable
    %a = OpIAdd %int %i1 %i1
    %later = OpCompositeExtract %int %with_layout 0
"""


@pytest.mark.parametrize(
    ("user", "slot", "path"),
    [("unset", 0, ()), ("a", 2, ()), ("a", 0, (0,)), ("i1", 0, ()), ("later", 0, ())],
)
def test_refuses_an_operand(user, slot, path):
    m = Listing(OPERANDS)
    assert m.refuses(PushOperandThroughArray(Use(m[user], slot, path), 2, Amount(0)))


@pytest.mark.parametrize(
    ("length", "constant", "value"),
    [(1, 0, None), (33, 0, None), (2, 2, None), (2, 0, "unset"), (2, 0, "later"), (2, 0, "f1")],
)
def test_refuses_a_length_or_an_index(length, constant, value):
    m = Listing(OPERANDS)
    assert m.refuses(
        PushOperandThroughArray(Use(m["a"], 0), length, Amount(constant, m[value] if value else 0))
    )


def test_refuses_more_work_than_the_cap():
    m = Listing(OPERANDS)
    step = PushOperandThroughArray(Use(m["a"], 0), 2, Amount(0))
    assert not m.refuses(step)
    m.ctx.work.spend(CAP)
    assert m.refuses(step)
