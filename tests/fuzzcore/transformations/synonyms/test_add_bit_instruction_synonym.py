import pytest

from fuzzcore.spirv.enums import Op
from fuzzcore.transformations.synonyms.add_bit_instruction_synonym import (
    AddBitInstructionSynonym,
    add_bit_instruction_synonyms,
)
from tests.support.listing import Listing


def test_with_bit_fields_and_mixed_signedness():
    m = Listing("""
          %u16 = OpConstant %uint 16
        + %a0 = OpBitFieldUExtract %int %i2 %u0 %u16
        + %b0 = OpBitFieldUExtract %uint %u1 %u0 %u16
        + %low = OpBitwiseOr %int %a0 %b0
        + %half = OpBitFieldInsert %int %i0 %low %u0 %u16
        + %a1 = OpBitFieldUExtract %int %i2 %u16 %u16
        + %b1 = OpBitFieldUExtract %uint %u1 %u16 %u16
        + %high = OpBitwiseOr %int %a1 %b1
        + %same = OpBitFieldInsert %int %half %high %u16 %u16
          %or = OpBitwiseOr %int %i2 %u1
    """)
    m.check(AddBitInstructionSynonym(m["or"], 16))
    assert m.ctx.facts.synonyms.of(m["or"]) == [m["same"]]


def test_other_widths_get_shifts_and_masks():
    m = Listing("""
          OpCapability Int16
          %short = OpTypeInt 16 1
          %s0 = OpConstant %short 0
          %s8 = OpConstant %short 8
          %mask = OpConstant %short 255
          %x = OpConstant %short -3
        + %x0 = OpShiftRightLogical %short %x %s0
        + %not0 = OpNot %short %x0
        + %bits0 = OpBitwiseAnd %short %not0 %mask
        + %low = OpShiftLeftLogical %short %bits0 %s0
        + %half = OpBitwiseOr %short %s0 %low
        + %x1 = OpShiftRightLogical %short %x %s8
        + %not1 = OpNot %short %x1
        + %bits1 = OpBitwiseAnd %short %not1 %mask
        + %high = OpShiftLeftLogical %short %bits1 %s8
        + %same = OpBitwiseOr %short %half %high
          %not = OpNot %short %x
    """)
    assert m.refuses(AddBitInstructionSynonym(m["not"], 16))
    m.check(AddBitInstructionSynonym(m["not"], 8))


def test_a_vector_one_bit_at_a_time():
    m = Listing("""
        %pair = OpConstantComposite %ivec2 %i1 %i2
        %xor = OpBitwiseXor %ivec2 %pair %pair
    """)
    m.run_pass(lambda run: run.attempt(AddBitInstructionSynonym(m["xor"])))
    inserts = m.ctx.instructions(Op.BitFieldInsert)
    assert [[m.ctx.integer(id_) for id_ in i.ids[2:]] for i in inserts] == [[n, 1] for n in range(32)]
    assert m.ctx.facts.synonyms.of(m["xor"]) == [inserts[-1].result]


@pytest.mark.parametrize(
    "operation", ["i1", "sum", "of_undef", "of_irrelevant", "irrelevant", "relaxed", "unreachable"]
)
def test_refuses(operation):
    m = Listing("""
        OpDecorate %relaxed RelaxedPrecision
        %unknown = OpUndef %int
        %relaxed = OpNot %uint %u1
        %sum = OpIAdd %int %i1 %i1
        %of_undef = OpNot %int %unknown
        %irrelevant = OpNot %int %i1
        %of_irrelevant = OpBitwiseAnd %int %i0 %irrelevant
        OpReturn
        %lost = OpLabel
        %unreachable = OpNot %int %i1
    """)
    m.ctx.facts.mark_irrelevant(m["irrelevant"])
    assert m.refuses(AddBitInstructionSynonym(m[operation]))


def test_the_pass_brings_its_own_operation():
    steps = Listing("%sum = OpIAdd %int %i1 %i2").run_pass(add_bit_instruction_synonyms)
    assert "add_bit_instruction_synonym" in [step.kind for step in steps]
