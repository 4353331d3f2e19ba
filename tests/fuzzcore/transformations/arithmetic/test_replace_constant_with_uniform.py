import pytest

from fuzzcore.transformations.arithmetic.replace_constant_with_uniform import ReplaceConstantWithUniform
from tests.support.listing import Listing
from tests.support.uniform_block import BLOCK, FACTS, USE


def listing(body, use=USE):
    return Listing(BLOCK + use + body, uniforms=FACTS)


def test_loads_one_operand():
    m = listing("""
        + %element = OpAccessChain %uniform_int %block %u0
        + %two = OpLoad %int %element
        - %sum = OpIAdd %int %i2 %i2
        + %sum = OpIAdd %int %i2 %two
    """)
    m.check(ReplaceConstantWithUniform(m["sum"], 1, m["block"], (0,)))


@pytest.mark.parametrize(
    ("wanted", "constant", "held", "indices", "conversion"),
    [
        ("int", "i1", "float", (1, 1), "ConvertFToS"),
        ("uint", "u0", "float", (1, 0), "ConvertFToU"),
        ("float", "f1", "uint", (2, 0), "ConvertUToF"),
        ("float", "f2", "int", (0,), "ConvertSToF"),
        ("int", "i1", "uint", (2, 0), "Bitcast"),
    ],
)
def test_converts_a_uniform_of_another_type(wanted, constant, held, indices, conversion):
    m = listing(f"""
          %f2 = OpConstant %float 2
        + %element = OpAccessChain %uniform_{held} %block {" ".join(f"%u{n}" for n in indices)}
        + %loaded = OpLoad %{held} %element
        + %converted = Op{conversion} %{wanted} %loaded
        - %copy = OpCopyObject %{wanted} %{constant}
        + %copy = OpCopyObject %{wanted} %converted
    """)
    m.check(ReplaceConstantWithUniform(m["copy"], 0, m["block"], indices))


def test_loads_the_operand_of_a_phi_in_the_predecessor():
    m = listing("""
        + %element = OpAccessChain %uniform_int %block %u0
        + %two = OpLoad %int %element
          OpSelectionMerge %merge None
          OpBranchConditional %true %arm %merge
          %arm = OpLabel
          OpBranch %merge
          %merge = OpLabel
        - %phi = OpPhi %int %i2 %arm %i2 %entry
        + %phi = OpPhi %int %i2 %arm %two %entry
    """)
    m.check(ReplaceConstantWithUniform(m["phi"], 2, m["block"], (0,)))


@pytest.mark.parametrize(
    ("type_", "definition", "indices"),
    [
        ("int", "OpConstant %int 3", (0,)),
        ("int", "OpSpecConstant %int 2", (0,)),
        ("float", "OpConstant %float -0.0", (1, 0)),
        ("float", "OpConstant %float 100000", (2, 1)),
        ("long", "OpConstant %long 2", (0,)),
        ("bool", "OpConstantTrue %bool", (2, 0)),
        ("int", "OpConstant %int 2", (1,)),
    ],
)
def test_refuses_a_uniform_that_is_not_known_to_give_the_operand(type_, definition, indices):
    m = listing(f"""
        OpCapability Int64
        %long = OpTypeInt 64 1
        %c = {definition}
        %copy = OpCopyObject %{type_} %c
    """)
    assert m.refuses(ReplaceConstantWithUniform(m["copy"], 0, m["block"], indices))


def test_refuses_a_struct_index_and_what_is_no_operand():
    m = listing("")
    for user, slot in ((m["first_use"], 1), (m["first_use"], 9), (m["i0"], 0), (999, 0)):
        assert m.refuses(ReplaceConstantWithUniform(user, slot, m["block"], (1, 0)))


def test_refuses_the_first_use_of_a_descriptor():
    m = listing("%sum = OpIAdd %int %i2 %i2", use="")
    assert m.refuses(ReplaceConstantWithUniform(m["sum"], 0, m["block"], (0,)))


def test_refuses_unreachable_code():
    m = listing("OpReturn\n%orphan = OpLabel\n%sum = OpIAdd %int %i2 %i2")
    assert m.refuses(ReplaceConstantWithUniform(m["sum"], 0, m["block"], (0,)))
