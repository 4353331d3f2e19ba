from typing import get_args

from fuzzcore.rng import Rng
from fuzzcore.transformations.opaque._code import ALL_BITS, as_signed
from fuzzcore.transformations.opaque._known_bits import Bits, Name, Operation
from fuzzcore.transformations.opaque._sources import draw_word
from fuzzcore.transformations.opaque.replace_id_with_known_bits_expression import (
    ReplaceIdWithKnownBitsExpression as Replace,
)
from tests.support.listing import Listing


def digits(x):
    """The lowest first."""
    return f"{x:032b}"[::-1]


def number(text):
    return int(text[::-1], 2)


def field(k):
    return slice(k % 32, k % 32 + 1 + k // 3 % (32 - k % 32))


def inserted(x, k):
    place = field(k)
    return number(digits(k)[: place.start] + digits(x)[: place.stop - place.start] + digits(k)[place.stop :])


RESULTS = {
    "and": lambda x, k: x & k,
    "or": lambda x, k: x | k,
    "xor": lambda x, k: x ^ k,
    "add": lambda x, k: x + k,
    "multiply": lambda x, k: x * k,
    "shift_left": lambda x, k: x << k % 32,
    "shift_right": lambda x, k: x >> k % 32,
    "shift_arithmetic": lambda x, k: as_signed(x) >> k % 32,
    "rotate": lambda x, k: number(digits(x)[-k % 32 :] + digits(x)[: -k % 32]),
    "extract": lambda x, k: number(digits(x)[field(k)]),
    "extract_signed": lambda x, k: number(digits(x)[field(k)] + digits(x)[field(k)][-1] * 32),
    "insert": inserted,
    "not": lambda x, k: ~x,
    "negate": lambda x, k: -x,
    "reverse": lambda x, k: int(digits(x), 2),
    "bit_count": lambda x, k: x.bit_count(),
    "square": lambda x, k: x * x,
    "times_next": lambda x, k: x * (x + 1),
}


def test_an_index_gains_the_lowest_bit_of_an_even_product():
    m = Listing("""
          %local_pair = OpTypePointer Function %ivec2
          %pair = OpVariable %local_pair Function
          %source = OpIAdd %int %i1 %i2
        + %x = OpBitcast %uint %source
        + %next = OpIAdd %uint %x %u1
        + %even = OpIMul %uint %x %next
        + %zero = OpBitwiseAnd %uint %even %u1
        + %index = OpIAdd %int %i1 %zero
        - %use = OpAccessChain %local_int %pair %i1
        + %use = OpAccessChain %local_int %pair %index
    """)
    m.check(Replace(m["use"], 1, m["source"], (Operation("times_next", 0),), "mask", "add"))


def test_a_float_is_selected_unless_an_odd_number_is_zero():
    m = Listing("""
          %source = OpIAdd %int %i1 %i2
        + %x = OpBitcast %uint %source
        + %odd = OpBitwiseOr %uint %x %u1
        + %never = OpIEqual %bool %odd %u0
        + %same = OpSelect %float %never %f0 %f1
        - %use = OpFNegate %float %f1
        + %use = OpFNegate %float %same
    """)
    m.check(Replace(m["use"], 0, m["source"], (Operation("or", 1),), "impossible", "select"))


def test_every_result_has_its_known_bits():
    rng = Rng(1)
    for _ in range(3000):
        bits, words = Bits(), [0, ALL_BITS, *(rng.bits(32) for _ in range(8))]
        for _ in range(4):
            operation = Operation(rng.choice(get_args(Name)), draw_word(rng))
            bits = operation.bits_from(bits)
            words = [RESULTS[operation.name](x, operation.operand) & ALL_BITS for x in words]
            assert {x & bits.known for x in words} == {bits.surely}, operation


def test_refuses_no_use_an_undefined_source_no_known_bit_and_a_blend_for_another_type():
    m = Listing("%undefined = OpUndef %int\n%use = OpSNegate %int %i1")
    odd = (Operation("or", 1),)
    assert not m.refuses(Replace(m["use"], 0, m["i2"], odd, "mask", "add"))
    assert m.refuses(Replace(m["use"], 1, m["i2"], odd, "mask", "add"))
    assert m.refuses(Replace(m["use"], 0, m["undefined"], odd, "mask", "add"))
    assert m.refuses(Replace(m["use"], 0, m["i2"], (Operation("xor", 1),), "mask", "add"))
    assert m.refuses(Replace(m["use"], 0, m["i2"], odd, "mask", "and"))
