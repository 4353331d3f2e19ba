"""scripts/setup.sh, on made-up systems: each has a PATH of small scripts, and an apt that installs more."""

import shutil
import subprocess

from tests.support.corpora import CHECKOUT
from tests.support.planted import write_files

PROGRAMS = {"spirv-tools": "spirv-val", "glslang-tools": "glslangValidator", "spirv-cross": "spirv-cross"}
PROGRAMS |= {
    "gdb": "gdb",
    "postgresql": "initdb",
    "redis-server": "redis-server",
    "python3.11-venv": "python3.11",
}
FILES = {"mesa-vulkan-drivers": "usr/share/vulkan/icd.d/lvp_icd.json", "tzdata": "usr/share/zoneinfo/UTC"}
FILES |= {package: f"bin/{program}" for package, program in PROGRAMS.items()}
APT_GET = """for name; do
    case $name in -*|install|update) continue;; esac
    [ -d "$SYSROOT/packages/$name" ] || exit 100
done
for name; do [ ! -d "$SYSROOT/packages/$name" ] || cp -r "$SYSROOT/packages/$name/." "$SYSROOT"; done
echo "$@" >>"$SYSROOT/apt.log"
"""


def system(folder, packages):
    """Its python3 is too old."""
    scripts = {"id": "echo 0", "ldconfig": "echo libvulkan.so.1", "python3": "exit 1", "apt-get": APT_GET}
    scripts["apt-cache"] = '[ ! -d "$SYSROOT/packages/$2" ] || echo "  Candidate: 1.0"'
    files = {f"bin/{name}": text for name, text in scripts.items()}
    files |= {f"packages/{name}/{FILES[name]}": "" for name in packages}
    for name, text in files.items():
        write_files(folder, {name: f"#!/bin/sh\n{text}"}).chmod(0o755)
    for name in ("dirname", "grep", "tr", "env", "cp"):
        (folder / "bin" / name).symlink_to(shutil.which(name))
    env = {"PATH": str(folder / "bin"), "SYSROOT": str(folder)}
    command = [CHECKOUT / "scripts" / "setup.sh", "run", "system"]
    return lambda: subprocess.run(command, env=env, capture_output=True, text=True, check=False)


def test_a_system_with_no_swiftshader_and_an_old_python_is_set_up_once(tmp_path):
    set_up = system(tmp_path, FILES)
    first = set_up()
    assert (first.returncode, first.stderr) == (0, "")
    assert "python3.11-venv" in first.stdout
    asked = (tmp_path / "apt.log").read_text()
    assert set_up().returncode == 0
    assert (tmp_path / "apt.log").read_text() == asked


def test_what_cannot_be_had_is_named_and_the_rest_is_installed(tmp_path):
    done = system(tmp_path, FILES.keys() - {"python3.11-venv", "mesa-vulkan-drivers"})()
    assert done.returncode == 2
    assert "uv or pyenv" in done.stderr
    assert "a software driver" in done.stderr
    assert "gdb" not in done.stderr
