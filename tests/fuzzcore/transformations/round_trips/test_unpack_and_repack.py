import pytest

from fuzzcore.transformations.round_trips._uses import Use
from fuzzcore.transformations.round_trips.unpack_and_repack import UnpackAndRepack
from tests.support.listing import Listing


@pytest.mark.parametrize(("name", "vector"), [("Unorm4x8", "vec4"), ("Unorm2x16", "vec2")])
def test_a_relaxed_float_goes_as_bits_at_full_precision(name, vector):
    m = Listing(f"""
        + %glsl = OpExtInstImport "GLSL.std.450"
          OpDecorate %a RelaxedPrecision
          %a = OpFAdd %float %f1 %f1
        + %bits = OpBitcast %uint %a
        + %floats = OpExtInst %{vector} %glsl Unpack{name} %bits
        + %packed = OpExtInst %uint %glsl Pack{name} %floats
        + %same = OpBitcast %float %packed
        - %b = OpFNegate %float %a
        + %b = OpFNegate %float %same
    """)
    m.check(UnpackAndRepack(Use(m["b"], 0), name.lower()))


@pytest.mark.parametrize(
    ("name", "vector", "ones"), [("Snorm4x8", "vec4", "0x01010101"), ("Snorm2x16", "vec2", "0x00010001")]
)
def test_no_snorm_is_the_most_negative(name, vector, ones):
    m = Listing(f"""
        + %glsl = OpExtInstImport "GLSL.std.450"
        + %ones = OpConstant %uint {ones}
        + %odd = OpBitwiseOr %uint %u1 %ones
        + %floats = OpExtInst %{vector} %glsl Unpack{name} %odd
        + %packed = OpExtInst %uint %glsl Pack{name} %floats
        + %changed = OpBitwiseXor %uint %odd %u1
        + %same = OpBitwiseXor %uint %packed %changed
        - %b = OpNot %uint %u1
        + %b = OpNot %uint %same
    """)
    m.check(UnpackAndRepack(Use(m["b"], 0), name.lower()))


def test_both_halves_are_normal_numbers():
    m = Listing("""
        + %glsl = OpExtInstImport "GLSL.std.450"
        + %ones = OpConstant %uint 0x20002000
        + %mask = OpConstant %uint 0xBFFFBFFF
        + %set = OpBitwiseOr %uint %u1 %ones
        + %normal = OpBitwiseAnd %uint %set %mask
        + %floats = OpExtInst %vec2 %glsl UnpackHalf2x16 %normal
        + %packed = OpExtInst %uint %glsl PackHalf2x16 %floats
        + %changed = OpBitwiseXor %uint %normal %u1
        + %same = OpBitwiseXor %uint %packed %changed
        - %b = OpNot %uint %u1
        + %b = OpNot %uint %same
    """)
    m.check(UnpackAndRepack(Use(m["b"], 0), "half2x16"))


@pytest.mark.parametrize("type_", ["bool", "vec2", "double"])
def test_refuses_what_is_not_one_word(type_):
    m = Listing(f"""
        OpCapability Float64
        %double = OpTypeFloat 64
        %a = OpConstantNull %{type_}
        %b = OpCopyObject %{type_} %a
    """)
    assert m.refuses(UnpackAndRepack(Use(m["b"], 0), "unorm4x8"))
