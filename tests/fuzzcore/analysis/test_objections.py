import pytest

from fuzzcore import Settings, fuzz
from fuzzcore.analysis.objections import STRAY_IMAGE, broken_rule, objections
from fuzzcore.context import Context
from fuzzcore.reduction.modules import cutting, size_of, without_new_objections
from fuzzcore.reduction.reducer import Reducer
from fuzzcore.reduction.simplifications import use_earlier_values
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import Op
from harness.model.control import known_answer_shader
from tests.support.tools import assemble, complaint, disassemble

TWO_SAMPLES = """
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint Fragment %main "main" %colour
    OpExecutionMode %main OriginUpperLeft
    OpDecorate %colour Location 0
    OpDecorate %texture DescriptorSet 0
    OpDecorate %texture Binding 0
    %void = OpTypeVoid
    %signature = OpTypeFunction %void
    %float = OpTypeFloat 32
    %vec2 = OpTypeVector %float 2
    %vec4 = OpTypeVector %float 4
    %image = OpTypeImage %float 2D 0 0 0 1 Unknown
    %sampled = OpTypeSampledImage %image
    %pointer = OpTypePointer UniformConstant %sampled
    %texture = OpVariable %pointer UniformConstant
    %output = OpTypePointer Output %vec4
    %colour = OpVariable %output Output
    %zero = OpConstantNull %vec2
    %main = OpFunction %void None %signature
    %entry = OpLabel
    %first = OpLoad %sampled %texture
    %uv = OpFAdd %vec2 %zero %zero
    %a = OpImageSampleImplicitLod %vec4 %first %uv
    OpBranch %next
    %next = OpLabel
    %second = OpLoad %sampled %texture
    %st = OpFMul %vec2 %uv %uv
    %b = OpImageSampleImplicitLod %vec4 %second %st
    %sum = OpFAdd %vec4 %a %b
    OpStore %colour %sum
    OpReturn
    OpFunctionEnd
"""


def test_notices_an_image_from_another_block():
    assert not objections(assemble(TWO_SAMPLES))
    stray = assemble(TWO_SAMPLES.replace("%second %st", "%first %st"))
    assert (broken_rule(stray), objections(stray)) == (STRAY_IMAGE, {STRAY_IMAGE})


@pytest.mark.parametrize(
    ("offset", "expected"), [(-8, set()), (8, {"a texel offset is past Vulkan's least limit"})]
)
def test_notices_a_texel_offset_that_not_every_device_allows(offset, expected):
    constants = f"""%int = OpTypeInt 32 1
        %ivec2 = OpTypeVector %int 2
        %far = OpConstant %int {offset}
        %offset = OpConstantComposite %ivec2 %far %far
        %zero ="""
    text = TWO_SAMPLES.replace("%zero =", constants).replace("%second %st", "%second %st ConstOffset %offset")
    assert objections(assemble(text)) == expected


def test_variants_keep_a_loaded_image_with_its_uses():
    for seed in range(12):
        assert complaint(fuzz(assemble(TWO_SAMPLES), seed, Settings(all_passes=True)).spirv) == "", seed


def test_a_cut_keeps_a_loaded_image_with_its_uses():
    def samples_twice(spirv):
        return disassemble(spirv).count("ImageSample") == 2

    original = assemble(TWO_SAMPLES)
    reducer = Reducer(original, without_new_objections(original, samples_twice), size_of)
    reducer.run(cutting([use_earlier_values]))
    reduced = reducer.best
    assert len(reduced) < len(original)
    assert complaint(reduced) == ""


def module(body="", constants=""):
    """`%x` does not fold, and `%array` has two elements."""
    return assemble(f"""
        OpCapability Shader
        %glsl = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %input
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %input BuiltIn LocalInvocationIndex
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %bool = OpTypeBool
        %int = OpTypeInt 32 1
        %float = OpTypeFloat 32
        %ivec2 = OpTypeVector %int 2
        %zero = OpConstant %int 0
        %one = OpConstant %int 1
        %two = OpSpecConstant %int 2
        %many = OpConstant %int 32
        %least = OpConstant %int -2147483648
        %undef = OpUndef %int
        %vector = OpConstantComposite %ivec2 %one %zero
        %pair = OpTypeArray %int %two
        %to_pair = OpTypePointer Function %pair
        %to_int = OpTypePointer Function %int
        %to_input = OpTypePointer Input %int
        %input = OpVariable %to_input Input
        {constants}
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %array = OpVariable %to_pair Function
        %local = OpVariable %to_int Function
        %x = OpLoad %int %input
        {body}
        OpReturn
        OpFunctionEnd
    """)


INDEX = "\n%p = OpAccessChain %to_int %array %i"
BRANCH = "\nOpSelectionMerge %end None\nOpSwitch %i %end\n%end = OpLabel"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%i = OpNot %int %one" + INDEX, "an index is out of bounds"),
        ("%i = OpIAdd %int %one %one" + INDEX, "an index is out of bounds"),
        ("%i = OpExtInst %int %glsl SMax %two %one" + INDEX, "an index is out of bounds"),
        ("OpStore %local %two\n%i = OpLoad %int %local" + INDEX, "an index is out of bounds"),
        ("OpStore %local %two\nOpStore %local %one\n%i = OpLoad %int %local" + INDEX, None),
        ("%i = OpLoad %int %local" + INDEX, "an index is undefined"),
        ("%i = OpIAdd %int %x %undef" + INDEX, "an index is undefined"),
        ("%i = OpISub %int %two %one" + INDEX, None),
        ("%i = OpIAdd %int %x %many" + INDEX, None),
        ("%i = OpExtInst %int %glsl SClamp %x %one %x" + INDEX, None),
        ("%r = OpVectorExtractDynamic %int %vector %two", "an index is out of bounds"),
        ("%r = OpVectorInsertDynamic %ivec2 %vector %many %one", None),
        ("%d = OpIMul %int %x %zero\n%r = OpSDiv %int %x %d", "a divisor is zero"),
        ("%r = OpSMod %ivec2 %vector %vector", "a divisor is zero"),
        ("%r = OpSDiv %int %one %x", None),
        ("%d = OpNot %int %zero\n%r = OpSDiv %int %least %d", "a signed division overflows"),
        ("%r = OpShiftLeftLogical %int %x %many", "a shift is too wide"),
        ("%r = OpBitFieldSExtract %int %x %one %many", "a bit field is too wide"),
        ("%r = OpBitFieldSExtract %int %x %zero %many", None),
        (
            "%f = OpConvertUToF %float %least\n%r = OpConvertFToS %int %f",
            "a float does not fit the integer that it is converted to",
        ),
        ("%f = OpConvertSToF %float %least\n%r = OpConvertFToS %int %f", None),
        ("%p = OpUndef %to_int\nOpStore %p %one", "a pointer or an image is undefined"),
        ("%i = OpNot %int %undef" + BRANCH, "a branch depends on an undefined value"),
        ("%i = OpBitwiseAnd %int %undef %zero" + BRANCH, None),
    ],
)
def test_objects_to_what_folding_exposes(body, expected):
    assert objections(module(body)) == ({expected} if expected else set())
    assert broken_rule(module(body)) == ""


def test_folds_a_chain_of_any_length():
    chain = "".join(f"%v{n + 1} = OpIAdd %int %v{n} %one\n" for n in range(2000))
    body = f"%v0 = OpNot %int %zero\n{chain}%i = OpCopyObject %int %v2000{INDEX}"
    assert objections(module(body)) == {"an index is out of bounds"}


@pytest.mark.parametrize(
    ("constant", "expected"),
    [
        ("%n = OpConstantNull %pair\n%c = OpSpecConstantOp %pair CompositeInsert %one %n 0", "an aggregate"),
        ("%c = OpSpecConstantOp %int CompositeExtract %vector 2", "out of range"),
        ("%c = OpSpecConstantOp %ivec2 VectorShuffle %vector %vector 0 4", "out of range"),
    ],
)
def test_knows_the_rules_of_specialisation_constants(constant, expected):
    assert broken_rule(module(constants=constant)).endswith(expected)


@pytest.mark.parametrize(("signed", "word", "is_broken"), [(1, -7, False), (1, 249, True), (0, -7, True)])
def test_a_narrow_constant_must_have_the_right_high_bits(signed, word, is_broken):
    ctx = Context(known_answer_shader().code.spirv)
    ctx.edit.add_global(Op.Constant, ctx.declare.int_type(8, bool(signed)).id, word & 0xFFFFFFFF)
    assert bool(broken_rule(write_module(ctx.module))) == is_broken


@pytest.mark.parametrize("is_built_in", [True, False])
def test_an_input_of_a_compute_shader_has_to_be_a_built_in(is_built_in):
    decoration = "OpDecorate %lane BuiltIn LocalInvocationIndex" * is_built_in
    spirv = assemble(
        f"""OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %lane
        OpExecutionMode %main LocalSize 1 1 1
        {decoration}
        %void = OpTypeVoid
        %action = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %input = OpTypePointer Input %uint
        %lane = OpVariable %input Input
        %main = OpFunction %void None %action
        %entry = OpLabel
        %loaded = OpLoad %uint %lane
        OpReturn
        OpFunctionEnd""",
        "vulkan1.1",
    )
    assert bool(broken_rule(spirv)) != is_built_in
