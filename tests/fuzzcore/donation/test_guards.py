import pytest

from fuzzcore.analysis import memory
from fuzzcore.donation.guards import guard_operands
from fuzzcore.donation.preparation import prepare
from fuzzcore.spirv.enums import Op
from tests.support.donors import code_of
from tests.support.listing import Listing

MODULE = """
    %glsl = OpExtInstImport "GLSL.std.450"
    %largest = OpConstant %int 2147483647
    %i15 = OpConstant %int 15
    %i31 = OpConstant %int 31
    %low = OpConstant %float 0.0625
    %high = OpConstant %float 16
    %hundred = OpConstant %float 100
    %v = OpConstantNull %vec2
    %local_vec2 = OpTypePointer Function %vec2
    %local_float = OpTypePointer Function %float
    %variable = OpVariable %local_vec2 Function
    %n = OpCopyObject %int %i0
    %x = OpCopyObject %float %f0
"""


def guarded(lines):
    m = Listing(MODULE + lines)
    guard_operands(m.ctx, m.function("main"))
    m.check()
    return m


@pytest.mark.parametrize(
    ("before", "guards", "after"),
    [
        (
            "OpSDiv %int %n %n",
            ["OpBitwiseAnd %int %n %largest", "OpBitwiseOr %int %g0 %i1"],
            "OpSDiv %int %n %g1",
        ),
        ("OpSDiv %int %n %i2", [], "OpSDiv %int %n %i2"),
        (
            "OpSMod %int %n %n",
            ["OpBitwiseAnd %int %n %largest", "OpBitwiseAnd %int %n %largest", "OpBitwiseOr %int %g1 %i1"],
            "OpSMod %int %g0 %g2",
        ),
        ("OpShiftLeftLogical %int %n %n", ["OpBitwiseAnd %int %n %i31"], "OpShiftLeftLogical %int %n %g0"),
        (
            "OpBitFieldSExtract %int %n %n %n",
            ["OpBitwiseAnd %int %n %i15"] * 2,
            "OpBitFieldSExtract %int %n %g0 %g1",
        ),
        ("OpFDiv %float %x %x", ["OpExtInst %float %glsl NClamp %x %low %high"], "OpFDiv %float %x %g0"),
        (
            "OpConvertFToU %uint %x",
            ["OpExtInst %float %glsl NClamp %x %f0 %hundred"],
            "OpConvertFToU %uint %g0",
        ),
        (
            "OpExtInst %float %glsl Sqrt %x",
            ["OpExtInst %float %glsl NClamp %x %low %high"],
            "OpExtInst %float %glsl Sqrt %g0",
        ),
        (
            "OpExtInst %int %glsl SClamp %n %i2 %n",
            ["OpExtInst %int %glsl SMax %n %i2"],
            "OpExtInst %int %glsl SClamp %n %i2 %g0",
        ),
        (
            "OpVectorExtractDynamic %float %v %n",
            ["OpExtInst %int %glsl UMin %n %i1"],
            "OpVectorExtractDynamic %float %v %g0",
        ),
        ("OpVectorShuffle %vec2 %v %v 3 0xFFFFFFFF", [], "OpVectorShuffle %vec2 %v %v 3 0"),
    ],
)
def test_operands_are_brought_into_range(before, guards, after):
    added = [f"+ %g{n} = {guard}" for n, guard in enumerate(guards)]
    guarded("\n".join([f"- %result = {before}", *added, f"+ %result = {after}"]))


def test_indices_are_clamped():
    m = guarded("""
        - %part = OpAccessChain %local_float %variable %n
        + %clamped = OpExtInst %int %glsl UMin %n %i1
        + %part = OpAccessChain %local_float %variable %clamped
    """)
    assert memory.is_in_bounds(m.ctx, m["part"])


def test_livesafe_code_returns_where_the_donor_promised_never_to_come():
    assert prepare(code_of("OpUnreachable"), 0).function.entry.terminator.opcode == Op.Unreachable
    assert prepare(code_of("OpUnreachable"), 5).function.entry.terminator.opcode == Op.Return
