import pytest

from fuzzcore.transformations.checked._terms import Term, type_name, type_named
from fuzzcore.transformations.checked.add_checked_expression import AddCheckedExpression as Check
from tests.support.listing import Listing
from tests.support.uniform_block import BLOCK, FACTS, USE, bits

ONE = Term("constant", "uint32", (), (1,))
SUM = "%use = OpIAdd %int %i1 %i2"


def number(value):
    return Term("constant", "float32", (), bits(value))


def test_an_integer_is_flipped_unless_a_uniform_gives_what_it_must():
    m = Listing(
        f"""{BLOCK}{USE}
        + %element = OpAccessChain %uniform_int %block %u0
        + %two = OpLoad %int %element
        + %least = OpBitwiseAnd %uint %two %u1
        + %is_right = OpIEqual %bool %least %u0
        + %spoilt = OpNot %int %i1
        + %checked = OpSelect %int %is_right %i1 %spoilt
        - %use = OpIAdd %int %i1 %i2
        + %use = OpIAdd %int %checked %i2
        """,
        uniforms=FACTS,
    )
    terms = (Term("uniform", "sint32", (), (m["block"], 0)), ONE, Term("BitwiseAnd", "uint32", (0, 1)))
    m.check(Check(m["use"], 0, terms, (0,)))


def test_a_float_goes_to_the_far_end_and_a_width_brings_its_capability():
    m = Listing("""
        + OpCapability Int16
        + %short = OpTypeInt 16 1
        + %minus_one = OpConstant %short -1
        + %one = OpConstant %short 1
        + %half = OpConstant %float 0.5
        + %negated = OpSNegate %short %minus_one
        + %is_right = OpIEqual %bool %negated %one
        + %is_low = OpFOrdLessThan %bool %f1 %half
        + %spoilt = OpSelect %float %is_low %f1 %f0
        + %checked = OpSelect %float %is_right %f1 %spoilt
        - %use = OpFNegate %float %f1
        + %use = OpFNegate %float %checked
    """)
    terms = (Term("constant", "sint16", (), (0xFFFF,)), Term("SNegate", "sint16", (0,)))
    m.check(Check(m["use"], 0, terms, (1,)))


def test_the_expected_value_is_checked():
    m, terms = Listing(SUM), (ONE, Term("IAdd", "uint32", (0, 0)))
    assert not m.refuses(Check(m["use"], 0, terms, (2,)))
    assert m.refuses(Check(m["use"], 0, terms, (3,)))
    assert m.refuses(Check(m["use"], 2, terms, (2,)))


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ((), ()),
        ((ONE, Term("IAdd", "uint32", (0, 1))), (2,)),
        ((ONE, Term("IAdd", "uint32", (0,))), (1,)),
        ((ONE, Term("IAdd", "uint33", (0, 0))), (2,)),
        ((ONE, Term("IAdd", "float32", (0, 0))), bits(2)),
        ((ONE, Term("AtomicIAdd", "uint32", (0, 0))), (2,)),
        ((Term("constant", "uint8", (), (256,)),), (256,)),
        ((Term("constant", "uint32x2", (), (1,)),), (1,)),
        ((Term("uniform", "uint32", (), (99, 0)),), (0,)),
        ((Term("constant", "uint16", (), (3,)), Term("BitCount", "uint16", (0,))), (2,)),
        ((Term("zero", "uint32"),), (0,)),
    ],
)
def test_refuses_what_is_malformed_or_cannot_be_loaded(terms, expected):
    m = Listing(SUM)
    assert m.refuses(Check(m["use"], 0, terms, expected))


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ((ONE, Term("constant", "uint32", (), (0,)), Term("UDiv", "uint32", (0, 1))), (0,)),
        ((ONE, Term("constant", "uint32", (), (32,)), Term("ShiftLeftLogical", "uint32", (0, 1))), (1,)),
        ((number(1), number(3), Term("FDiv", "float32", (0, 1))), bits(1 / 3)),
        ((number(1e-40), Term("FNegate", "float32", (0,))), bits(-1e-40)),
        ((number(0), Term("Bitcast", "uint32", (0,))), (0,)),
        (
            (number(2.0**40), number(1), Term("FSub", "float32", (0, 0)), Term("FAdd", "float32", (2, 1))),
            bits(1),
        ),
    ],
)
def test_refuses_what_correct_drivers_may_differ_on(terms, expected):
    m = Listing(SUM)
    assert m.refuses(Check(m["use"], 0, terms, expected))


def test_one_condition_selects_vectors_only_from_version_1_4():
    pair = Term("constant", "uint32x2", (), (1, 2))
    terms = (Term("constant", "bool", (), (1,)), pair, Term("Select", "uint32x2", (0, 1, 1)))
    old, new = Listing(SUM), Listing(SUM, "vulkan1.2")
    assert old.refuses(Check(old["use"], 0, terms, (1, 2)))
    assert not new.refuses(Check(new["use"], 0, terms, (1, 2)))


@pytest.mark.parametrize("name", ["bool", "boolx4", "sint8", "uint64x3", "float16x3x2", "float32,sint32"])
def test_a_types_name_reads_back(name):
    assert type_name(type_named(name)) == name
