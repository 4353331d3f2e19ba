"""What becomes of the module that a tool writes. The tools here edit a module's assembly with sed."""

import json

import pytest

from harness.system.config import load_config
from harness.targets.registry import Targets
from tests.support.hardware import compute_script, shader_from
from tests.support.planted import shadefuzz, write_files

RENAME = r's/\(OpEntryPoint.*\)"main"/\1"renamed_by_the_tool"/'
TOOL = 'spirv-dis --raw-id "$1" | sed "$0" | spirv-as --target-env spv1.3 -o "$2" -'


def editing_config(folder, edit, more=""):
    command = json.dumps(["sh", "-c", TOOL, edit, "{input}", "{output}"])
    text = f"[targets.t]\nkind = 'command'\noutput = 'spirv'\ncommand = {command}\n{more}"
    return write_files(folder, {"config.toml": text})


def result_of(folder, edit, script, name="t", more="", seconds=60):
    with Targets(load_config(editing_config(folder, edit, more))) as targets:
        return targets[name].run(shader_from(folder, "a.amber", script), seconds)


def test_a_tool_that_renames_the_entry_point_is_ready(tmp_path):
    text = shadefuzz("check", "t", "--config", editing_config(tmp_path, RENAME)).stdout
    assert "13 right" in text


@pytest.mark.parametrize("name", ["t", "chain"])
def test_a_renamed_entry_point_is_run(tmp_path, name):
    chain = "[targets.chain]\nkind = 'chain'\ntargets = ['t', 'spirv-opt', 'lavapipe']"
    result = result_of(tmp_path, RENAME, compute_script("v[3] = 7;"), name, chain)
    assert result.buffers["data"][12] == 7


def test_an_output_without_the_entry_point_is_invalid(tmp_path):
    edit = "s/OpEntryPoint GLCompute/OpEntryPoint Vertex/; /OpExecutionMode/d; /WorkgroupSize/d"
    result = result_of(tmp_path, edit, compute_script("v[3] = 7;"))
    assert (result.status, result.message) == ("invalid_output", "its output lacks the entry point")


def test_an_output_that_uses_another_binding_is_reported_and_never_confirmed(tmp_path):
    result = result_of(tmp_path, "s/Binding 0/Binding 5/", compute_script("v[3] = 7;"))
    assert result.status == "invalid_output"
    assert result.message == "its output uses binding 5 of set 0, which the input has not"
    assert result.doubt


def test_an_unused_binding_may_change(tmp_path):
    script = compute_script("v[3] = 7;", "layout(binding = 1) buffer Unused { uint u; };")
    assert result_of(tmp_path, "s/Binding 1/Binding 5/", script).buffers["data"][12] == 7


def test_a_driver_says_which_entry_point_it_misses(tmp_path):
    edit = "s/OpEntryPoint GLCompute/OpEntryPoint Vertex/; /OpExecutionMode/d; /WorkgroupSize/d"
    chain = "driver = ''\n[targets.chain]\nkind = 'chain'\ntargets = ['t', 'lavapipe']"
    result = result_of(tmp_path, edit, compute_script("v[3] = 7;"), "chain", chain)
    assert (result.status, result.message) == (
        "unsupported",
        "the module has no compute entry point named 'main'",
    )
