import pytest

from fuzzcore.analysis.possible_values import possible_values
from tests.support.listing import Listing


def listing(line):
    return Listing(f"""
        %glsl = OpExtInstImport "GLSL.std.450"
        %u5 = OpConstant %uint 5
        %u30 = OpConstant %uint 30
        %u255 = OpConstant %uint 255
        %minus_one = OpConstant %int -1
        %special = OpSpecConstant %uint 1
        %x = OpIAdd %uint %u1 %u1
        {line}
    """)


@pytest.mark.parametrize(
    ("computation", "values"),
    [
        ("OpSelect %int %true %minus_one %i2", [2, 2**32 - 1]),
        ("OpBitwiseAnd %uint %u5 %x", [0, 1, 4, 5]),
        ("OpUMod %uint %x %u5", [0, 1, 2, 3, 4]),
        ("OpExtInst %uint %glsl UMin %x %u1", [0, 1]),
        ("OpShiftRightLogical %uint %x %u30", [0, 1, 2, 3]),
        ("OpSelect %uint %true %u1 %x", None),
        ("OpCopyObject %uint %special", None),
        ("OpBitwiseAnd %uint %x %u255", None),
        ("OpUMod %uint %u5 %x", None),
        ("OpUMod %uint %x %u0", None),
        ("OpShiftRightLogical %uint %x %u255", None),
        ("OpShiftRightArithmetic %uint %x %u30", None),
    ],
)
def test_values(computation, values):
    m = listing(f"%y = {computation}")
    assert possible_values(m.ctx, m["y"]) == values


def test_nothing_rests_on_an_irrelevant_constant():
    m = listing("%y = OpBitwiseAnd %uint %x %u5")
    m.ctx.facts.mark_irrelevant(m["u5"])
    assert possible_values(m.ctx, m["y"]) is None


def test_nothing_rests_on_a_relaxed_result():
    m = listing("OpDecorate %y RelaxedPrecision\n%y = OpBitwiseAnd %uint %x %u5")
    assert possible_values(m.ctx, m["y"]) is None
