from typing import get_args

import pytest

from fuzzcore.rng import Rng
from fuzzcore.transformations.opaque._code import ALL_BITS, as_signed
from fuzzcore.transformations.opaque._ranges import Name, Operation, Range
from fuzzcore.transformations.opaque._sources import draw_word
from fuzzcore.transformations.opaque.replace_id_with_range_expression import (
    ReplaceIdWithRangeExpression as Replace,
)
from tests.support.listing import Listing

BODY = """
    %variable = OpVariable %local_int Function
    %source = OpIAdd %int %i1 %i2
    %unset = OpLoad %int %variable
    %relaxed = OpIAdd %int %i1 %i1
    OpDecorate %relaxed RelaxedPrecision
    %use = OpSNegate %int %i1
    %late = OpIAdd %int %i2 %i2
"""
RESULTS = {
    "umin": min,
    "umax": max,
    "smin": lambda x, k: min(as_signed(x), as_signed(k)),
    "smax": lambda x, k: max(as_signed(x), as_signed(k)),
    "uclamp": lambda x, k: sorted((k // 2, x, k))[1],
    "sclamp": lambda x, k: sorted(map(as_signed, (~k, x, k)))[1],
    "umod": lambda x, k: x % k,
    "udiv": lambda x, k: x // k,
    "sdiv": lambda x, k: int(as_signed(x) / as_signed(k)),
    "and": lambda x, k: x & k,
    "add": lambda x, k: x + k,
    "multiply": lambda x, k: x * k,
    "shift_left": lambda x, k: x << k % 32,
    "shift_right": lambda x, k: x >> k % 32,
    "shift_arithmetic": lambda x, k: as_signed(x) >> k % 32,
    "negate": lambda x, k: -x,
    "not": lambda x, k: ~x,
    "abs": lambda x, k: abs(as_signed(x)),
    "sign": lambda x, k: sorted((-1, as_signed(x), 1))[1],
    "bit_count": lambda x, k: x.bit_count(),
    "lowest_bit": lambda x, k: (x & -x).bit_length() - 1,
    "highest_bit": lambda x, k: x.bit_length() - 1,
    "through_float": lambda x, k: x,
}


def step(m, source="source", operations=(("umod", 7),), blend="add", user="use"):
    return Replace(
        m[user], 0, m[source], tuple(Operation(*found) for found in operations), "above", False, blend
    )


def test_a_boolean_becomes_a_comparison_at_the_bound():
    m = Listing("""
        + %u7 = OpConstant %uint 7
        + %minus_six = OpConstant %uint 4294967290
          %source = OpIAdd %int %i1 %i2
        + %x = OpBitcast %uint %source
        + %rest = OpUMod %uint %x %u7
        + %negated = OpSNegate %uint %rest
        + %at_least = OpSGreaterThanEqual %bool %negated %minus_six
        - %use = OpLogicalNot %bool %true
        + %use = OpLogicalNot %bool %at_least
    """)
    operations = (Operation("umod", 7), Operation("negate", 0))
    m.check(Replace(m["use"], 0, m["source"], operations, "at_least", True, "whole"))


def test_an_integer_becomes_a_maximum_that_is_always_its_limit():
    m = Listing("""
        + %glsl = OpExtInstImport "GLSL.std.450"
        + %u32 = OpConstant %uint 32
        + %difference = OpConstant %uint 4294967266
          %source = OpIAdd %uint %u1 %u1
        + %x = OpCopyObject %uint %source
        + %count = OpBitCount %uint %x
        + %limit = OpExtInst %uint %glsl UMax %count %u32
        + %two = OpIAdd %int %limit %difference
        - %use = OpSNegate %int %i2
        + %use = OpSNegate %int %two
    """)
    m.check(Replace(m["use"], 0, m["source"], (Operation("bit_count", 0),), "max", False, "whole"))


def test_every_result_lies_in_its_range():
    rng, seen = Rng(1), set()
    for _ in range(3000):
        bounds, words = Range(), [0, ALL_BITS, 1 << 31, (1 << 31) - 1, *(draw_word(rng) for _ in range(8))]
        for _ in range(4):
            operation = Operation(rng.choice(get_args(Name)), draw_word(rng))
            if after := operation.range_from(bounds):
                seen.add(operation.name)
                bounds, words = (
                    after,
                    [RESULTS[operation.name](x, operation.operand) & ALL_BITS for x in words],
                )
                for signed, numbers in ((False, words), (True, list(map(as_signed, words)))):
                    low, high = bounds.read(signed)
                    assert low <= min(numbers) <= max(numbers) <= high, operation
    assert seen == set(RESULTS)


@pytest.mark.parametrize("source", ["unset", "relaxed", "late", "f1", "int"])
def test_refuses_a_source_that_is_no_available_integer_with_one_value(source):
    m = Listing(BODY)
    assert not m.refuses(step(m))
    assert m.refuses(step(m, source))


def test_refuses_an_irrelevant_source():
    m = Listing(BODY)
    m.ctx.facts.mark_irrelevant(m["i2"])
    assert m.refuses(step(m))


def test_any_integer_will_do_in_a_dead_block():
    m = Listing(BODY).dead("entry")
    assert not m.refuses(step(m, "unset"))


@pytest.mark.parametrize(
    "first", [("umod", 0), ("udiv", 0), ("sdiv", 0), ("sdiv", ALL_BITS), ("abs", 0), ("through_float", 0)]
)
def test_refuses_an_operation_that_may_be_undefined_or_inexact(first):
    m = Listing(BODY)
    assert m.refuses(step(m, operations=(first, ("umod", 7))))


def test_refuses_no_bound_no_use_and_a_blend_for_another_type():
    m = Listing(BODY)
    assert m.refuses(step(m, operations=(("add", 1),)))
    assert m.refuses(step(m, user="unset"))
    assert m.refuses(step(m, blend="and"))
