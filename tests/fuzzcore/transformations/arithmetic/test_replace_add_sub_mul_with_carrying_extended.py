import pytest

from fuzzcore.transformations.arithmetic.replace_add_sub_mul_with_carrying_extended import (
    ReplaceAddSubMulWithCarryingExtended,
)
from tests.support.listing import Listing


@pytest.mark.parametrize(
    ("plain", "extended", "type_", "operands"),
    [
        ("OpIAdd", "OpIAddCarry", "%uint", "%u0 %u1"),
        ("OpISub", "OpISubBorrow", "%uint", "%u0 %u1"),
        ("OpIMul", "OpUMulExtended", "%uint", "%u0 %u1"),
        ("OpIMul", "OpSMulExtended", "%int", "%i1 %i2"),
    ],
)
def test_each_operation(plain, extended, type_, operands):
    m = Listing(f"""
        + %halves = OpTypeStruct {type_} {type_}
        - %x = {plain} {type_} {operands}
        + %pair = {extended} %halves {operands}
        + %x = OpCompositeExtract {type_} %pair 0
    """)
    m.check(ReplaceAddSubMulWithCarryingExtended(m["x"], signed=type_ == "%int"))


def test_signed_vectors_are_cast_and_a_promise_is_dropped():
    m = Listing(
        """
        - OpDecorate %x NoSignedWrap
          %uvec2 = OpTypeVector %uint 2
          %signed = OpConstantComposite %ivec2 %i1 %i2
          %unsigned = OpConstantComposite %uvec2 %u0 %u1
        + %halves = OpTypeStruct %uvec2 %uvec2
        - %x = OpISub %ivec2 %signed %unsigned
        + %cast = OpBitcast %uvec2 %signed
        + %pair = OpISubBorrow %halves %cast %unsigned
        + %low = OpCompositeExtract %uvec2 %pair 0
        + %x = OpBitcast %ivec2 %low
        """,
        "vulkan1.2",
    )
    m.check(ReplaceAddSubMulWithCarryingExtended(m["x"]))


@pytest.mark.parametrize(
    ("operation", "signed"), [("sum", True), ("floats", False), ("i1", False), ("unreachable", False)]
)
def test_refuses(operation, signed):
    m = Listing("""
        %sum = OpIAdd %int %i1 %i1
        %floats = OpFAdd %float %f1 %f1
        OpReturn
        %lost = OpLabel
        %unreachable = OpIAdd %int %i1 %i1
    """)
    assert m.refuses(ReplaceAddSubMulWithCarryingExtended(m[operation], signed))
