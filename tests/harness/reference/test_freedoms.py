"""The interpreter is not sure where Vulkan leaves a driver a choice, and is sure where it leaves none."""

import itertools
import struct

import pytest

from fuzzcore.expressions.types import FLOAT, integer
from fuzzcore.interpreter.evaluation import meaning_of
from fuzzcore.interpreter.floats import FORMATS, Arithmetic
from fuzzcore.interpreter.values import Approx, Cause, Doubt, Unknown, bounds
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Glsl, Op
from harness.model.expectations import wrong_offsets
from harness.oracle.qualification import qualify
from harness.reference.interpretation import interpret
from harness.reference.lawful import Lawful, Spot
from harness.reference.ranges import Ranges
from tests.support.glsl import compute, fragment, script

SMALL_TYPES = "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"


def first(shader, name="made"):
    found = interpret(shader)
    assert not found.stop
    return Lawful(found.memory[name], Spot(name, shader.buffers[name], 0))


def admits(tmp_path, body, data, value, before=""):
    lawful = first(compute(tmp_path, body, map(float, data), before, scalar="float"))
    return lawful.admits(struct.pack("<f", value))


#: The body, its inputs, what regrouping makes of it, and a value that no order gives.
REGROUPED = {
    "a cancelled sum": ("made[0] = given[0] - 1000.0 + given[1] + 0.001;", (1000, 0), 2**-10, 0.002),
    "through a call": ("made[0] = less(given[0]) + 0.001;", (1000,), 2**-10, 0.002),
    "through a buffer": ("made[1] = given[0] - 1000.0; made[0] = made[1] + 0.001;", (1000,), 2**-10, 0.002),
    "round a loop": (
        "float x = 0.0; for (int n = 0; n < 3; n++) x += given[n]; made[0] = x;",
        (1000, -1000, 0.001),
        2**-10,
        0.002,
    ),
    "through a maximum": ("made[0] = max(less(given[0]), -1.0) + 0.001;", (1000,), 2**-10, 0.002),
    "distributed": ("made[0] = (given[0] - given[1]) * 0.1;", (1001, 1000), 0.09999847, 0.101),
    "into a branch": ("made[0] = 1.0; if (less(given[0]) + 0.001 < 0.00099) made[0] = 2.0;", (1000,), 2, 3),
    "into a floor": ("made[0] = floor((less(given[0]) + 0.001) * 1010.0);", (1000,), 0, 2),
    "after a relaxed product": (
        "mediump float a = given[0], b = given[1]; made[0] = a * (b + 0.25) + given[1];",
        (-1.125, 0.92578125),
        -0.396484375,
        -0.38,
    ),
    "after a relaxed product that is flushed": (
        "mediump float a = given[0]; made[0] = a * a + given[1];",
        (2**-8, 2**-16),
        2**-16,
        2**-13,
    ),
    "across a comparison": ("made[0] = float(less(given[0]) < 1e-6);", (1000,), 0, 2),
    "a remainder": ("made[0] = mod(given[0], 3.0);", (3001,), 0.99993896, 1.1),
}


@pytest.mark.parametrize("name", REGROUPED)
def test_floats_may_be_regrouped(tmp_path, name):
    body, data, lawful, unlawful = REGROUPED[name]
    before = "float less(float x) { return x - 1000.0; }"
    assert admits(tmp_path, body, data, lawful, before)
    assert not admits(tmp_path, body, data, unlawful, before)


def test_a_clamped_part_is_unpacked_with_an_error(tmp_path):
    assert admits(tmp_path, "made[0] = unpackSnorm4x8(uint(given[0])).x;", (128,), -1 + 2**-24)


def test_no_contraction_keeps_the_order(tmp_path):
    body = "precise float x = given[0] - 1000.0 + 0.001; made[0] = x;"
    assert admits(tmp_path, body, (1000,), 0.001)
    assert not admits(tmp_path, body, (1000,), 2**-10)


def test_what_is_exact_in_every_order_has_one_value(tmp_path):
    body = "made[0] = (given[0] - 1000.0 + 0.25) * (given[1] + 1.0);"
    assert admits(tmp_path, body, (1000, 3), 1.0)
    assert not admits(tmp_path, body, (1000, 3), 1 + 2**-23)


@pytest.mark.parametrize("width", [16, 32])
def test_the_range_holds_every_order_of_a_product_multiplied_out(width):
    rng, m, nearest = Rng(width), Arithmetic(width, Doubt), FORMATS[width].nearest
    for _ in range(300):
        a, b, c, d, e = (nearest(rng.between(-40, 40) / rng.choice((1, 1, 2, 3, 70))) for _ in range(5))
        low, high = bounds(m.add(m.multiply(m.subtract(a, b), m.add(c, d)), e))
        for terms in itertools.permutations((a * c, a * d, -b * c, -b * d, e), 5):
            total = nearest(terms[0])
            for term in terms[1:]:
                total = nearest(total + nearest(term))
            assert low <= total <= high, (a, b, c, d, e)


#: The declarations, the body, and words of the doubt.
UNSURE = {
    "the bits of a zero": ("", "made[0] = floatBitsToInt(float(given[0]) * 2.0);", "either sign"),
    "a packed zero": ("", "made[0] = int(packHalf2x16(vec2(given[0], 1)));", "either sign"),
    "a zero read as bits": (
        "layout(binding = 1) buffer Alias { float floats[]; };",
        "floats[1] = float(given[0]) * 2.0; made[0] = made[1];",
        "either sign",
    ),
    "a normalised part": ("", "made[0] = int(packUnorm4x8(vec4(given[0] + 0.2)) >> 8);", "off by one"),
    "a sum of denormals": (
        SMALL_TYPES,
        "f16vec2 u = unpackFloat2x16(given[0] + 0x2000200); made[0] = float16BitsToInt16(u.x + u.y);",
        "a float that may vary",
    ),
    "the size of a denormal": (
        "",
        "made[0] = floatBitsToInt(abs(intBitsToFloat(given[0] + 5)));",
        "a float that may vary",
    ),
    "a relaxed variable": (
        "layout(binding = 1) buffer Alias { mediump int small; };",
        "small = given[0] + 100000;",
        "RelaxedPrecision",
    ),
    "a shared case": (
        "",
        "int all = subgroupAdd(1), k = 0; "
        "switch (me) { case 1: k = 9; default: k += subgroupAdd(1); } made[me] = k - all;",
        "which invocations",
    ),
    "a trip after a continue": (
        "",
        "int all = subgroupAdd(1); "
        "for (int n = 0; n < 2; n++) { made[me] = all - subgroupAdd(1); "
        "if (me == 1) continue; made[me] += 1; }",
        "which invocations",
    ),
    "too many trips": ("", "int n = 0; while (n < given[0] + 33000) n++; made[0] = n;", "trips of loops"),
}


@pytest.mark.parametrize("name", UNSURE)
def test_it_is_not_sure(tmp_path, name):
    before, body, words = UNSURE[name]
    doubt = first(compute(tmp_path, body, before=before, size=4 if "subgroup" in body else 1)).doubt
    assert (doubt.cause, words in doubt.text) == (Cause.VARIES, True), doubt


@pytest.mark.parametrize(
    ("parts", "is_lawful"),
    [
        ((0, 127, -127, 32), True),
        ((-1, 126, -128, 33), True),
        ((2, 127, -127, 32), False),
        ((0, 127, -127, -1), False),
    ],
)
def test_each_packed_part_may_be_off_by_one(tmp_path, parts, is_lawful):
    shader = compute(tmp_path, "made[0] = int(packSnorm4x8(vec4(given[0], 3, -1, 0.25)));")
    lawful, data = first(shader), struct.pack("4b", *parts)
    assert (lawful.doubt, lawful.admits(data)) == (None, is_lawful)
    storage = interpret(shader).memory["made"]
    ranges, whole = Ranges("made", bytes(storage.data), False), data + storage.data[4:]
    ranges.add_stored(storage)
    assert any(list(wrong_offsets(each, whole)) for each in ranges.expectations()) != is_lawful
    assert is_lawful or list(wrong_offsets(lawful.expectation(data), data))


@pytest.mark.parametrize(
    ("value", "grade"),
    [
        ("floatBitsToInt(float(given[0]) * 2.0)", "crashes"),
        ("floatBitsToInt(float(given[0]) + 2.0)", "results"),
        ("int(packUnorm4x8(vec4(given[0] + 0.25)))", "crashes"),
    ],
)
def test_bits_that_may_vary_are_not_compared_with_the_originals(tmp_path, targets, value, grade):
    assert qualify(compute(tmp_path, f"made[0] = {value};"), targets["swiftshader"]).grade == grade


def test_invocations_meet_again_after_a_switch(tmp_path):
    body = (
        "int all = subgroupAdd(1), k = 5; switch (me) { case 1: k = 9; } made[me] = k + all - subgroupAdd(1);"
    )
    assert str(first(compute(tmp_path, body, size=4))) == "[5]"


def test_a_conversion_that_does_not_fit_is_undefined_though_unused(tmp_path):
    shader = compute(tmp_path, "int unused = int(float(given[0]) + 1e11); made[0] = 5;")
    assert (first(shader).doubt.cause, "does not fit" in first(shader).doubt.text) == (Cause.UNDEFINED, True)


@pytest.mark.parametrize(("qualifier", "is_race"), [("", True), ("coherent", False)])
def test_a_barrier_orders_only_coherent_accesses(tmp_path, qualifier, is_race):
    body = "row[2 + me] = 1; memoryBarrierBuffer(); barrier(); row[me] = row[3 - me];"
    shader = compute(
        tmp_path, body, before=f"layout(binding = 1) {qualifier} buffer B {{ int row[]; }};", size=2
    )
    assert ("a data race" in str(first(shader).doubt)) == is_race


@pytest.mark.parametrize(("count", "is_defined"), [(4, True), (5, False)])
def test_a_write_past_a_texel_buffer_is_undefined(tmp_path, count, is_defined):
    shader = script(
        tmp_path,
        f"""SHADER compute main GLSL
#version 450
layout(local_size_x = {count}) in;
layout(binding = 0, r32ui) uniform uimageBuffer texels;
void main() {{ imageStore(texels, int(gl_LocalInvocationIndex), uvec4(1)); }}
END
BUFFER made DATA_TYPE R32_UINT SIZE 4 FILL 0
PIPELINE compute pipeline
  ATTACH main
  BIND BUFFER made AS storage_texel_buffer DESCRIPTOR_SET 0 BINDING 0
END
RUN pipeline 1 1 1
""",
    )
    doubt = first(shader).doubt
    assert (doubt and doubt.cause) == (None if is_defined else Cause.UNDEFINED)


@pytest.mark.parametrize(("offset", "is_sure"), [(7, True), (8, False)])
def test_a_texel_offset_is_sure_only_within_the_least_limit(tmp_path, offset, is_sure):
    body = f"color = textureGatherOffset(pattern, vec2(0.5), ivec2(zero + {offset}));"
    shader = fragment(tmp_path, body, "layout(binding = 1) uniform sampler2D pattern;")
    assert ("a texel offset" not in str(interpret(shader, [(0, 0)]).unexplored)) == is_sure


@pytest.mark.parametrize(("is_signed", "is_sure"), [(True, True), (False, False)])
def test_an_unsigned_exponent_may_not_be_read_as_negative(is_signed, is_sure):
    meaning = meaning_of(Glsl.Ldexp, FLOAT, (FLOAT, integer(32, is_signed)), is_glsl=True)
    assert (meaning(3.0, 0xFFFFFFFF) == 1.5) == is_sure


def test_a_cut_that_multiplies_a_vector_by_a_scalar_is_an_error_and_takes_no_memory():
    wide = integer(64, False)
    with pytest.raises(TypeError):
        meaning_of(Op.IMul, wide, (wide, wide), (), (), False)((1, 2), 1 << 50)


@pytest.mark.parametrize(("factor", "is_sure"), [(1152.0, False), (2.0, True)])
def test_a_product_with_a_zero_may_overflow_before_it_meets_the_zero(factor, is_sure):
    half = Arithmetic(16, Doubt)
    found = half.dot([half.multiply(x, 0.0) for x in (4.0, -1151.0)], [-1.0, factor])
    assert isinstance(found, float) == is_sure


@pytest.mark.parametrize(("times", "is_bounded"), [(2, True), (3, False)])
def test_changes_of_unit_may_be_multiplied_together_first_and_overflow(tmp_path, times, is_bounded):
    body = f"made[0] = float({'degrees(' * times}float16_t(given[0]) / 3.5hf{')' * times});"
    assert admits(tmp_path, body, [0.75], float("inf"), SMALL_TYPES) != is_bounded


def test_a_range_that_widens_past_the_largest_float_has_no_bound():
    power = meaning_of(Glsl.Exp2, FLOAT, (FLOAT,), is_glsl=True)
    assert isinstance(power(Approx(120.0, 100.0, 127.5)), Unknown)
    assert isinstance(power(Approx(120.0, 100.0, 121.0)), Approx)
