"""The translators that are built in, and targets that have several ways."""

import json
import shutil

import pytest

from harness.model.entry_points import renamed
from harness.oracle.qualification import qualify
from harness.system.tools import compile_glsl, link
from harness.targets.steps.libraries import library_in
from tests.support.hardware import compute_script, configured, icd_of, shader_from
from tests.support.modules import own_shader
from tests.support.planted import shadefuzz, small_shader, write_files
from tests.support.texts import command_table

WITH_INPUTS = """#!amber
SHADER compute s GLSL
#version 450
layout(binding = 5) buffer Made { uint made; };
layout(binding = 2) uniform Given { uint given; };
layout(push_constant) uniform Pushed { uint pushed; };
void main() { made = given * 10 + pushed; }
END
BUFFER made DATA_TYPE uint32 DATA 0 END
BUFFER given DATA_TYPE uint32 DATA 4 0 0 0 END
BUFFER pushed DATA_TYPE uint32 DATA 2 END
PIPELINE compute p
ATTACH s
BIND BUFFER made AS storage DESCRIPTOR_SET 0 BINDING 5
BIND BUFFER given AS uniform DESCRIPTOR_SET 0 BINDING 2
BIND BUFFER pushed AS push_constant
END
RUN p 1 1 1
EXPECT made IDX 0 EQ 42
"""
HAS_SLANG = bool(shutil.which("slangc") or library_in("slangpy"))


@pytest.mark.parametrize(
    ("name", "way", "is_installed"),
    [
        ("spirv-cross", "glsl", True),
        ("spirv-cross", "hlsl", HAS_SLANG or shutil.which("dxc")),
        ("slang", "", HAS_SLANG),
        ("dxc", "", shutil.which("dxc")),
        ("tint", "spirv", shutil.which("tint")),
        ("tint", "wgsl", shutil.which("tint")),
        ("naga", "", True),
    ],
)
def test_its_results_are_checked(tmp_path, targets, name, way, is_installed):
    if not (is_installed and targets[name].way_named(way).runs_shaders):
        pytest.skip("it needs a compiler that is not installed, or naga a newer lavapipe")
    result = targets[name].way_named(way).run(shader_from(tmp_path, "a.amber", WITH_INPUTS), 60)
    assert (result.status, result.passed, result.failed) == ("ok", 1, [])


def test_a_users_hlsl_compiler_gets_the_stage_the_entry_point_and_its_bindings(tmp_path):
    words = ["glslangValidator", "-V", "-D", "-S", "{stage}", "-e", "{entry}", "-DP={profile}", "{input}"]
    text = f"[targets.mine]\nkind = 'command'\ncommand = {json.dumps([*words, '-o', '{output}'])}\n"
    with configured(tmp_path, text + "input = 'hlsl'\noutput = 'spirv'") as targets:
        shader = shader_from(tmp_path, "a.amber", WITH_INPUTS)
        shader = shader.with_spirv(renamed(shader.code.spirv, "a_longer_name"))
        assert [step.name for step in targets["mine"].steps] == ["spirv-cross", "mine"]
        assert targets["mine"].run(shader, 60).passed == 1
        assert any("-DP=cs_6_2" in command for command in targets["mine"].commands(shader.code.spirv, ()))


def test_every_entry_point_goes_through_glsl_whatever_its_name(tmp_path, targets):
    shader = shader_from(tmp_path, "a.amber", compute_script("v[3] = 7;"))
    own = shader.with_spirv(renamed(shader.code.spirv, "second"))
    source = "#version 450\nlayout(binding = 0) buffer Data { uint v[]; };\nvoid main() { v[3] = 9; }"
    other = renamed(compile_glsl(targets.tools, source, "comp", 3), "first")
    for each in (own, own.with_spirv(link(targets.tools, [other, own.code.spirv]))):
        assert targets["spirv-cross"].run(each, 60).buffers["data"][12] == 7


def test_what_one_language_lacks_does_not_rule_a_shader_out_for_another(tmp_path):
    head = "#extension GL_KHR_shader_subgroup_arithmetic : require"
    script = write_files(tmp_path, {"a.amber": compute_script("v[0] = subgroupInclusiveMax(v[1]);", head)})
    config = write_files(
        tmp_path, {"c.toml": "[targets.t]\nkind = 'spirv-cross'\nlanguages = ['msl', 'glsl']"}
    )
    with configured(tmp_path, config.read_text()) as targets:
        found = qualify(shader_from(tmp_path, "a.amber", script.read_text()), targets["t"])
        assert [found.of(way).grade for way in targets["t"].ways] == ["unsupported", "results"]
    words = ("--target", "t", "--trials", 4, "--passes", "split_blocks", "--config", config)
    shadefuzz("hunt", script, *words, "-o", tmp_path / "out")
    assert json.loads((tmp_path / "out" / "report.json").read_text())["exercised"]["t"]["compared"] == 4


def test_run_is_not_ok_with_an_expectation_that_it_did_not_check(tmp_path):
    script = write_files(tmp_path, {"a.amber": WITH_INPUTS})
    config = write_files(tmp_path, {"c.toml": "[targets.t]\nkind = 'spirv-cross'\nlanguages = ['msl']"})
    said = shadefuzz("run", script, "--target", "t", "--config", config, status=1).stdout
    assert said.startswith("unsupported")
    assert "its 1 expectation could not be checked" in said


def test_each_trial_draws_an_environment_and_a_finding_keeps_its_own(tmp_path):
    script = 'cp "$1" "$2"; test $LP_WIDTH = 256 || '
    script += '{ spirv-dis "$1" | grep -q "OpBranchConditional.* [0-9]* [0-9]*$" && kill -ABRT $$; true; }'
    table = command_table("t", script, "spirv", "spirv", "env = [{ LP_WIDTH = '256' }, { LP_WIDTH = '128' }]")
    config, out = write_files(tmp_path, {"c.toml": table}), tmp_path / "out"
    words = ("--target", "t", "--trials", 8, "--seed", 1, "--passes", "adjust_branch_weights", "--jobs", 1)
    shadefuzz("hunt", small_shader(tmp_path), *words, "--config", config, "-o", out, status=1)
    report = json.loads((out / "report.json").read_text())
    assert report["outcomes"]["t"].keys() == {"ok", "crash"}
    assert {tuple(finding["options"]) for finding in report["findings"]} == {("LP_WIDTH=128",)}
    bundle = out / report["findings"][0]["bundle"]
    assert "env LP_WIDTH=128 sh" in (bundle / "repro.sh").read_text()
    shadefuzz("repro", bundle, "--config", config, status=1)
    config.write_text(table.replace("'128'", "'512'"))
    assert "LP_WIDTH=128" in shadefuzz("repro", bundle, "--config", config, status=125).stdout


def test_each_environment_of_a_driver_has_its_own_process_and_config(tmp_path):
    text = f"[targets.t]\nkind = 'vulkan'\nicd = '{icd_of('lavapipe')}'\n"
    text += (
        "env = [{ LP_NATIVE_VECTOR_WIDTH = '128' }, { LP_NATIVE_VECTOR_WIDTH = '256', MY_KEY = 'secret' }]"
    )
    with configured(tmp_path, text) as targets:
        narrow, wide = targets["t"].ways
        assert (narrow.way, wide.way) == ("LP_NATIVE_VECTOR_WIDTH=128", "environment 2")
        assert "128 bits" in narrow.own_build.version
        assert "256 bits" in wide.own_build.version
        assert narrow.build == wide.build == targets["t"].build
        assert '"128"' in narrow.config_text()
        assert targets["t"].run(own_shader("histogram.comp"), 60).buffers
