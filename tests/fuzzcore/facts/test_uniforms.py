import struct

import pytest

from fuzzcore.facts.uniforms import UniformFact, digest, facts_from_data, resolve
from tests.support.listing import Listing
from tests.support.uniform_block import BLOCK, FACTS, bits

SLOT = (0, 3)


def numbers(m, facts):
    return {known.indices: known.number for known in resolve(m.ctx, facts)}


def test_reads_data_by_offsets_and_strides():
    data = struct.pack("<i4x2fI12xI", 2, 0.0, 1.0, 1, 100_000)
    assert facts_from_data(Listing(BLOCK).ctx, SLOT, data) == FACTS


def test_knows_nothing_past_the_end_of_the_data_or_of_another_slot():
    ctx = Listing(BLOCK).ctx
    assert [fact.indices for fact in facts_from_data(ctx, SLOT, bytes(14))] == [(0,), (1, 0)]
    assert facts_from_data(ctx, (0, 4), bytes(64)) == facts_from_data(ctx, None, bytes(64)) == []


@pytest.mark.parametrize(("order", "expected"), [("ColMajor", [0, 1, 4, 5]), ("RowMajor", [0, 4, 1, 5])])
def test_reads_a_matrix_in_push_constants(order, expected):
    m = Listing(f"""
        OpDecorate %Push Block
        OpMemberDecorate %Push 0 Offset 0
        OpMemberDecorate %Push 0 MatrixStride 16
        OpMemberDecorate %Push 0 {order}
        %mat2 = OpTypeMatrix %vec2 2
        %Push = OpTypeStruct %mat2
        %pointer = OpTypePointer PushConstant %Push
        %push = OpVariable %pointer PushConstant
    """)
    facts = facts_from_data(m.ctx, None, struct.pack("<8f", *range(8)))
    assert list(numbers(m, facts).values()) == expected


@pytest.mark.parametrize(
    "fact",
    [
        UniformFact((0, 4), (0,), (1,)),
        UniformFact(SLOT, (3,), (1,)),
        UniformFact(SLOT, (1,), (1,)),
        UniformFact(SLOT, (0,), (1, 0)),
        UniformFact(SLOT, (1, 0), (1,)),
        *(UniformFact(SLOT, (1, 0), bits(float(text))) for text in ("nan", "inf", "-0")),
    ],
)
def test_leaves_out_what_does_not_fit_or_need_not_be_preserved(fact):
    assert resolve(Listing(BLOCK).ctx, [fact]) == []


def test_keeps_of_relaxed_members_only_what_low_precision_holds():
    relaxed = "OpMemberDecorate %Block 1 RelaxedPrecision\nOpMemberDecorate %Block 2 RelaxedPrecision"
    facts = [UniformFact(SLOT, (0,), (100_000,)), UniformFact(SLOT, (1, 0), bits(0.1)), *FACTS[2:]]
    assert len(numbers(Listing(BLOCK), facts)) == 5
    assert numbers(Listing(BLOCK + relaxed), facts) == {(0,): 100_000, (1, 1): 1.0, (2, 0): 1}


def test_knows_nothing_of_a_buffer_that_may_be_written_or_that_two_variables_share():
    alias = """
        OpDecorate %alias DescriptorSet 0
        OpDecorate %alias Binding 3
        %alias = OpVariable %uniform_Block Uniform
    """
    assert numbers(Listing(BLOCK + alias), FACTS) == {}
    assert numbers(Listing(BLOCK.replace("%Block Block", "%Block BufferBlock")), FACTS) == {}


def test_the_digest_depends_on_the_facts_and_not_on_their_order():
    assert digest(FACTS) == digest(FACTS[::-1]) != digest(FACTS[1:])
