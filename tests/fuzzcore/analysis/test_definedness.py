import pytest

from fuzzcore.analysis.definedness import is_defined
from tests.support.listing import Listing

VARIABLE = "%v = OpVariable %local_int Function\n"
UNDEF = "%undef = OpUndef %int\n"


def defined(listing, name="x"):
    m = Listing(listing)
    return is_defined(m.ctx, m[name])


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("OpIAdd %int %i1 %i2", True),
        ("OpIAdd %int %i1 %undef", False),
        ("OpCopyObject %ivec2 %half_known", False),
        ("OpSDiv %int %n %i2", True),
        ("OpSDiv %int %n %i0", False),
        ("OpSDiv %int %n %minus", False),
        ("OpSDiv %int %i2 %n", False),
        ("OpSDiv %ivec2 %pair %pair", True),
        ("OpSMod %int %n %i2", False),
        ("OpFDiv %float %f1 %f0", False),
        ("OpConvertFToS %int %f1", False),
        ("OpShiftLeftLogical %int %n %i2", True),
        ("OpShiftLeftLogical %int %n %i32", False),
        ("OpShiftLeftLogical %int %i1 %n", False),
        ("OpBitFieldSExtract %int %n %i0 %i32", True),
        ("OpBitFieldSExtract %int %n %i1 %i32", False),
        ("OpVectorExtractDynamic %int %pair %i1", True),
        ("OpVectorExtractDynamic %int %pair %i2", False),
        ("OpVectorShuffle %ivec2 %pair %pair 0 3", True),
        ("OpVectorShuffle %ivec2 %pair %pair 0 4294967295", False),
        ("OpExtInst %float %glsl Floor %f1", True),
        ("OpExtInst %float %glsl Sqrt %f1", False),
        ("OpExtInst %int %glsl SClamp %n %i0 %i2", True),
        ("OpExtInst %int %glsl SClamp %n %i2 %i0", False),
        ("OpExtInst %int %glsl UClamp %n %minus %i0", False),
        ("OpDPdx %float %f1", False),
    ],
)
def test_computations(instruction, expected):
    listing = f"""
        %glsl = OpExtInstImport "GLSL.std.450"
        {UNDEF}
        %minus = OpConstant %int -1
        %i32 = OpConstant %int 32
        %pair = OpConstantComposite %ivec2 %i1 %i2
        %half_known = OpConstantComposite %ivec2 %i1 %undef
        %n = OpIMul %int %i2 %i2
        %x = {instruction}
    """
    assert defined(listing) == expected


def test_nothing_that_comes_from_an_irrelevant_id_or_pointee():
    m = Listing("""
        %v = OpVariable %local_int Function %i0
        %loaded = OpLoad %int %v
        %x = OpIAdd %int %i1 %i2
    """)
    assert is_defined(m.ctx, m["x"]) and is_defined(m.ctx, m["loaded"])
    m.ctx.facts.mark_irrelevant(m["i2"])
    m.ctx.facts.mark_pointee_irrelevant(m["v"])
    assert not any(is_defined(m.ctx, id_) for id_ in (m["x"], m["loaded"], m["v"], m["int"], 999))


def test_a_load_needs_a_dominating_store():
    assert defined(VARIABLE + "OpStore %v %i1\n%x = OpLoad %int %v")
    assert not defined(VARIABLE + "%x = OpLoad %int %v\nOpStore %v %i1")


ONE_ARM = """
    OpSelectionMerge %join None
    OpBranchConditional %true %join %arm
    %arm = OpLabel
    OpStore %v {}
    OpBranch %join
    %join = OpLabel
    %phi = OpPhi %int %i1 %entry {} %arm
    %x = OpLoad %int %v
"""


def test_a_store_on_one_path_does_not_fill():
    assert not defined(VARIABLE + ONE_ARM.format("%i1", "%i1"))


def test_only_a_dead_block_may_store_or_pass_on_an_undef():
    m = Listing(UNDEF + VARIABLE + "OpStore %v %i1" + ONE_ARM.format("%undef", "%undef"))
    assert not is_defined(m.ctx, m["x"]) and not is_defined(m.ctx, m["phi"])
    m.dead("arm")
    assert is_defined(m.ctx, m["x"]) and is_defined(m.ctx, m["phi"])


def test_a_loop_counter():
    assert defined(f"""
        {VARIABLE}
        OpStore %v %i0
        OpBranch %loop
        %loop = OpLabel
        %x = OpLoad %int %v
        %next = OpIAdd %int %x %i1
        OpStore %v %next
        OpLoopMerge %done %loop None
        OpBranchConditional %false %loop %done
        %done = OpLabel
    """)


@pytest.mark.parametrize(("name", "expected"), [("first", True), ("second", False), ("whole", False)])
def test_a_store_fills_only_its_own_part(name, expected):
    listing = """
        %local_ivec2 = OpTypePointer Function %ivec2
        %v = OpVariable %local_ivec2 Function
        %at0 = OpAccessChain %local_int %v %i0
        OpStore %at0 %i2
        %again = OpAccessChain %local_int %v %u0
        %at1 = OpAccessChain %local_int %v %i1
        %first = OpLoad %int %again
        %second = OpLoad %int %at1
        %whole = OpLoad %ivec2 %v
    """
    assert defined(listing, name) == expected


CALL = """
    %takes = OpTypeFunction %int %local_int %int
    %result = OpFunctionCall %int %callee %v %i1
    %after = OpLoad %int %v
    %callee = OpFunction %int None %takes
    %pointer = OpFunctionParameter %local_int
    %number = OpFunctionParameter %int
    %start = OpLabel
    %x = OpLoad %int %pointer
    OpStore %pointer {}
    OpReturnValue %number
    OpFunctionEnd
"""


def test_follows_values_and_pointers_through_calls():
    m = Listing(VARIABLE + "OpStore %v %i1" + CALL.format("%i2"))
    names = ("x", "number", "result", "after")
    assert all(is_defined(m.ctx, m[name]) for name in names)
    m.ctx.facts.mark_livesafe(m.function("callee"))
    assert [name for name in names if is_defined(m.ctx, m[name])] == ["after"]


def test_a_callee_may_get_or_leave_an_undefined_pointee():
    assert not defined(VARIABLE + CALL.format("%i2"))
    assert not defined(UNDEF + VARIABLE + "OpStore %v %i1" + CALL.format("%undef"), "after")


@pytest.mark.parametrize(("store", "expected"), [("OpStore %g %i1", True), ("", False)])
def test_a_caller_may_fill_a_private_variable(store, expected):
    listing = f"""
        %private_int = OpTypePointer Private %int
        %g = OpVariable %private_int Private
        {store}
        %call = OpFunctionCall %void %callee
        %callee = OpFunction %void None %action
        %start = OpLabel
        %x = OpLoad %int %g
        OpReturn
        OpFunctionEnd
    """
    assert defined(listing) == expected


@pytest.mark.parametrize(
    ("block", "input_", "expected"),
    [("Block", "BuiltIn FragCoord", True), ("BufferBlock", "Location 0", False)],
)
def test_uniforms_and_built_ins_but_not_storage_or_varyings(block, input_, expected):
    listing = f"""
        OpEntryPoint Fragment %main "main" %in
        OpDecorate %in {input_}
        OpDecorate %data {block}
        OpMemberDecorate %data 0 Offset 0
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        %data = OpTypeStruct %int
        %uniform_data = OpTypePointer Uniform %data
        %uniform_int = OpTypePointer Uniform %int
        %input_vec4 = OpTypePointer Input %vec4
        %buffer = OpVariable %uniform_data Uniform
        %in = OpVariable %input_vec4 Input
        %member = OpAccessChain %uniform_int %buffer %i0
        %x = OpLoad %int %member
        %y = OpLoad %vec4 %in
    """
    assert defined(listing, "x") == defined(listing, "y") == expected


def test_gives_up_on_a_long_chain():
    chain = "".join(f"%n{n + 1} = OpNot %int %n{n}\n" for n in range(400))
    m = Listing("%n0 = OpNot %int %i1\n" + chain)
    assert is_defined(m.ctx, m["n100"]) and not is_defined(m.ctx, m["n400"])
