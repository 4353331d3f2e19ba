import operator
from typing import get_args

import pytest

from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.types import Type
from fuzzcore.transformations.opaque._sources import draw_word
from fuzzcore.transformations.opaque._spec_expressions import SPEC_IDS, Name, Operation, _arithmetic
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
    assert 1000 < min(numbers) < max(numbers) < 2047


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
    m = Listing(f"OpDecorate %theirs SpecId {SPEC_IDS[30]}\n%theirs = OpSpecConstant %int 1\n{USE}")
    assert not m.refuses(Replace(m["use"], 0, (), False))
    assert m.refuses(Replace(m["use"], 1, (), False))
    assert m.refuses(Replace(m["use"], 0, (Operation("not", 0),) * 6, False))
    assert m.refuses(Replace(m["use"], 0, (), True))


RESULTS = {
    Op.Not: operator.invert,
    Op.SNegate: operator.neg,
    Op.BitwiseAnd: operator.and_,
    Op.BitwiseOr: operator.or_,
    Op.BitwiseXor: operator.xor,
    Op.IAdd: operator.add,
    Op.ISub: operator.sub,
    Op.IMul: operator.mul,
    Op.UDiv: operator.floordiv,
    Op.SDiv: lambda a, b: a // b if a >= 0 else -(-a // b),
    Op.ShiftLeftLogical: operator.lshift,
    **dict.fromkeys((Op.ShiftRightLogical, Op.ShiftRightArithmetic), operator.rshift),
    **dict.fromkeys((Op.UMod, Op.SRem, Op.SMod), operator.mod),
}


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("width", [8, 16, 32, 64])
def test_arithmetic_gives_the_wanted_integer_in_every_width(width, signed):
    rng, type_, checked = Rng(width), Type(1, Op.TypeInt), 0
    type_.width, type_.signed = width, signed

    def wrapped(number):
        return type_.decode(type_.encode(number))

    for _ in range(2000):
        wanted = wrapped(rng.choice((1, -1, 1 << 32)) * draw_word(rng))
        if split := _arithmetic(rng.choice(get_args(Name)), type_, wanted, draw_word(rng)):
            opcode, operands = split
            assert wrapped(RESULTS[opcode](*map(wrapped, operands))) == wanted, split
            assert opcode not in (Op.SRem, Op.SMod) or min(map(wrapped, operands)) >= 0
            checked += 1
    assert checked > 800
