import pytest

from fuzzcore.spirv.enums import Op
from fuzzcore.transformations.synonyms.record_synonymous_constants import (
    RecordSynonymousConstants,
    interchange_signedness_of_integer_operands,
    interchange_zero_like_constants,
)
from tests.support.listing import Listing

CONSTANTS = """
    OpCapability Int16
    %short = OpTypeInt 16 1
    %ushort = OpTypeInt 16 0
    %uvec2 = OpTypeVector %uint 2
    %box = OpTypeStruct %float %ivec2
    %lookalike = OpTypeStruct %float %ivec2
    %minus_one = OpConstant %short -1
    %all_ones = OpConstant %ushort 65535
    %short_one = OpConstant %short 1
    %minus_zero = OpConstant %float -0.0
    %also_true = OpConstantTrue %bool
    %null_bool = OpConstantNull %bool
    %null_float = OpConstantNull %float
    %null_vector = OpConstantNull %ivec2
    %null_box = OpConstantNull %box
    %null_lookalike = OpConstantNull %lookalike
    %zero_box = OpConstantComposite %box %f0 %null_vector
    %signed = OpConstantComposite %ivec2 %i0 %i1
    %unsigned = OpConstantComposite %uvec2 %u0 %u1
    %unknown = OpUndef %int
    %half_known = OpConstantComposite %ivec2 %i0 %unknown
    %special = OpSpecConstant %int 0
    %computed = OpCopyObject %int %i0
"""


@pytest.mark.parametrize(
    "pair",
    [
        "i1 u1",
        "minus_one all_ones",
        "f0 null_float",
        "false null_bool",
        "true also_true",
        "signed unsigned",
        "zero_box null_box",
    ],
)
def test_records(pair):
    m = Listing(CONSTANTS)
    ids = [m[name] for name in pair.split()]
    m.check(RecordSynonymousConstants(*ids))
    assert m.ctx.facts.synonyms.hold(*ids)
    assert m.refuses(RecordSynonymousConstants(*ids))


@pytest.mark.parametrize(
    "pair",
    [
        "i1 i1",
        "i1 u0",
        "i0 f0",
        "i1 short_one",
        "true null_bool",
        "minus_zero null_float",
        "minus_zero f0",
        "signed null_vector",
        "half_known null_vector",
        "null_box null_lookalike",
        "special i0",
        "computed i0",
        "unknown i0",
        "int i0",
    ],
)
def test_refuses(pair):
    m = Listing(CONSTANTS)
    assert m.refuses(RecordSynonymousConstants(*(m[name] for name in pair.split())))


def test_refuses_an_irrelevant_constant():
    m = Listing("")
    m.ctx.facts.mark_irrelevant(m["u1"])
    assert m.refuses(RecordSynonymousConstants(m["i1"], m["u1"]))


def test_zeros_and_nulls_change_places():
    m = Listing(CONSTANTS + "%use = OpCompositeInsert %box %f0 %null_box 0")
    m.run_pass(interchange_zero_like_constants)
    use = m.instruction("%use")
    assert use.inserted == m["null_float"]
    assert m.ctx.places[use.composite].opcode == Op.ConstantComposite


def test_signedness_changes_only_where_it_does_not_matter():
    m = Listing(CONSTANTS + "%sum = OpIAdd %ivec2 %signed %half_known\n%quotient = OpUDiv %uint %u0 %u1")
    m.run_pass(interchange_signedness_of_integer_operands)
    assert m.instruction("%sum").ids == [m["unsigned"], m["half_known"]]
    assert m.instruction("%quotient").ids == [m["u0"], m["u1"]]
