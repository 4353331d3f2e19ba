import pytest

from fuzzcore.transformations.declarations.add_spec_constant_op import AddSpecConstantOp
from tests.support.listing import Listing


@pytest.mark.parametrize(
    ("constant", "operation", "there", "back"),
    [
        ("special", "add", "%int IAdd %special %i1", "%int ISub %there %i1"),
        ("i2", "subtract", "%int ISub %i2 %i1", "%int IAdd %there %i1"),
        ("u0", "xor", "%uint BitwiseXor %u0 %u1", "%uint BitwiseXor %there %u1"),
        ("pair", "negate", "%ivec2 SNegate %pair", "%ivec2 SNegate %there"),
        ("i2", "not", "%int Not %i2", "%int Not %there"),
        ("false", "xor", "%bool LogicalNotEqual %false %true", "%bool LogicalNotEqual %there %true"),
        ("true", "not", "%bool LogicalNot %true", "%bool LogicalNot %there"),
    ],
)
def test_there_and_back(constant, operation, there, back):
    m = Listing(f"""
          %special = OpSpecConstant %int 5
          %pair = OpConstantComposite %ivec2 %i1 %i2
        + %there = OpSpecConstantOp {there}
        + %back = OpSpecConstantOp {back}
    """)
    m.check(AddSpecConstantOp(m[constant], operation, 1))
    assert m.ctx.facts.synonyms.of(m[constant]) == [m["back"]]


@pytest.mark.parametrize("constant", ["f1", "true", "sum", "unknown", "partly", "i2", "size", "int"])
def test_refuses(constant):
    m = Listing("""
        OpEntryPoint GLCompute %main "main"
        OpDecorate %size BuiltIn WorkgroupSize
        %uvec3 = OpTypeVector %uint 3
        %size = OpConstantComposite %uvec3 %u1 %u1 %u1
        %unknown = OpUndef %int
        %partly = OpConstantComposite %ivec2 %i1 %unknown
        %sum = OpIAdd %int %i1 %i1
    """)
    m.ctx.facts.mark_irrelevant(m["i2"])
    assert m.refuses(AddSpecConstantOp(m[constant], "add"))
