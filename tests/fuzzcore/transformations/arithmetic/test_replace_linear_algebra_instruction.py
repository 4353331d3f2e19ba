import functools
import operator

import pytest

from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.transformations.arithmetic.replace_linear_algebra_instruction import (
    ReplaceLinearAlgebraInstruction,
    replace_linear_algebra_instructions,
)
from tests.support.listing import Listing

# %wide has the columns (1, 2), (3, 4) and (5, 6); %tall has (1, 2, 3) and (6, 4, 1).
VALUES = (
    "".join(f"%c{n} = OpConstant %float {n}\n" for n in range(1, 7))
    + """
    %vec3 = OpTypeVector %float 3
    %mat2x2 = OpTypeMatrix %vec2 2
    %mat3x2 = OpTypeMatrix %vec2 3
    %mat2x3 = OpTypeMatrix %vec3 2
    %v12 = OpConstantComposite %vec2 %c1 %c2
    %v34 = OpConstantComposite %vec2 %c3 %c4
    %v56 = OpConstantComposite %vec2 %c5 %c6
    %v123 = OpConstantComposite %vec3 %c1 %c2 %c3
    %v641 = OpConstantComposite %vec3 %c6 %c4 %c1
    %wide = OpConstantComposite %mat3x2 %v12 %v34 %v56
    %tall = OpConstantComposite %mat2x3 %v123 %v641
"""
)


def evaluate(ctx, id_):
    found = ctx.places[id_]
    values = [evaluate(ctx, operand) for operand in found.ids]
    if found.opcode in (Op.ConstantComposite, Op.CompositeConstruct):
        return values
    if found.opcode == Op.CompositeExtract:
        return functools.reduce(operator.getitem, found.indices, values[0])
    if found.opcode == Op.Constant:
        return ctx.constant(id_)
    return {Op.FAdd: operator.add, Op.FMul: operator.mul}[found.opcode](*values)


def test_a_dot_product_stays_precise():
    m = Listing(f"""{VALUES}
          OpDecorate %dot NoContraction
        + OpDecorate %xx NoContraction
        + OpDecorate %yy NoContraction
        - %dot = OpDot %float %v12 %v34
        + %x1 = OpCompositeExtract %float %v12 0
        + %x2 = OpCompositeExtract %float %v34 0
        + %xx = OpFMul %float %x1 %x2
        + %y1 = OpCompositeExtract %float %v12 1
        + %y2 = OpCompositeExtract %float %v34 1
        + %yy = OpFMul %float %y1 %y2
        + %dot = OpFAdd %float %xx %yy
    """)
    m.check(ReplaceLinearAlgebraInstruction(m["dot"]))


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("OpTranspose %mat2x3 %wide", [[1, 3, 5], [2, 4, 6]]),
        ("OpVectorTimesScalar %vec3 %v641 %c2", [12, 8, 2]),
        ("OpMatrixTimesScalar %mat2x3 %tall %c3", [[3, 6, 9], [18, 12, 3]]),
        ("OpOuterProduct %mat3x2 %v34 %v641", [[18, 24], [12, 16], [3, 4]]),
        ("OpDot %float %v123 %v641", 17),
        ("OpVectorTimesMatrix %vec3 %v12 %wide", [5, 11, 17]),
        ("OpMatrixTimesVector %vec2 %wide %v123", [22, 28]),
        ("OpMatrixTimesMatrix %mat2x2 %wide %tall", [[22, 28], [23, 34]]),
    ],
)
def test_each_operation_gives_the_right_value(instruction, expected):
    m = Listing(f"{VALUES}%x = {instruction}")
    step = ReplaceLinearAlgebraInstruction(m["x"])
    assert step.is_inexact(m.ctx) != instruction.startswith("OpTranspose")
    assert m.run_pass(replace_linear_algebra_instructions) == [step]
    assert evaluate(m.ctx, m["x"]) == expected


@pytest.mark.parametrize("operation", ["v12", "sum", "promised", "unreachable"])
def test_refuses(operation):
    m = Listing(f"""{VALUES}
        %sum = OpFAdd %vec2 %v12 %v12
        %promised = OpDot %float %v12 %v12
        OpReturn
        %lost = OpLabel
        %unreachable = OpDot %float %v12 %v12
    """)
    m.ctx.edit.decorate(m["promised"], Decoration.FPFastMathMode, 1)
    assert m.refuses(ReplaceLinearAlgebraInstruction(m[operation]))
