import shutil
from pathlib import Path

import pytest

from harness.system.libraries import linked_libraries
from tests.support.hardware import configured, icd_of

TOOL = "kind = 'spirv-opt'\ndriver = ''"
DRIVER = f"kind = 'vulkan'\nicd = '{icd_of('lavapipe')}'"


@pytest.mark.parametrize(
    ("settings", "variable"), [(TOOL, "LD_LIBRARY_PATH"), (TOOL, "LD_PRELOAD"), (DRIVER, "LD_LIBRARY_PATH")]
)
def test_a_rebuilt_library_is_another_build(tmp_path, settings, variable):
    installed = next(
        file for file in linked_libraries([shutil.which("spirv-opt")], {}) if "libstdc++" in file
    )
    library = Path(shutil.copy(installed, tmp_path))
    value = library if variable == "LD_PRELOAD" else tmp_path
    with configured(tmp_path, f"[targets.t]\n{settings}\nenv.{variable} = '{value}'") as targets:
        first = targets["t"].build.digest
        assert targets["t"].build.digest == first
        rebuilt = tmp_path / "rebuilt"
        rebuilt.write_bytes(library.read_bytes() + b"a bug")
        rebuilt.replace(library)
        assert targets["t"].build.digest != first
