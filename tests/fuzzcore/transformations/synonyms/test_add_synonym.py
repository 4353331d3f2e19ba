import pytest

from fuzzcore.transformations.synonyms.add_synonym import AddSynonym
from tests.support.listing import Listing


@pytest.mark.parametrize(
    ("value", "operation", "instruction", "inexact"),
    [
        ("f1", "copy", "OpCopyObject %float %f1", False),
        ("i2", "add_zero", "OpIAdd %int %i2 %i0", False),
        ("i2", "sub_zero", "OpISub %int %i2 %i0", False),
        ("i2", "mul_one", "OpIMul %int %i2 %i1", False),
        ("i2", "and", "OpBitwiseAnd %int %i2 %ones", False),
        ("i2", "or", "OpBitwiseOr %int %i2 %i0", False),
        ("i2", "xor", "OpBitwiseXor %int %i2 %i0", False),
        ("f1", "add_zero", "OpFAdd %float %f1 %f0", True),
        ("f1", "sub_zero", "OpFSub %float %f1 %f0", True),
        ("f0", "mul_one", "OpFMul %float %f0 %f1", True),
        ("false", "and", "OpLogicalAnd %bool %false %true", False),
        ("true", "or", "OpLogicalOr %bool %true %false", False),
        ("true", "xor", "OpLogicalNotEqual %bool %true %false", False),
    ],
)
def test_each_identity(value, operation, instruction, inexact):
    m = Listing(f"""
          %ones = OpConstant %int -1
        + %same = {instruction}
    """)
    (step,) = m.check(AddSynonym(m[value], operation, m.before("OpReturn")))
    assert step.inexact == inexact
    assert m.ctx.facts.synonyms.of(m[value]) == [m["same"]]


def test_declares_the_constant_and_keeps_non_uniform():
    m = Listing(
        """
          OpCapability ShaderNonUniform
          OpDecorate %v NonUniform
        + OpDecorate %same NonUniform
        + %ones = OpConstantComposite %ivec2 %i1 %i1
          %v = OpCompositeConstruct %ivec2 %i0 %i2
        + %same = OpIMul %ivec2 %v %ones
        """,
        "vulkan1.2",
    )
    m.check(AddSynonym(m["v"], "mul_one", m.before("OpReturn")))


def test_the_copy_of_an_undef_is_irrelevant_and_no_synonym():
    m = Listing("""
          %unknown = OpUndef %int
        + %same = OpCopyObject %int %unknown
    """)
    m.check(AddSynonym(m["unknown"], "copy", m.before("OpReturn")))
    assert m.ctx.facts.synonyms.of(m["same"]) == []
    assert m.ctx.facts.is_irrelevant(m["same"])


@pytest.mark.parametrize(
    ("value", "operation", "before"),
    [
        ("a", "copy", "%a"),
        ("i1", "copy", "%variable"),
        ("variable", "copy", "OpReturn"),
        ("int", "copy", "OpReturn"),
        ("f1", "xor", "OpReturn"),
        ("true", "add_zero", "OpReturn"),
    ],
)
def test_refuses(value, operation, before):
    m = Listing("""
        %variable = OpVariable %local_int Function
        %a = OpIAdd %int %i1 %i1
    """)
    assert m.refuses(AddSynonym(m[value], operation, m.before(before)))
