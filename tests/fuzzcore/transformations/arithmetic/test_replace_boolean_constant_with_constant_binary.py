import pytest

from fuzzcore.transformations.arithmetic.replace_boolean_constant_with_constant_binary import (
    ReplaceBooleanConstantWithConstantBinary as Replace,
)
from tests.support.listing import Listing
from tests.support.uniform_block import bits

MINUS_ONE = (0xFFFFFFFF,)


def test_compares_in_front_of_the_merge_instruction():
    m = Listing("""
        + %half = OpConstant %float 0.5
        + %less = OpFOrdLessThan %bool %half %f1
          OpSelectionMerge %merge None
        - OpBranchConditional %true %merge %arm
        + OpBranchConditional %less %merge %arm
          %arm = OpLabel
          OpBranch %merge
          %merge = OpLabel
    """)
    m.check(Replace(m.at("OpBranchConditional"), 0, "FOrdLessThan", m["float"], bits(0.5), bits(1)))


def test_compares_for_a_phi_in_the_predecessor():
    m = Listing("""
        + %equal = OpIEqual %bool %i0 %i1
          OpBranch %next
          %next = OpLabel
        - %phi = OpPhi %bool %false %entry
        + %phi = OpPhi %bool %equal %entry
    """)
    m.check(Replace(m["phi"], 0, "IEqual", m["int"], (0,), (1,)))


@pytest.mark.parametrize("type_", ["int", "uint"])
def test_the_opcode_and_not_the_type_decides_signedness(type_):
    m = Listing("%not = OpLogicalNot %bool %true")
    names = ["SLessThan", "ULessThan", "SGreaterThan", "UGreaterThan"]
    true = [name for name in names if not m.refuses(Replace(m["not"], 0, name, m[type_], MINUS_ONE, (1,)))]
    assert true == ["SLessThan", "UGreaterThan"]


@pytest.mark.parametrize(
    ("comparison", "type_", "left", "right"),
    [
        ("IEqual", "int", (0,), (1,)),
        ("IAdd", "int", (0,), (1,)),
        ("FOrdLessThan", "int", (0,), (1,)),
        ("INotEqual", "float", bits(0), bits(1)),
        ("INotEqual", "ivec2", (0,), (1,)),
        ("INotEqual", "i1", (0,), (1,)),
        ("INotEqual", "int", (0, 0), (1, 0)),
        ("INotEqual", "int", (1 << 32,), (1,)),
        ("FOrdLessThan", "float", bits(0), (1,)),
        ("FOrdLessThan", "float", bits(0), bits(float("inf"))),
        ("FUnordNotEqual", "float", bits(0), bits(float("nan"))),
    ],
)
def test_refuses_a_comparison_that_is_not_surely_true(comparison, type_, left, right):
    m = Listing("%not = OpLogicalNot %bool %true")
    assert m.refuses(Replace(m["not"], 0, comparison, m[type_], left, right))


def test_refuses_what_is_no_reachable_use_of_a_known_boolean():
    m = Listing("""
        %local_bool = OpTypePointer Function %bool
        %special = OpSpecConstantTrue %bool
        %variable = OpVariable %local_bool Function %true
        %unknown = OpLogicalNot %bool %special
        %number = OpSNegate %int %i1
        OpReturn
        %orphan = OpLabel
        %unreached = OpLogicalNot %bool %true
    """)
    for user, slot in (
        (m["variable"], 1),
        (m["unknown"], 0),
        (m["number"], 0),
        (m["unreached"], 0),
        (999, 0),
    ):
        assert m.refuses(Replace(user, slot, "IEqual", m["int"], (1,), (1,)))
