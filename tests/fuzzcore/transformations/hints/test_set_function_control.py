import pytest

from fuzzcore.spirv.enums import FunctionControl
from fuzzcore.transformations.hints.set_function_control import SetFunctionControl
from tests.support.listing import Listing


def listing(old, new):
    return Listing(f"""
        - %f = OpFunction %void {old} %action
        + %f = OpFunction %void {new} %action
          %start = OpLabel
          OpReturn
          OpFunctionEnd
    """)


@pytest.mark.parametrize(
    ("old", "fields", "new"),
    [
        ("None", ("dont_inline",), "DontInline"),
        ("DontInline|Pure", ("inline",), "Inline|Pure"),
        ("Inline|Const", ("none", True), "None"),
    ],
)
def test_sets_the_control(old, fields, new):
    m = listing(old, new)
    m.check(SetFunctionControl(m["f"], *fields))
    assert m.refuses(SetFunctionControl(m["f"], *fields))


def test_refuses_a_control_that_it_does_not_know():
    m = listing("None", "None")
    m.ctx.edit.set_operand(m.instruction("%f"), 0, FunctionControl.OptNoneEXT)
    assert m.refuses(SetFunctionControl(m["f"], "inline"))


def test_refuses_what_is_no_function():
    m = listing("None", "None")
    assert m.refuses(SetFunctionControl(m["start"], "inline"))
