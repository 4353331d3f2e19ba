"""What each float control makes sure. The right values are worked out by hand from IEEE 754."""

import math

import pytest

from fuzzcore.expressions.evaluation import evaluate
from fuzzcore.expressions.tree import Application, constant
from fuzzcore.expressions.types import BOOL, FLOAT
from fuzzcore.interpreter.float_controls import control
from fuzzcore.spirv.enums import Decoration, ExecutionMode

ULP, LEAST = 2.0**-23, 2.0**-126


def computed(mode, name, *numbers, width=32):
    type_ = BOOL if name.startswith(("FOrd", "FUnord", "Is")) else FLOAT
    decorations = (Decoration.NoContraction, control(getattr(ExecutionMode, mode), width))
    return evaluate(Application(name, type_, tuple(constant(FLOAT, x) for x in numbers), (), decorations))


@pytest.mark.parametrize(
    ("mode", "name", "numbers", "right"),
    [
        ("RoundingModeRTE", "FAdd", (1.0, ULP * 0.75), 1 + ULP),
        ("RoundingModeRTE", "FAdd", (1.0, ULP / 2), 1.0),
        ("RoundingModeRTE", "FAdd", (1 + ULP, ULP / 2), 1 + 2 * ULP),
        ("RoundingModeRTZ", "FAdd", (1.0, ULP * 0.75), 1.0),
        ("RoundingModeRTZ", "FSub", (1.0, ULP / 8), 1 - ULP / 2),
        ("RoundingModeRTZ", "FSub", (1.0, 2.0**-100), 1 - ULP / 2),
        ("RoundingModeRTZ", "FMul", (-1 - ULP, 1.5), -1.5 - ULP),
        ("DenormPreserve", "FMul", (LEAST, 0.25), LEAST / 4),
        ("DenormPreserve", "FOrdGreaterThan", (LEAST / 4, 0.0), True),
        ("DenormFlushToZero", "FMul", (LEAST, 0.25), 0.0),
        ("SignedZeroInfNanPreserve", "FMul", (-1.0, 0.0), -0.0),
        ("SignedZeroInfNanPreserve", "FAdd", (-0.0, -0.0), -0.0),
        ("SignedZeroInfNanPreserve", "FDiv", (1.0, -0.0), -math.inf),
        ("SignedZeroInfNanPreserve", "FMul", (math.inf, 0.0), math.nan),
        ("SignedZeroInfNanPreserve", "FOrdNotEqual", (math.nan, 1.0), False),
        ("SignedZeroInfNanPreserve", "FUnordEqual", (math.nan, 1.0), True),
    ],
)
def test_a_control_makes_the_result_sure(mode, name, numbers, right):
    assert repr(computed(mode, name, *numbers)) == repr(right)


@pytest.mark.parametrize(
    ("mode", "name", "numbers", "width"),
    [
        ("RoundingModeRTZ", "FAdd", (1.0, ULP * 0.75), 16),
        ("RoundingModeRTZ", "FDiv", (1.0, 3.0), 32),
        ("DenormPreserve", "FAdd", (1.0, ULP * 0.75), 32),
        ("DenormFlushToZero", "FMul", (LEAST, 0.75), 32),
        ("RoundingModeRTE", "FMul", (LEAST, 0.25), 32),
        ("RoundingModeRTE", "FOrdNotEqual", (math.nan, 1.0), 32),
        ("SignedZeroInfNanPreserve", "FSub", (1.0, 1.0), 32),
    ],
)
def test_it_leaves_the_rest_open(mode, name, numbers, width):
    assert not isinstance(computed(mode, name, *numbers, width=width), float | bool)
