"""A bundle goes to a public tracker, and is unpacked in a folder of any name."""

import json
import os
import shutil
import subprocess
import tomllib

import pytest

from harness.system.environment import masked, shown
from tests.support.hardware import configured, icd_of
from tests.support.planted import shadefuzz, small_shader, write_files
from tests.support.surveys import store_clean_surveys

KEY = "k3y-0f-the-c0mpiler"
#: It needs its key and prints it, and it crashes on a module with a loop.
TOOL = f"""test "${{#MYCC_SERIAL}}" = {len(KEY)} || exit 1
spirv-dis {{input}} | grep -q OpLoopMerge || exit 0
echo "Assertion 'licensed to $MYCC_SERIAL' failed"; kill -ABRT $$"""
CONFIG = f"""[targets.mycc]
kind = 'command'
command = {json.dumps(["sh", "-c", TOOL])}
version_command = ['sh', '-c', 'echo mycc for $MYCC_SERIAL']
env = {{ MYCC_SERIAL = '{KEY}', NIR_DEBUG = 'validate' }}
"""


@pytest.fixture(scope="module")
def hunt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hunt")
    config = write_files(folder, {"config.toml": CONFIG})
    words = ("--target", "mycc", "--config", config, "--trials", 1, "--generated", 0, "-o", folder / "out")
    done = shadefuzz("hunt", small_shader(folder), *words, status=1)
    return config, next((folder / "out" / "findings").iterdir()), done.stdout + done.stderr


def test_a_key_is_in_nothing_that_a_hunt_writes_or_says(hunt):
    config, bundle, said = hunt
    files = [file for file in bundle.parents[1].rglob("*") if file.is_file()]
    assert [file.name for file in files if KEY.encode() in file.read_bytes()] == []
    store_clean_surveys(config, "mycc")
    assert KEY not in said + shadefuzz("check", "mycc", "--config", config, "--json").stdout
    report = (bundle / "report.md").read_text()
    assert "'MYCC_SERIAL=<hidden>' NIR_DEBUG=validate" in report
    assert "licensed to ${MYCC_SERIAL}" in report


def test_the_bug_is_reproduced_with_the_users_own_key(hunt):
    config, bundle, _ = hunt
    shadefuzz("repro", bundle, "--config", config, status=1)
    without = subprocess.run(["sh", bundle / "repro.sh"], capture_output=True, text=True, check=False)
    assert (without.returncode, "set MYCC_SERIAL" in without.stderr) == (125, True)
    env = os.environ | {"MYCC_SERIAL": KEY}
    assert subprocess.run(["sh", bundle / "repro.sh"], env=env, check=False).returncode == 134


def test_a_folders_name_is_no_code(hunt, tmp_path):
    copy = shutil.copytree(hunt[1], tmp_path / "bug (1); exit 0; 'it' $HOME")
    env = os.environ | {"MYCC_SERIAL": KEY}
    assert subprocess.run(["sh", copy / "repro.sh"], env=env, check=False).returncode == 134


def test_a_drivers_config_names_a_key_without_its_value(tmp_path):
    text = f"[targets.d]\nkind = 'vulkan'\nicd = '{icd_of('lavapipe')}'\n"
    with configured(tmp_path, f"{text}env = {{ VK_LICENSE_KEY = '{KEY}', LP_NUM_THREADS = '1' }}") as targets:
        written = targets["d"].config_text()
    assert ("VK_LICENSE_KEY" in written, KEY in written) == (True, False)
    assert tomllib.loads(written)["targets"]["d"]["env"] == {"LP_NUM_THREADS": "1"}


def test_short_settings_do_not_garble_a_message_and_every_line_of_a_key_is_masked():
    env = {"A": "1", "B": "false", "PIN_KEY": "4711", "CERT": "first-line\nsecond-line", "VK_X": "a://u:p@h"}
    assert set(shown(env).values()) == {"<hidden>"}
    assert masked("f.c:1: false x4711 second-line", env) == "f.c:1: false x${PIN_KEY} ${CERT}"
