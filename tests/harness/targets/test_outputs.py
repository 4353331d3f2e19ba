"""What becomes of the module that a tool writes. The tools here edit a module's assembly with sed."""

import dataclasses
import json

import pytest

from harness.model.result import Result
from harness.system.config import load_config
from harness.targets.reference import ReferenceTarget
from harness.targets.registry import Targets
from harness.targets.vulkan import VulkanTarget
from tests.support.hardware import compute_script, icd_of, shader_from
from tests.support.planted import shadefuzz, write_files
from tests.support.surveys import store_clean_surveys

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
    store_clean_surveys(config := editing_config(tmp_path, RENAME), "t")
    text = shadefuzz("check", "t", "--config", config).stdout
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


def test_an_unused_binding_may_change(tmp_path):
    script = compute_script("v[3] = 7;", "layout(binding = 1) buffer Unused { uint u; };")
    assert result_of(tmp_path, "s/Binding 1/Binding 5/", script).buffers["data"][12] == 7


def test_a_driver_is_not_given_an_output_without_the_entry_point(tmp_path):
    edit = "s/OpEntryPoint GLCompute/OpEntryPoint Vertex/; /OpExecutionMode/d; /WorkgroupSize/d"
    chain = "driver = ''\n[targets.chain]\nkind = 'chain'\ntargets = ['t', 'lavapipe']"
    result = result_of(tmp_path, edit, compute_script("v[3] = 7;"), "chain", chain)
    assert (result.status, result.message) == ("invalid_output", "its output lacks the entry point")


LOOP = "for (uint n = 0; n < 9; n += 3) v[5] += 2;"
ENDLESS = r"s/\(OpConstant %[0-9]*\) 3$/\1 0/"


@pytest.mark.parametrize("name", ["t", "chain"])
def test_an_output_that_never_ends_is_the_tools_fault(tmp_path, name):
    chain = "[targets.chain]\nkind = 'chain'\ntargets = ['t', 'copy']\n[targets.copy]\nkind = 'command'\n"
    chain += "command = ['cp', '{input}', '{output}']\noutput = 'spirv'"
    result = result_of(tmp_path, ENDLESS, compute_script(LOOP), name, chain, seconds=3)
    assert (result.status, result.message, result.checker) == ("invalid_output", "its output never ends", "")


def known_answers(folder, edit, body, expected=""):
    """The result for a shader that the interpreter runs first, as it does a generated program."""
    shader = shader_from(folder, "a.amber", f"{compute_script(body)}\n{expected}\n")
    shader = dataclasses.replace(shader, inputs="generated")
    with Targets(load_config(editing_config(folder, edit, "driver = 'lavapipe'"))) as targets:
        return targets["t"].run(shader, 60)


def test_an_undefined_output_is_the_tools_fault_though_a_driver_runs_it(tmp_path):
    result = known_answers(tmp_path, r"s/\(OpConstant %[0-9]*\) 3$/\1 64/", "v[3] = 7;")
    assert (result.status, result.message, result.doubt) == ("invalid_output", "its output is undefined", "")


@pytest.mark.parametrize(("value", "status"), [(7, "ok"), (8, "invalid_output")])
def test_a_wrong_value_of_an_undefined_output_counts_only_if_the_input_gives_the_right_one(
    tmp_path, value, status
):
    edit = r"s/\(OpConstant %[0-9]*\) 3$/\1 64/"
    result = known_answers(tmp_path, edit, "v[3] = 7;", f"EXPECT data IDX 12 EQ {value}")
    assert (result.status, bool(result.failed)) == (status, status == "ok")


def test_an_input_that_is_undefined_itself_is_not_held_against_the_tool(tmp_path):
    assert known_answers(tmp_path, "", "v[64] = 7;").status == "ok"


def checked_by(folder, edit, *statuses, body="v[3] = 7;"):
    """Each driver is SwiftShader, but for giving its status to a module that was edited."""
    shader = shader_from(folder, "a.amber", compute_script(body))

    class Driver(VulkanTarget):
        def run(self, given, seconds, options=()):
            return (
                super().run(given, seconds) if given == shader or self.status == "ok" else Result(self.status)
            )

    drivers = [Driver(f"driver-{n}", icd_of("swiftshader")) for n in range(len(statuses))]
    for driver, status in zip(drivers, statuses, strict=True):
        driver.status = status
    with Targets(load_config(editing_config(folder, edit))) as targets:
        targets["t"].around.checkers[:] = drivers
        return targets["t"].run(shader, 60)


@pytest.mark.parametrize(
    ("statuses", "checker"),
    [
        (("crash", "ok"), "driver-1"),
        (("unsupported", "ok"), "driver-1"),
        (("crash", "crash"), "the interpreter"),
    ],
)
def test_a_wrong_value_is_seen_though_the_checker_cannot_run_it(tmp_path, statuses, checker):
    result = checked_by(tmp_path, r"s/\(OpConstant %[0-9]*\) 7$/\1 8/", *statuses)
    assert (result.status, result.checker, result.is_like_input) == ("ok", checker, False)
    assert result.buffers["data"][12] == 8


def test_a_checkers_own_crash_costs_nothing(tmp_path):
    result = checked_by(tmp_path, RENAME, "crash", "ok")
    assert (result.status, result.is_like_input, result.buffers["data"][12]) == ("ok", True, 7)


def test_an_output_that_nothing_can_run_is_blamed_on_the_tool_only_by_two_drivers(tmp_path, monkeypatch):
    monkeypatch.setattr(ReferenceTarget, "run", lambda *_: Result("unsupported", "cannot tell"))
    both = checked_by(tmp_path, RENAME, "crash", "crash")
    assert (both.status, both.checker, bool(both.doubt)) == ("invalid_output", "", True)
    one = checked_by(tmp_path, RENAME, "crash", "unsupported")
    assert (one.status, one.checker) == ("crash", "driver-0")


def test_a_software_driver_that_the_config_file_replaces_still_gives_second_opinions(tmp_path):
    config = editing_config(
        tmp_path, "", f"[targets.lavapipe]\nkind = 'vulkan'\nicd = '{icd_of('lavapipe')}'"
    )
    with Targets(load_config(config)) as targets:
        assert [other.name for other in targets.second_opinions(targets["t"])] == ["lavapipe"]
