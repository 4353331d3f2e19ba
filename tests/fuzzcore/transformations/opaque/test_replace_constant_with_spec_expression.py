import pytest

from fuzzcore.spirv.enums import Decoration
from fuzzcore.transformations.opaque._spec_expressions import FIRST_SPEC_ID, Operation
from fuzzcore.transformations.opaque.replace_constant_with_spec_expression import (
    ReplaceConstantWithSpecExpression as Replace,
)
from fuzzcore.transformations.opaque.replace_constant_with_spec_expression import add_spec_expressions
from tests.support.listing import Listing

USE = "%use = OpSNegate %int %i2"


def test_an_integer_becomes_a_tree():
    m = Listing("""
        + %minus_seven = OpSpecConstant %int -7
        + %seven = OpSpecConstantOp %int SNegate %minus_seven
        + %five = OpSpecConstant %int 5
        + %two = OpSpecConstantOp %int ISub %seven %five
        - %use = OpSNegate %int %i2
        + %use = OpSNegate %int %two
    """)
    m.check(Replace(m["use"], 0, (Operation("subtract", 5), Operation("negate", 0)), False))


def test_a_composite_is_declared_again_and_an_operation_for_integers_is_passed_over():
    m = Listing("""
          %pair = OpConstantComposite %vec2 %f0 %f1
        + %no = OpSpecConstantFalse %bool
        + %one = OpSpecConstant %float 1
        + %chosen = OpSpecConstantOp %float Select %no %f0 %one
        + %again = OpSpecConstantComposite %vec2 %f0 %chosen
        - %use = OpFNegate %vec2 %pair
        + %use = OpFNegate %vec2 %again
    """)
    m.check(Replace(m["use"], 0, (Operation("add", 1), Operation("select", 0)), False, component=1))


def test_a_new_constant_may_have_a_spec_id_of_its_own():
    m = Listing(USE)
    for seed in range(8):
        m.ctx.edit.set_operand(m.instruction("%use"), 0, m["i2"])
        m.run_pass(add_spec_expressions, seed)
    numbers = [a.operands[2] for a in m.ctx.module.annotations if a.operands[1] == Decoration.SpecId]
    assert len(set(numbers)) == len(numbers) > 1
    assert min(numbers) > FIRST_SPEC_ID


@pytest.mark.parametrize(
    "definition",
    [
        "OpSpecConstant %int 1",
        "OpUndef %int",
        "OpCopyObject %int %i1",
        "OpConstantNull %ivec2",
        "OpConstantComposite %ivec2 %undefined %i1",
    ],
)
def test_refuses_an_operand_with_no_known_scalar(definition):
    m = Listing(
        f"%undefined = OpUndef %int\n%value = {definition}\n%use = OpNot {definition.split()[1]} %value"
    )
    assert m.refuses(Replace(m["use"], 0, (), False))


def test_refuses_no_use_too_many_operations_and_spec_ids_that_a_pipeline_might_set():
    m = Listing(f"OpDecorate %theirs SpecId {FIRST_SPEC_ID + 30}\n%theirs = OpSpecConstant %int 1\n{USE}")
    assert not m.refuses(Replace(m["use"], 0, (), False))
    assert m.refuses(Replace(m["use"], 1, (), False))
    assert m.refuses(Replace(m["use"], 0, (Operation("not", 0),) * 6, False))
    assert m.refuses(Replace(m["use"], 0, (), True))
