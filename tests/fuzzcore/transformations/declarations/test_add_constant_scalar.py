import pytest

from fuzzcore.transformations.declarations.add_constant_scalar import AddConstantScalar
from tests.support.awkward_types import AWKWARD, ENVIRONMENT, NOT_PLAIN
from tests.support.listing import Listing

WIDTHS = """
    OpCapability Int16
    OpCapability Int64
    OpCapability Float16
    %short = OpTypeInt 16 1
    %long = OpTypeInt 64 0
    %half = OpTypeFloat 16
"""


@pytest.mark.parametrize(
    ("type_", "words", "text"),
    [
        ("float", (0x80000000,), "-0.0"),
        ("half", (0x3C00,), "1"),
        ("short", (0xFFFFFFFE,), "-2"),
        ("long", (1, 1), "4294967297"),
    ],
)
def test_declares(type_, words, text):
    m = Listing(f"{WIDTHS}+ %new = OpConstant %{type_} {text}")
    m.check(AddConstantScalar(m[type_], words, irrelevant=True))
    assert m.ctx.facts.is_irrelevant(m["new"])


@pytest.mark.parametrize(
    ("type_", "words"),
    [
        ("int", ()),
        ("int", (1, 0)),
        ("int", (1 << 32,)),
        ("long", (1,)),
        ("short", (0xFFFE,)),
        ("half", (0x10000,)),
    ],
)
def test_refuses_the_words(type_, words):
    m = Listing(WIDTHS)
    assert m.refuses(AddConstantScalar(m[type_], words))


@pytest.mark.parametrize("type_", [*NOT_PLAIN, "bool", "vec2"])
def test_refuses_the_type(type_):
    m = Listing(AWKWARD, ENVIRONMENT)
    assert m.refuses(AddConstantScalar(m[type_], (0,)))
