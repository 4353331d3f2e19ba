import pytest

from fuzzcore.transformations.round_trips._builder import Number
from fuzzcore.transformations.round_trips._uses import Use
from fuzzcore.transformations.round_trips.convert_and_back import ConvertAndBack
from tests.support.listing import Listing


@pytest.mark.parametrize(
    ("value", "type_", "wide", "opcode", "encoding"),
    [
        ("u1", "uint", "Int 64 0", "UConvert", "unsigned"),
        ("u1", "uint", "Int 64 1", "SConvert", "signed"),
        ("f1", "float", "Float 64", "FConvert", "float"),
    ],
)
def test_widens_and_is_inexact_for_floats_alone(value, type_, wide, opcode, encoding):
    m = Listing(f"""
          OpCapability Int64
          OpCapability Float64
        + %wide = OpType{wide}
        + %there = Op{opcode} %wide %{value}
        + %same = Op{opcode} %{type_} %there
        - %b = OpCopyObject %{type_} %{value}
        + %b = OpCopyObject %{type_} %same
    """)
    (step,) = m.check(ConvertAndBack(Use(m["b"], 0), Number(encoding, 64)))
    assert step.inexact == (encoding == "float")


def test_narrows_in_pieces_and_drops_their_signs():
    m = Listing("""
          OpCapability Int16
        + %short = OpTypeInt 16 1
        + %mask = OpConstant %uint 0xFFFF
        + %u16 = OpConstant %uint 16
        + %low = OpSConvert %short %u1
        + %low_back = OpSConvert %uint %low
        + %low_bits = OpBitwiseAnd %uint %low_back %mask
        + %down = OpShiftRightLogical %uint %u1 %u16
        + %high = OpSConvert %short %down
        + %high_back = OpSConvert %uint %high
        + %high_bits = OpBitwiseAnd %uint %high_back %mask
        + %up = OpShiftLeftLogical %uint %high_bits %u16
        + %same = OpBitwiseOr %uint %low_bits %up
        - %b = OpNot %uint %u1
        + %b = OpNot %uint %same
    """)
    m.check(ConvertAndBack(Use(m["b"], 0), Number("signed", 16)))


def test_a_float_gets_pieces_that_it_holds_exactly():
    m = Listing("""
        + %mask = OpConstant %uint 0xFFFF
        + %u16 = OpConstant %uint 16
        + %low_bits = OpBitwiseAnd %uint %u1 %mask
        + %low = OpConvertUToF %float %low_bits
        + %low_back = OpConvertFToU %uint %low
        + %down = OpShiftRightLogical %uint %u1 %u16
        + %high_bits = OpBitwiseAnd %uint %down %mask
        + %high = OpConvertUToF %float %high_bits
        + %high_back = OpConvertFToU %uint %high
        + %up = OpShiftLeftLogical %uint %high_back %u16
        + %same = OpBitwiseOr %uint %low_back %up
        - %b = OpNot %uint %u1
        + %b = OpNot %uint %same
    """)
    (step,) = m.check(ConvertAndBack(Use(m["b"], 0), Number("float", 32)))
    assert not step.inexact


def test_a_boolean():
    m = Listing("""
        + %number = OpSelect %float %true %f1 %f0
        + %same = OpFOrdNotEqual %bool %number %f0
        - %b = OpLogicalNot %bool %true
        + %b = OpLogicalNot %bool %same
    """)
    m.check(ConvertAndBack(Use(m["b"], 0), Number("float", 32)))


@pytest.mark.parametrize(
    ("value", "through"),
    [
        ("OpConstantNull %int", ("signed", 16)),
        ("OpConstantNull %int", ("unsigned", 32)),
        ("OpConstantNull %float", ("float", 16)),
        ("OpConstantNull %long", ("signed", 8)),
        ("OpConstantNull %array", ("signed", 64)),
        ("OpUndef %int", ("float", 32)),
    ],
)
def test_refuses(value, through):
    m = Listing(f"""
        OpCapability Int8
        OpCapability Int64
        OpCapability Float16
        %long = OpTypeInt 64 1
        %array = OpTypeArray %int %i2
        %a = {value}
        %b = OpCopyObject {value.split()[1]} %a
    """)
    assert m.refuses(ConvertAndBack(Use(m["b"], 0), Number(*through)))
