"""Whose fault a difference is. The results are made up here, so that each verdict has a known answer."""

import json
import re

import pytest

from fuzzcore.interpreter.values import Cause
from harness.oracle.qualification import qualify
from harness.reference.interpretation import interpret
from tests.support.glsl import compute, fragment, with_float
from tests.support.hunting import verdict_on
from tests.support.planted import shadefuzz

#: The body, the workgroup's size, and what the verdict has to say.
UNDEFINED = {
    "uninitialised": (
        "int lost; if (given[0] > 0) lost = 1; made[0] = lost;",
        1,
        "written, at %.* \\(lost, in main",
    ),
    "branch on it": (
        "int lost; if (lost > 0) made[0] = 1;",
        1,
        "a branch depends on a variable that is read",
    ),
    "shared memory": ("made[0] = row[given[0]];", 1, "shared memory that is read before it is written"),
    "past an array": (
        "int a[2] = int[](1, 2); made[0] = a[given[0] + 2];",
        1,
        "index 2 is out of bounds for 2",
    ),
    "before an array": ("int a[2]; a[given[0] - 1] = 1; made[0] = 1;", 1, "index -1 is out of bounds"),
    "past a buffer": ("made[0] = given[given[0] + 8];", 1, "byte 32 is out of bounds for a buffer of 32"),
    "past a vector": ("made[0] = ivec2(given[1], 4)[given[0] + 2];", 1, "index 2 is out of bounds"),
    "division": ("made[0] = 7 / given[0];", 1, "a division by zero, at %.* = OpSDiv"),
    "overflow": ("made[0] = (given[0] - 2147483647 - 1) / (given[0] - 1);", 1, "division that overflows"),
    "remainder": ("made[0] = (given[0] - 7) % 3;", 1, "a negative operand"),
    "shift": ("made[0] = 1 << given[0] + 32;", 1, "a shift of 32 bits by 32"),
    "bit field": ("made[0] = bitfieldExtract(5, given[0] + 30, 4);", 1, "a field of 4 bits at bit 30"),
    "conversion": ("made[0] = int(float(given[0]) + 3e9);", 1, "does not fit"),
    "domain": ("made[0] = int(sqrt(float(given[0] - 4)));", 1, "the square root of -4"),
    "clamp": ("made[0] = clamp(1, given[0] + 5, 2);", 1, "bounds reversed"),
    "two writes": ("made[0] = int(me);", 2, "a data race with another invocation's OpStore"),
    "no barrier": ("row[me] = 1; made[me] = row[me ^ 1];", 2, "a data race"),
    "half a barrier": ("if (me == 0) barrier(); made[me] = 1;", 2, "only 1 of 2 invocations"),
}
HARMLESS = {
    "unused": "int lost; int sum = lost + 1; made[me] = 1;",
    "not selected": "int lost; made[me] = mix(1, lost, given[0] > 0);",
    "masked": "made[me] = (1 << given[0] + 32) * given[0] + 1;",
    "other component": "ivec2 half_set; half_set.x = 1; made[me] = (half_set * 1).x;",
    "with a barrier": "row[me] = 1; barrier(); made[me] = row[me ^ 1];",
    "the same value": "made[0] = 1;",
    "a sum": "atomicAdd(made[0], int(me));",
}


def verdict_on_element(shader, variant=None, expected=1, actual=99):
    def buffers(value):
        return {
            "given": shader.buffers["given"].data,
            "made": bytes([value]) + shader.buffers["made"].data[1:],
        }

    return verdict_on(shader, variant or shader.code.spirv, buffers(expected), buffers(actual))


@pytest.mark.parametrize("name", UNDEFINED)
def test_an_undefined_shader_is_at_fault(tmp_path, name):
    body, size, words = UNDEFINED[name]
    verdict = verdict_on_element(compute(tmp_path, body, before="shared int row[2];", size=size))
    assert verdict.fault == "shader"
    assert re.search(words, verdict.text), verdict.text


@pytest.mark.parametrize("name", HARMLESS)
def test_what_cannot_reach_the_output_is_harmless(tmp_path, name):
    verdict = verdict_on_element(compute(tmp_path, HARMLESS[name], before="shared int row[2];", size=2))
    assert (verdict.fault, verdict.text) == ("driver", "element 0 of made must be [1]; the driver gave [99]")


def test_workgroups_race_despite_a_barrier(tmp_path):
    shader = compute(
        tmp_path, "made[me] = 1; memoryBarrierBuffer(); barrier(); made[2 + me] = made[me ^ 1];", groups=2
    )
    assert "a data race" in verdict_on_element(shader).text


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("made[me] = atomicAdd(made[8], 1);", "the order of atomics"),
        ("atomicExchange(made[0], int(me));", "the order of atomics"),
        ("made[me] = subgroupAdd(1);", "how the device forms its subgroups"),
        ("if (me < 3) made[me] = subgroupAdd(1);", "which invocations run a subgroup operation"),
        ("made[me] = int(sin(float(given[0] + 50)) * 9.0);", "no promised precision"),
        ("while (given[0] == 0) {} made[me] = 1;", "it takes more than"),
    ],
)
def test_it_cannot_tell_what_has_no_one_answer(tmp_path, body, words):
    verdict = verdict_on_element(compute(tmp_path, body, size=8, results=9))
    assert (verdict.fault, words in verdict.text) == ("unknown", True), verdict.text


@pytest.mark.parametrize(("exponent", "is_wrong"), [(0.125, False), (2.0, True)])
def test_a_small_power_of_zero_need_not_be_zero(tmp_path, exponent, is_wrong):
    """SwiftShader takes the logarithm of zero to be -127."""
    body = f"made[0] = 1 + int(pow(float(given[0]), {exponent}) * 1e6);"
    assert (verdict_on_element(compute(tmp_path, body), actual=17).fault == "driver") == is_wrong


@pytest.mark.parametrize(("large", "is_wrong"), [(2**25, False), (2**10, True)])
def test_a_sum_that_is_exact_in_one_order_may_round_in_another(tmp_path, large, is_wrong):
    body = "made[0] = int(dot(vec3(given[0], given[1], given[2]), vec3(given[3])));"
    shader = compute(tmp_path, body, (large, -large, 1, 1))
    assert (verdict_on_element(shader, actual=0).fault == "driver") == is_wrong


def verdict_on_pixel(shader, expected, actual, variant=None, pixel=(5, 2)):
    def picture(red):
        data = bytearray(256)
        start = 4 * (8 * pixel[1] + pixel[0])
        data[start : start + 4] = (red, 0, 0, 255)
        return {"framebuffer": bytes(data)}

    return verdict_on(shader, variant or shader.code.spirv, picture(expected), picture(actual))


@pytest.mark.parametrize(
    "red",
    [
        "float(zero + 3) / 3.0 >= 1.0 ? 1.0 : 0.0",
        "floor(float(zero + 6) / 3.0) - 1.0",
        "float(int(sqrt(float(zero + 4))) - 1)",
        "round(float(zero) + 0.5)",
    ],
)
@pytest.mark.parametrize(
    "steering", ["color = vec4(red, 0, 0, 1);", "color = vec4(0, 0, 0, 1); if (red > 0.5) color.r = 1.0;"]
)
def test_a_lawful_float_difference_is_the_shaders(tmp_path, red, steering):
    verdict = verdict_on_pixel(fragment(tmp_path, f"float red = {red}; {steering}"), 255, 0)
    assert verdict.fault == "shader"
    assert "Vulkan lets pixel (5, 2) be [0 to 255, 0, 0, 255]" in verdict.text


def test_a_float_that_is_far_from_the_branch_decides_it(tmp_path):
    shader = fragment(tmp_path, "color = vec4(0, 0, 0, 1); if (float(zero + 3) / 2.9 >= 1.0) color.r = 1.0;")
    assert (
        verdict_on_pixel(shader, 255, 0).text
        == "pixel (5, 2) must be [255, 0, 0, 255]; the driver drew [0, 0, 0, 255]"
    )


@pytest.mark.parametrize(("precision", "fault"), [("highp", "driver"), ("mediump", "shader")])
def test_relaxed_precision_widens_what_is_lawful(tmp_path, precision, fault):
    body = f"{precision} float big = float(zero) + 4096.0; big += 1.0; color = vec4(big - 4096.0, 0, 0, 1);"
    assert verdict_on_pixel(fragment(tmp_path, body), 255, 0).fault == fault


def test_a_derivative_needs_the_whole_quad(tmp_path):
    shader = fragment(tmp_path, "color = vec4(0, 0, 0, 1); if (at.x > 4) color.r = dFdx(gl_FragCoord.x);")
    assert "some of the quad does not run" in verdict_on_pixel(shader, 255, 0).text
    assert verdict_on_pixel(shader, 255, 0, pixel=(6, 2)).fault == "driver"


def test_a_level_of_detail_that_cannot_matter_is_harmless(tmp_path):
    body = "color = vec4(0, 0, 0, 1); if (at.x > 4) color.r = texture(pattern, vec2(200.5 / 256.0)).r;"
    shader = fragment(tmp_path, body, "layout(binding = 1) uniform sampler2D pattern;")
    assert verdict_on_pixel(shader, 200, 0).text.startswith("pixel (5, 2) must be [200, 0, 0, 255]")


def test_it_cannot_tell_where_other_pixels_may_write_to_a_buffer(tmp_path):
    shader = fragment(
        tmp_path,
        "if (at.x == 0) flag = 1; color = vec4(flag, 0, 0, 1);",
        "layout(binding = 1) buffer B { int flag; };",
    )
    assert "a draw that writes to a buffer" in verdict_on_pixel(shader, 0, 255).text


def test_a_texel_buffer_is_fetched(tmp_path):
    shader = fragment(
        tmp_path,
        "color = vec4(texelFetch(texels, at.x).r, 0, 0, 1);",
        "layout(binding = 1) uniform samplerBuffer texels;",
    )
    assert verdict_on_pixel(shader, 0, 255).fault == "driver"


def test_an_output_that_is_not_written_is_undefined(tmp_path):
    assert (
        "an output that is not written"
        in verdict_on_pixel(fragment(tmp_path, "if (at.x < 4) color = vec4(1);"), 1, 9).text
    )


@pytest.fixture
def plain(tmp_path):
    return fragment(
        tmp_path,
        "color = vec4(float(zero + 1) * 0.75, 0, 0, 1); color.g = sqrt(0.0 * color.r + 0.123) * 0.0;",
    )


def test_the_driver_may_be_wrong_on_either_module(plain):
    variant = plain.code.spirv[:8] + bytes(4) + plain.code.spirv[12:]
    on_variant, on_original = (
        verdict_on_pixel(plain, 191, 9, variant),
        verdict_on_pixel(plain, 9, 191, variant),
    )
    assert (on_variant.fault, on_variant.on_original, on_variant.element) == ("driver", False, 21)
    assert (on_original.fault, on_original.on_original) == ("driver", True)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (0.75, 0.25, "in the original, but [64, 0, 0, 255] in the variant"),
        (0.123, -0.123, "undefined in the variant"),
    ],
)
def test_an_unsound_variant_is_our_fault(plain, old, new, words):
    verdict = verdict_on_pixel(plain, 191, 64, with_float(plain.code.spirv, old, new))
    assert (verdict.fault, words in verdict.text) == ("fuzzer", True), verdict.text


def test_qualification_names_the_undefined_instruction(tmp_path, targets):
    found = qualify(fragment(tmp_path, "color = vec4(float(1 << zero + 40));"), targets["swiftshader"])
    assert found.grade == "crashes"
    assert "a shift of 32 bits by 40, at %" in found.reason and "OpShiftLeftLogical" in found.reason


def test_run_takes_the_reference_as_a_target(tmp_path):
    def run(*words, status=0):
        return json.loads(shadefuzz("run", tmp_path / "test.frag", "--json", *words, status=status).stdout)

    fragment(tmp_path, "color = vec4(at, 0, 7) / 7.0;")
    assert run("--target", "reference")["buffers"] == run("--target", "swiftshader")["buffers"]
    assert (
        run("--target", "reference", "--pixel", "7,0")["output"] == "pixel (7, 0) must be [255, 0, 0, 255]\n"
    )
    refused = shadefuzz("run", tmp_path / "test.frag", "--target", "reference", "--pixel", "8,0", status=2)
    assert "not X,Y in a picture of 8x8" in refused.stderr
    fragment(tmp_path, "color = vec4(1 / (at.x - 3));")
    undefined = run("--target", "reference", status=1)
    assert (undefined["status"], "), a division by zero, at %" in undefined["message"]) == (
        "error",
        True,
    )
    fragment(
        tmp_path,
        "color = texelFetch(pattern, at, 1);",
        "layout(binding = 1) uniform sampler2DMS pattern;",
    )
    assert run("--target", "reference", status=1)["message"].startswith("cannot tell: ")


def test_a_way_that_only_loose_bounds_open_does_not_make_a_shader_undefined(tmp_path):
    body = "int kept; if ((floatBitsToInt(sin(given[0] + 0.5)) & 8) <= 8) kept = 1; made[0] = kept;"
    shader = compute(tmp_path, body)
    assert interpret(shader).gravest(shader.results).cause == Cause.VARIES
