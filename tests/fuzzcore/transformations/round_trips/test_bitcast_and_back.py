import pytest

from fuzzcore.transformations.round_trips._builder import Number
from fuzzcore.transformations.round_trips._uses import Use
from fuzzcore.transformations.round_trips.bitcast_and_back import BitcastAndBack
from tests.support.listing import Listing


def test_through_other_shapes():
    m = Listing("""
          OpCapability Int16
          OpCapability Int64
        + %ulong = OpTypeInt 64 0
        + %short = OpTypeInt 16 1
        + %shorts = OpTypeVector %short 4
          %a = OpCompositeConstruct %vec2 %f0 %f1
        + %one = OpBitcast %ulong %a
        + %four = OpBitcast %shorts %one
        + %same = OpBitcast %vec2 %four
        - %b = OpFNegate %vec2 %a
        + %b = OpFNegate %vec2 %same
    """)
    (step,) = m.check(BitcastAndBack(Use(m["b"], 0), (Number("unsigned", 64), Number("signed", 16))))
    assert not step.inexact


def test_an_integer_is_a_normal_number_while_it_is_a_float():
    m = Listing("""
        + %bit_29 = OpConstant %uint 0x20000000
        + %not_30 = OpConstant %uint 0xBFFFFFFF
        + %sign = OpConstant %uint 0x80000000
        + %set = OpBitwiseOr %uint %u1 %bit_29
        + %normal = OpBitwiseAnd %uint %set %not_30
        + %number = OpBitcast %float %normal
        + %negated = OpFNegate %float %number
        + %bits = OpBitcast %uint %negated
        + %back = OpBitwiseXor %uint %bits %sign
        + %changed = OpBitwiseXor %uint %normal %u1
        + %same = OpBitwiseXor %uint %back %changed
        - %b = OpNot %uint %u1
        + %b = OpNot %uint %same
    """)
    m.check(BitcastAndBack(Use(m["b"], 0), (Number("float", 32),)))


@pytest.mark.parametrize(
    ("value", "type_", "route"),
    [
        ("true", "bool", [("signed", 32)]),
        ("i1", "int", []),
        ("i1", "int", [("unsigned", 32)] * 4),
        ("i1", "int", [("signed", 32)]),
        ("i1", "int", [("signed", 8)]),
        ("i1", "int", [("signed", 0)]),
        ("i1", "int", [("signed", 64)]),
        ("four", "vec4", [("signed", 16)]),
        ("half_set", "ivec2", [("signed", 64)]),
    ],
)
def test_refuses(value, type_, route):
    m = Listing(f"""
        OpCapability Int16
        OpCapability Int64
        %four = OpConstantNull %vec4
        %undef = OpUndef %int
        %half_set = OpCompositeConstruct %ivec2 %i1 %undef
        %b = OpCopyObject %{type_} %{value}
    """)
    assert m.refuses(BitcastAndBack(Use(m["b"], 0), tuple(Number(*number) for number in route)))
