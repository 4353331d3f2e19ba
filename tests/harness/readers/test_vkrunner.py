"""VkRunner's dialect, and where Amber's differs from what one would guess."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzcore import InputError
from harness.readers.inputs import read_shader
from harness.system.config import Tools
from tests.support.corpora import CHECKOUT
from tests.support.hardware import shader_from

CASES = CHECKOUT / "tests" / "cases"
SUM = """[compute shader]
#version 450
layout(binding = 1) uniform Given {{ {} }};
layout(binding = 0) buffer Made {{ float made; }};
void main() {{ made = {}; }}

[test]
ssbo 0 4
{}
compute 1 1 1
probe ssbo float 0 0 == 7
"""


def counts(result):
    return result.status, result.passed > 0, result.failed


@pytest.mark.parametrize(
    "name",
    [
        "default_tolerance.shader_test",
        "ubo_float_array_stride.shader_test",
        "two_sections.shader_test",
        "flat_grid.amber",
    ],
)
def test_a_script_meets_what_its_own_runner_would(targets, name):
    assert counts(targets["lavapipe"].run(read_shader(CASES / name, Tools()), 60)) == ("ok", True, [])


@pytest.mark.parametrize(
    ("members", "value", "commands"),
    [
        ("float k[2];", "k[1]", "ubo 1 subdata float 0 1 7"),
        ("vec2 k;", "k.y", "ubo layout std430\nubo 1 subdata float 0 1 7"),
        ("layout(row_major) mat2 m;", "m[0][1]", "ubo layout row_major\nubo 1 subdata mat2 0 1 7 3 4"),
        ("float k;", "k", "ubo 1 subdata float 0 0x40e00000"),
        ("float a, b;", "b", "uniform ubo 1 float 0 1 7"),
    ],
    ids=["std140", "std430", "row major", "bits", "Amber's packed list"],
)
def test_values_land_where_the_layout_says(tmp_path, targets, members, value, commands):
    shader = shader_from(tmp_path, "a.shader_test", SUM.format(members, value, commands))
    assert counts(targets["lavapipe"].run(shader, 60)) == ("ok", True, [])


def test_an_error_in_a_later_section_of_a_stage_has_its_line(tmp_path):
    text = (CASES / "two_sections.shader_test").read_text().replace("o = f()", "o = g()")
    with pytest.raises(InputError, match="line 8: does not compile: 'g'"):
        shader_from(tmp_path, "a.shader_test", text)


@pytest.mark.parametrize(("suffix", "test"), [("shader_test", "LESS"), ("vkscript", "ALWAYS")])
def test_each_dialect_has_its_own_default_depth_test(tmp_path, suffix, test):
    shader = shader_from(
        tmp_path, f"a.{suffix}", "[vertex shader passthrough]\n[test]\ndraw rect -1 -1 2 2\n"
    )
    assert shader.runs[0].draw.state["depthCompareOp"] == f"COMPARE_OP_{test}"


def test_a_program_of_shader_db_is_named(tmp_path):
    with pytest.raises(InputError, match="OpenGL program for Mesa's shader-db"):
        shader_from(tmp_path, "a.shader_test", "[require]\nGLSL >= 1.30\n\n[vertex shader]\nvoid main() {}\n")


def test_a_failed_pixel_is_given_in_the_units_of_the_script(tmp_path, targets):
    text = (CASES / "flat_grid.amber").read_text().replace("EQ_RGBA 255 255", "EQ_RGBA 7 255")
    (failure,) = targets["lavapipe"].run(shader_from(tmp_path, "a.amber", text), 60).failed
    assert "R = 255" in failure


def test_every_public_example_meets_its_expectations(public, targets):
    paths = sorted((public / "vkrunner").glob("*.shader_test"))
    results = [targets["lavapipe"].run(read_shader(path, Tools()), 60) for path in paths]
    assert [(result.status, result.failed) for result in results] == [("ok", [])] * 15


WORDS = """[require]
vulkan 1.1.0
[test]
ubo layout std430 row_major
ubo 0:1 subdata mat2 16 1 2 3 0x4
push layout std140
push vec2 0 1 2
tolerance 1 2 3 4
ssbo 0 64
probe ssbo vec2 0 8 ~= 1 2
""".replace("\n", " \n ").split(" ")


@given(
    st.lists(
        st.tuples(st.integers(0, len(WORDS) - 1), st.sampled_from([*WORDS, "-1", "nan", "1e99", "0x"])),
        max_size=3,
    )
)
def test_a_garbled_script_is_refused_or_read(tmp_path_factory, changes):
    words = list(WORDS)
    for at, word in changes:
        words[at] = word
    text = "[vertex shader passthrough]\n" + " ".join(words)
    with contextlib.suppress(InputError):
        assert shader_from(tmp_path_factory.mktemp("garbled"), "a.shader_test", text).codes
