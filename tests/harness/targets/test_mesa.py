"""Mesa's compilers are found in a build folder, and a panic in one is a crash."""

import json
import shutil

import pytest

from fuzzcore import InputError
from harness.model import outputs
from harness.model.control import known_answer_shader
from harness.model.result import Result
from harness.system.config import load_config
from harness.targets import drivers, mesa
from harness.targets.output_rules import OutputRules
from harness.targets.registry import Targets
from tests.support.planted import shadefuzz, write_files


@pytest.fixture
def build(tmp_path):
    """As meson leaves it, with the system's RADV and lavapipe in it."""
    for driver, folder in (("radeon", "amd/vulkan"), ("lvp", "gallium/targets/lavapipe")):
        (place := tmp_path / "build" / "src" / folder).mkdir(parents=True)
        shutil.copy(drivers.manifest(driver), place / f"{driver}_devenv_icd.json")
        (place / f"{driver}_icd.json").write_text('{"ICD": {"library_path": "/not/installed/yet.so"}}')
    if shim := mesa._shim("amdgpu", None):
        shutil.copy(shim, tmp_path / "build")
    return tmp_path / "build"


def test_a_build_folder_is_all_that_a_command_needs(build):
    rows = {
        row["name"]: row for row in json.loads(shadefuzz("list", "targets", "--mesa", build, "--json").stdout)
    }
    assert "NAVI21" in rows["radv-navi21"]["version"]
    assert "nvk" not in rows
    with Targets(load_config(write_files(build.parent, {"c.toml": "mesa = 'build'"}))) as targets:
        assert targets["radv-vega10"].icd == str(build / "src/amd/vulkan/radeon_devenv_icd.json")
        assert targets["lavapipe"].icd.endswith("lavapipe/lvp_devenv_icd.json")
        assert "swiftshader" in targets.names()


def test_what_a_build_lacks_is_named(build):
    with pytest.raises(InputError, match=f"Mesa's nouveau driver, which is not in {build}"):
        Targets(load_config(build))["nvk"]
    (other := build.parent / "other").mkdir()
    assert "no build of Mesa" in shadefuzz("check", "nvk", "--mesa", other, status=2).stderr
    write_files(other, {"nouveau_devenv_icd.json": "{}"})
    assert "-Dtools=drm-shim" in shadefuzz("check", "nvk", "--mesa", other, status=2).stderr


@pytest.mark.parametrize(
    ("name", "variable", "model"),
    [
        ("nvk", "NOUVEAU_CHIPSET", "172"),
        ("nvk-194", "NOUVEAU_CHIPSET", "194"),
        ("turnip-660", "FD_GPU_ID", "660"),
    ],
)
def test_a_name_picks_the_model(tmp_path, name, variable, model):
    for driver in ("nouveau", "freedreno"):
        write_files(tmp_path, {f"{driver}_icd.json": "{}", f"lib{driver}_noop_drm_shim.so": ""})
    target = Targets(load_config(tmp_path))[name]
    assert (target.env[variable], target.runs_shaders) == (model, False)
    assert target.env["LD_PRELOAD"].startswith(str(tmp_path))


@pytest.mark.parametrize("name", ["nvk", "turnip", "honeykrisp"])
def test_each_makers_compiler_takes_a_shader(targets, name):
    if name not in targets.names():
        pytest.skip("this Mesa has no such driver, or no drm-shim")
    assert targets[name].run(known_answer_shader(), 60).status == "ok"


@pytest.mark.parametrize("thread", ["'<unnamed>'", "'main' (4711)"])
def test_a_panic_that_becomes_an_error_code_is_a_crash_named_by_its_place(thread):
    output = (
        f"\nthread {thread} panicked at ../src/nouveau/compiler/nak/legalize.rs:41:9:\nassertion failed: x\n"
    )
    result = OutputRules().applied(Result("error", "vkCreateComputePipelines gave VK_ERROR_UNKNOWN", output))
    signature = outputs.signature(result)
    assert (result.status, str(signature), signature.line) == (
        "crash",
        "assertion failed: x in legalize.rs",
        41,
    )
