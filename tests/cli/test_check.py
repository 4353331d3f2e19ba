import json

from tests.support.hardware import stand_in_config
from tests.support.planted import shadefuzz, write_files
from tests.support.surveys import store_clean_surveys


def test_a_working_driver_is_described_and_ready():
    store_clean_surveys(None, "swiftshader")
    text = shadefuzz("check", "swiftshader").stdout
    for words in (
        "SwiftShader Device",
        "maxComputeSharedMemorySize=",
        "Vulkan 1.3",
        " right",
        "wrong results",
        "features work",
    ):
        assert words in text
    assert text.endswith("swiftshader is ready\n")


def test_a_compiler_is_tested_for_no_wrong_result():
    store_clean_surveys(None, "radv-navi21")
    found = json.loads(shadefuzz("check", "radv-navi21", "--json").stdout)
    assert found["trusted"]
    assert "navi21" in (found["env"].get("RADV_FORCE_FAMILY"), found["env"].get("AMDGPU_GPU_ID"))
    assert found["answers"][0]["outcome"] == "compiled"
    assert "wrong results" not in found["tested_for"]


def test_a_driver_that_runs_nothing_cannot_be_trusted(tmp_path):
    config = stand_in_config(tmp_path, fault=1, reports="never")
    text = shadefuzz("check", "gpu", "--config", config, status=1).stdout
    assert "drm-shim" in text
    assert text.endswith("gpu cannot be trusted\n")


def test_a_command_that_refuses_everything_is_shown_with_its_words(tmp_path):
    text = "[targets.t]\nkind = 'command'\ncommand = ['sh', '-c', 'echo no licence; exit 1', '{input}']"
    config = write_files(tmp_path, {"config.toml": text})
    found = json.loads(shadefuzz("check", "t", "--config", config, "--json", status=1).stdout)
    assert found["problems"] == ["it takes none of the known-good shaders: error: exit status 1 no licence"]
