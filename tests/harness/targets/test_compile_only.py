"""AMD's compiler on RADV's null device, and naga."""

import contextlib
import json

import pytest

from harness.system import process
from harness.targets.base import TargetError
from harness.targets.vulkan import VulkanTarget
from tests.support.corpora import CHECKOUT
from tests.support.hardware import VALIDATION, shader_from
from tests.support.modules import own_shader, own_shaders
from tests.support.planted import shadefuzz

PLAIN_FRAGMENT = """SHADER fragment f GLSL
#version 450
layout(location = 0) out vec4 color;
void main() { color = vec4(1); }
END
"""
DRAW = """BUFFER frame FORMAT R8G8B8A8_UNORM
PIPELINE graphics p
ATTACH v
ATTACH f
BIND BUFFER frame AS color LOCATION 0
END
RUN p DRAW_RECT POS 0 0 SIZE 8 8
"""
VERTEX = """#version 450
layout(location = 0) in vec4 place;
layout(location = 0) out float wave;
void main() { gl_Position = place; wave = sin(place.x); }
"""
FRAGMENT = "#version 450\n{}\nvoid main() {{ {} }}\n"
SECOND_OUTPUT = "layout(location = 0) out vec4 first; layout(location = 1) out vec4 second;"


def like_radv(targets, mode="compile", **env):
    radv = targets["radv-navi21"]
    return contextlib.closing(VulkanTarget("mine", radv.icd, "", radv.env | env, mode))


@pytest.fixture(scope="module")
def dumping(targets):
    with like_radv(targets, RADV_DEBUG="shaders") as target:
        yield target


def test_a_worker_offers_some_families_and_any_other_can_be_named(targets):
    assert {"radv-polaris10", "radv-vega10", "radv-navi21", "naga"} <= set(targets.names())
    assert "NAVI10" in targets["radv-navi10"].build.version
    with pytest.raises(TargetError, match=r'Unknown family: voodoo|GPU named "voodoo"'):
        targets["radv-voodoo"].check_health()


def test_the_bundled_shaders_compile_and_the_validation_layers_are_silent(targets):
    with like_radv(targets, **VALIDATION) as radv:
        for name, shader in own_shaders().items():
            if "/corpus/" in f"/{name}":
                result = radv.run(shader, 60)
                assert (result.status, result.output, result.buffers) == ("ok", "", None), name
        assert not (radv.runs_shaders or radv.is_gpu)


def test_a_null_device_that_is_configured_to_run_is_recognised(targets):
    with like_radv(targets, "run") as radv, pytest.raises(TargetError, match='set mode = "compile"'):
        radv.run(own_shader("carpet.frag"), 60)


@pytest.mark.parametrize(
    ("name", "text", "subject"),
    [
        ("a.vert", VERTEX, "shader"),
        ("a.amber", f"#!amber\nSHADER vertex v GLSL\n{VERTEX}END\n{PLAIN_FRAGMENT}{DRAW}", "v"),
        (
            "a.frag",
            FRAGMENT.format(
                "layout(location = 0) in float x; layout(location = 0) out vec4 c;", "c = vec4(sin(x));"
            ),
            "shader",
        ),
        (
            "a.frag",
            FRAGMENT.format(
                "layout(location = 0) out float a; layout(location = 1) out vec4 b;",
                "a = 1; b = vec4(0, 0, 0, sin(gl_FragCoord.x));",
            ),
            "shader",
        ),
        (
            "a.amber",
            "#!amber\nSHADER vertex v PASSTHROUGH\nSHADER fragment f GLSL\n"
            + FRAGMENT.format(SECOND_OUTPUT, "first = vec4(1); second = sin(gl_FragCoord);")
            + f"END\n{DRAW}",
            "f",
        ),
        ("a.frag", FRAGMENT.format("", "gl_FragDepth = sin(gl_FragCoord.x);"), "shader"),
    ],
    ids=["lone vertex", "unread output", "made-up input", "masked channel", "no attachment", "depth"],
)
def test_the_code_behind_every_output_reaches_the_machine_code(
    tmp_path, monkeypatch, dumping, name, text, subject
):
    monkeypatch.setattr(process, "_KEPT_OUTPUT", 1 << 20)
    shader = shader_from(tmp_path, name, text).about(subject)
    assert "v_sin_f32" in dumping.run(shader, 60).output
    assert "v_sin_f32" not in dumping.run(own_shader("histogram.comp"), 60).output


def test_a_hang_of_the_compiler_is_a_hang_while_compiling():
    module = CHECKOUT / "tests" / "cases" / "radv_compile_hang.spv"
    ran = json.loads(
        shadefuzz("run", module, "--target", "radv-navi21", "--timeout", 2, "--json", status=1).stdout
    )
    assert (ran["status"], ran["phase"]) == ("hang", "compile")


def test_naga_takes_a_shader_and_a_feature_that_it_lacks_is_no_bug(targets):
    naga = targets["naga"]
    assert naga.build.version.startswith("naga 2")
    assert naga.run(own_shader("odd_even_sort.comp"), 60).status == "ok"
    lacking = naga.run(own_shader("wide_arithmetic.frag"), 60)
    assert (lacking.status, lacking.message) == (
        "unsupported",
        "unsupported instruction ISubBorrow at Function",
    )


def test_nagas_refusals_of_mixed_signs_are_one_failure(targets):
    results = [targets["naga"].run(own_shader(name), 60) for name in ("bit_tricks.frag", "carpet.frag")]
    assert [result.status for result in results] == ["error"] * 2
    assert results[0].output != results[1].output
    assert results[0].signature == results[1].signature != ""
