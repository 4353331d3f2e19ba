from pathlib import Path

import pytest

from fuzzcore.passes import PassRun
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Capability, Op
from fuzzcore.transformations.functions.add_function import AddFunction, Link, donate_modules
from tests.support.donors import code_of
from tests.support.listing import Listing
from tests.support.tools import assemble

#: `int f() { g = callee(); return g; }`
CODE = (
    "%2 = OpTypeInt 32 1",
    "%3 = OpTypeFunction %2",
    "%4 = OpTypePointer 6 %2",
    "%5 = OpConstant %2 1",
    "%6 = OpVariable %4 6 %5",
    "%7 = OpFunction %2 0 %3",
    "OpFunctionEnd",
    "%8 = OpFunction %2 0 %3",
    "%9 = OpLabel",
    "%10 = OpFunctionCall %2 %7",
    "OpStore %6 %10",
    "OpReturnValue %10",
    "OpFunctionEnd",
)
HOST = """
    %gives_int = OpTypeFunction %int
    %private_int = OpTypePointer Private %int
    %variable = OpVariable %private_int Private %i0
    %callee = OpFunction %int None %gives_int
    %start = OpLabel
    OpReturnValue %i2
    OpFunctionEnd
"""
UNLINKED = """
    + %own = OpVariable %private_int Private %i1
    + %f = OpFunction %int None %gives_int
    + %body = OpLabel
    + %result = OpCopyObject %int %i0
    + OpStore %own %result
    + OpReturnValue %result
    + OpFunctionEnd
"""
EDGE = sorted((Path(__file__).parents[3] / "edge").glob("*.spv*"))


def test_depends_on_no_other_step():
    m = Listing(HOST + UNLINKED)
    m.check(AddFunction(CODE, (Link(6, 900), Link(7, 901))))
    assert m.ctx.facts.is_dead(m.block("body"))
    assert m.ctx.facts.is_pointee_irrelevant(m["own"])
    assert not m.ctx.facts.is_livesafe(m.function("f"))


def test_links_to_a_livesafe_callee_and_an_irrelevant_variable():
    m = Listing(f"""{HOST}
        + %f = OpFunction %int None %gives_int
        + %body = OpLabel
        + %result = OpFunctionCall %int %callee
        + OpStore %variable %result
        + OpReturnValue %result
        + OpFunctionEnd
    """)
    m.ctx.facts.mark_livesafe(m.function("callee"))
    m.ctx.facts.mark_pointee_irrelevant(m["variable"])
    m.check(AddFunction(CODE, (Link(6, m["variable"]), Link(7, m["callee"])), loop_limit=5))
    assert m.ctx.facts.is_livesafe(m.function("f"))
    assert not m.ctx.facts.is_dead(m.block("body"))


def test_livesafe_code_links_to_nothing_that_is_relevant_or_only_for_dead_blocks():
    m = Listing(HOST + UNLINKED).dead("start")
    m.check(AddFunction(CODE, (Link(6, m["variable"]), Link(7, m["callee"])), loop_limit=5))


def test_a_callee_with_another_signature_is_not_linked():
    m = Listing(HOST + UNLINKED).dead("entry")
    m.check(AddFunction(CODE, (Link(7, m["main"]),)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("OpStore %6 %10", ""),
        ("OpStore %6 %10", "OpStore %6 %7"),
        ("OpStore %6 %10", "%11 = OpAccessChain %4 %6 %9"),
        ("OpStore %6 %10", "%11 = OpExtInst %2 %1 45 %10"),
        ("OpStore %6 %10", "OpNonsense"),
        ("OpStore %6 %10", "OpStore %6 ten"),
        ("OpStore %6 %10", "OpStore %6 99999999999"),
        ("OpStore %6 %10", "OpStore %6"),
        ("OpStore %6 %10", "OpStore %6 %99"),
        ("OpStore %6 %10", "%11 = OpAtomicIIncrement %2 %6 %5 %5"),
        ("OpStore %6 %10", "%11 = OpCopyObject %4 %6"),
        ("OpReturnValue %10", "OpKill"),
        ("OpReturnValue %10", "OpBranch %5"),
        ("%10 = OpFunctionCall %2 %7", "%10 = OpFunctionCall %2 %8"),
        ("%6 = OpVariable %4 6 %5", "%6 = OpVariable %4 6"),
        ("%4 = OpTypePointer 6 %2", "%4 = OpTypePointer 3 %2"),
        ("%5 = OpConstant %2 1", "%5 = OpSpecConstant %2 1"),
    ],
)
def test_refuses_malformed_code(old, new):
    assert Listing("").refuses(
        AddFunction(tuple(new if line == old else line for line in CODE), loop_limit=5)
    )


def test_refuses_no_code_and_a_high_limit():
    m = Listing("")
    assert m.refuses(AddFunction(()))
    assert m.refuses(AddFunction(CODE, loop_limit=21))


def test_refuses_a_width_that_needs_a_capability():
    listing = "OpCapability Float64\n%double = OpTypeFloat 64\n%wide = OpFConvert %double %f1"
    step = AddFunction(code_of(listing, capabilities=[Capability.Float64]))
    assert Listing("").refuses(step)
    assert not Listing(listing).refuses(step)


def test_refuses_equal_arms_from_version_1_6():
    step = AddFunction(
        code_of("OpSelectionMerge %end None\nOpBranchConditional %true %end %end\n%end = OpLabel")
    )
    assert Listing("", "vulkan1.3").refuses(step)
    assert not Listing("", "vulkan1.2").refuses(step)


@pytest.mark.parametrize("environment", ["vulkan1.0", "vulkan1.3"])
@pytest.mark.parametrize("source", EDGE, ids=lambda source: source.stem)
def test_the_pass_gives_valid_modules(source, environment):
    donor = source.read_bytes()
    if source.suffix == ".spvasm":
        donor = assemble(donor.decode(), donor.decode().splitlines()[0].split()[-1])
    steps = [
        step
        for seed in range(4)
        for step in Listing("", environment).run_pass(donate_modules, seed, donors=[donor])
    ]
    assert steps or (source.stem, environment) == ("same_successor", "vulkan1.3")


def test_callees_come_along_and_share_the_donors_variables():
    donor = Listing("""
        %private_int = OpTypePointer Private %int
        %variable = OpVariable %private_int Private
        %called = OpFunctionCall %void %f
        %value = OpLoad %int %variable
        %f = OpFunction %void None %action
        %start = OpLabel
        OpStore %variable %i2
        OpReturn
        OpFunctionEnd
    """)
    hosts = [Listing("") for _ in range(6)]
    for seed, m in enumerate(hosts):
        m.run_pass(donate_modules, seed, donors=[donor.spirv])
    whole = [m.ctx for m in hosts if len(m.ctx.functions) == 3]
    assert whole
    for ctx in whole:
        assert len(ctx.calls.reachable_from(ctx.module.functions[0])) == 3
        assert sum(found.opcode == Op.Variable for found in ctx.module.globals) == 1


def test_a_variant_takes_only_so_much():
    donor = Listing("\n".join(f"%v{n} = OpIAdd %int %i1 %i1" for n in range(200))).spirv
    run = PassRun(Listing("").ctx, Rng(0), [donor])
    for _ in range(10):
        donate_modules(run)
    assert sum(step.kind == "add_function" for step in run.steps) == 2
