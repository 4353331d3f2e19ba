import pytest

from fuzzcore.transformations.arithmetic.swap_commutable_operands import SwapCommutableOperands
from tests.support.listing import Listing

GLSL = '%glsl = OpExtInstImport "GLSL.std.450"'


@pytest.mark.parametrize(
    ("head", "first", "second"),
    [
        ("OpIAdd %int", "%i1", "%u0"),
        ("OpFMul %float", "%f0", "%f1"),
        ("OpLogicalAnd %bool", "%true", "%false"),
        ("OpFUnordNotEqual %bool", "%f0", "%f1"),
        ("OpExtInst %int %glsl SMin", "%i1", "%i2"),
    ],
)
def test_swaps(head, first, second):
    m = Listing(f"""{GLSL}
        - %x = {head} {first} {second}
        + %x = {head} {second} {first}
    """)
    (step,) = m.check(SwapCommutableOperands(m["x"]))
    assert not step.inexact


@pytest.mark.parametrize(
    "instruction",
    [
        "OpISub %int %i1 %i2",
        "OpSLessThan %bool %i1 %i2",
        "OpIAdd %int %i1 %i1",
        "OpExtInst %float %glsl FMin %f0 %f1",
        "OpConstantComposite %ivec2 %i1 %i2",
    ],
)
def test_refuses(instruction):
    m = Listing(f"{GLSL}\n%x = {instruction}")
    assert m.refuses(SwapCommutableOperands(m["x"]))
