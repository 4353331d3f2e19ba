import itertools
import math
import operator
import re

import pytest

from fuzzcore.spirv.enums import Decoration
from fuzzcore.transformations.arithmetic.invert_comparison_operator import (
    InvertComparisonOperator,
    invert_comparison_operators,
)
from tests.support.listing import Listing

RELATIONS = {"Equal": operator.eq, "NotEqual": operator.ne}
ORDERS = {
    "LessThan": operator.lt,
    "LessThanEqual": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanEqual": operator.ge,
}


def compare(name, a, b):
    """What the specification says of an opcode, read from its name."""
    family, relation = re.fullmatch(r"Op(FOrd|FUnord|Logical|I|S|U)(\w+)", name).groups()
    if math.isnan(a) or math.isnan(b):
        return family == "FUnord"
    if family == "U":
        a, b = a % 2**32, b % 2**32
    return (RELATIONS | ORDERS)[relation](a, b)


def test_inverts_and_keeps_the_precision():
    m = Listing("""
          OpDecorate %less RelaxedPrecision
        + OpDecorate %opposite RelaxedPrecision
        - %less = OpFOrdLessThan %bool %f0 %f1
        + %opposite = OpFUnordGreaterThanEqual %bool %f0 %f1
        + %less = OpLogicalNot %bool %opposite
    """)
    (step,) = m.check(InvertComparisonOperator(m["less"]))
    assert not step.inexact


@pytest.mark.parametrize(
    ("families", "relations", "operand", "values"),
    [
        (["FOrd", "FUnord"], RELATIONS | ORDERS, "%f1", [0.0, 1.0, math.nan]),
        (["S", "U"], ORDERS, "%i1", [-1, 0, 1]),
        (["I"], RELATIONS, "%i1", [0, 1]),
        (["Logical"], RELATIONS, "%true", [False, True]),
    ],
)
def test_every_opposite_disagrees_on_every_input(families, relations, operand, values):
    names = [f"Op{family}{relation}" for family in families for relation in relations]
    m = Listing("\n".join(f"%{name} = {name} %bool {operand} {operand}" for name in names))
    assert len(m.run_pass(invert_comparison_operators)) == len(names)
    for name, a, b in itertools.product(names, values, values):
        (opposite,) = m.ctx.places[m[name]].ids
        assert compare(m.ctx.places[opposite].name, a, b) != compare(name, a, b), name


@pytest.mark.parametrize("comparison", ["true", "sum", "promised", "unreachable"])
def test_refuses(comparison):
    m = Listing("""
        %sum = OpIAdd %int %i1 %i1
        %promised = OpFOrdLessThan %bool %f0 %f1
        OpReturn
        %lost = OpLabel
        %unreachable = OpIEqual %bool %i1 %i1
    """)
    m.ctx.edit.decorate(m["promised"], Decoration.FPFastMathMode, 1)
    assert m.refuses(InvertComparisonOperator(m[comparison]))
