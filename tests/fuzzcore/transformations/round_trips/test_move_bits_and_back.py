import pytest

from fuzzcore.transformations.round_trips._amounts import Amount
from fuzzcore.transformations.round_trips._uses import Use
from fuzzcore.transformations.round_trips.move_bits_and_back import MoveBitsAndBack
from tests.support.listing import Listing


def test_reverses():
    m = Listing("""
        + %reversed = OpBitReverse %uint %u1
        + %same = OpBitReverse %uint %reversed
        - %b = OpNot %uint %u1
        + %b = OpNot %uint %same
    """)
    m.check(MoveBitsAndBack(Use(m["b"], 0), "reverse"))


def test_rotates_a_vector_by_a_run_time_amount_and_never_shifts_by_the_width():
    m = Listing("""
          %uvec2 = OpTypeVector %uint 2
        + %u31 = OpConstant %uint 31
        + %u32 = OpConstant %uint 32
          %n = OpIAdd %uint %u1 %u1
          %a = OpCompositeConstruct %uvec2 %u0 %u1
        + %amount = OpBitwiseAnd %uint %n %u31
        + %rest = OpISub %uint %u32 %amount
        + %wrapped = OpBitwiseAnd %uint %rest %u31
        + %left = OpCompositeConstruct %uvec2 %amount %amount
        + %right = OpCompositeConstruct %uvec2 %wrapped %wrapped
        + %upper = OpShiftLeftLogical %uvec2 %a %left
        + %lower = OpShiftRightLogical %uvec2 %a %right
        + %rotated = OpBitwiseOr %uvec2 %upper %lower
        + %upper_back = OpShiftLeftLogical %uvec2 %rotated %right
        + %lower_back = OpShiftRightLogical %uvec2 %rotated %left
        + %same = OpBitwiseOr %uvec2 %upper_back %lower_back
        - %b = OpNot %uvec2 %a
        + %b = OpNot %uvec2 %same
    """)
    m.check(MoveBitsAndBack(Use(m["b"], 0), "rotate", Amount(0, m["n"])))


@pytest.mark.parametrize(
    ("move", "extract"), [("signed_fields", "SExtract"), ("unsigned_fields", "UExtract")]
)
def test_joins_two_fields(move, extract):
    m = Listing(f"""
        + %u32 = OpConstant %uint 32
        + %bits = OpBitcast %uint %i2
        + %rest = OpISub %uint %u32 %u1
        + %lower = OpBitField{extract} %uint %bits %u0 %u1
        + %upper = OpBitField{extract} %uint %bits %u1 %rest
        + %joined = OpBitFieldInsert %uint %lower %upper %u1 %rest
        + %same = OpBitcast %int %joined
        - %b = OpNot %int %i2
        + %b = OpNot %int %same
    """)
    m.check(MoveBitsAndBack(Use(m["b"], 0), move, Amount(1)))


@pytest.mark.parametrize(
    ("type_", "move", "amount"),
    [("bool", "rotate", 1), ("double", "rotate", 1), ("short", "reverse", 0), ("short", "rotate", 16)],
)
def test_refuses(type_, move, amount):
    m = Listing(f"""
        OpCapability Int16
        OpCapability Float64
        %short = OpTypeInt 16 1
        %double = OpTypeFloat 64
        %a = OpConstantNull %{type_}
        %b = OpCopyObject %{type_} %a
    """)
    assert m.refuses(MoveBitsAndBack(Use(m["b"], 0), move, Amount(amount)))
