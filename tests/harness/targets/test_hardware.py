"""What GPUs do and software drivers do not: watchdogs, lost devices, running out of memory, several cards."""

import subprocess
import sys
import threading
import time

import pytest

from harness.system.config import Config, Tools
from harness.targets import drivers, vulkan
from harness.targets.base import TargetError
from harness.targets.device_lock import DeviceLock
from harness.targets.registry import Targets
from tests.support.hardware import VALIDATION, compute_script, environment, icd_of, shader_from, stand_in
from tests.support.modules import own_shader
from tests.support.planted import write_files

COUNTING = "v[gl_WorkGroupID.y * 2 + gl_WorkGroupID.x] += gl_WorkGroupID.y + 1;"
#: It would see a dispatch that is cut up.
WHOLE = "v[gl_WorkGroupID.x] = gl_NumWorkGroups.x;"
CARDS = [["NVIDIA GeForce RTX 3060 Ti", "01" * 16], ["NVIDIA GeForce RTX 3060", "03" * 16]]
CARDS += [["NVIDIA GeForce RTX 3060", "02" * 16], ["NVIDIA GeForce RTX 3070", "04" * 16]]


@pytest.fixture(autouse=True)
def locks(tmp_path, monkeypatch):
    monkeypatch.setenv("SHADEFUZZ_LOCK_FOLDER", str(tmp_path))


def logged(path, word):
    return [line.partition(" ")[2] for line in path.read_text().splitlines() if line.startswith(word)]


@pytest.mark.parametrize("reports", ["at once", "later", "never"])
def test_a_watchdogs_reset_is_in_doubt_however_it_is_reported(tmp_path, reports):
    slow = shader_from(tmp_path, "a.amber", compute_script(WHOLE, groups="60 1 1"))
    with stand_in(watchdog=50, reports=reports) as gpu:
        result = gpu.run(slow, 60)
        assert (result.status, result.buffers) == ("hang", None)
        assert "watchdog" in result.doubt
        assert gpu.run(own_shader("odd_even_sort.comp"), 60).status == "ok"


def test_a_device_that_is_lost_at_once_has_crashed(tmp_path):
    with stand_in(fault=7) as gpu:
        result = gpu.run(shader_from(tmp_path, "a.amber", compute_script(WHOLE, groups="7 1 1")), 60)
    assert (result.status, result.doubt) == ("crash", "")
    assert "DEVICE_LOST" in result.message


def test_a_gpu_that_stays_broken_is_taken_out_of_service(tmp_path, monkeypatch):
    monkeypatch.setattr(vulkan, "_RECOVERY_PAUSES", (0, 0))
    with stand_in(fault=7) as gpu:
        assert (
            gpu.run(shader_from(tmp_path, "a.amber", compute_script(WHOLE, groups="7 1 1")), 60).status
            == "crash"
        )
        gpu._whole_env = environment(fault=1)
        with pytest.raises(TargetError, match="known-good"):
            gpu.run(own_shader("carpet.frag"), 60)


def test_long_work_is_cut_up_to_stay_under_the_watchdog_and_gives_the_same_result(tmp_path, targets):
    many = shader_from(tmp_path, "a.amber", compute_script(COUNTING, groups="2 110 1", words=220))
    with stand_in(env=VALIDATION, watchdog=200, log=tmp_path / "log") as gpu:
        for shader in (many, own_shader("derivatives.frag")):
            result = gpu.run(shader, 60)
            assert (result.status, result.output) == ("ok", "")
            assert result.buffers == targets["swiftshader"].run(shader, 60).buffers
    work = list(map(int, logged(tmp_path / "log", "work")))
    assert sum(work) == 1 + 220 + 256
    assert max(work) <= 20


def test_a_driver_that_accepts_work_and_runs_none_is_recognised():
    with (
        stand_in(fault=1, reports="never") as shim,
        pytest.raises(TargetError, match='drm-shim: set mode = "compile"'),
    ):
        shim.run(own_shader("carpet.frag"), 60)


def test_running_out_of_memory_is_no_bug():
    with stand_in(no_memory="vkAllocateMemory", after=3) as gpu:
        assert gpu.run(own_shader("histogram.comp"), 60).status == "unsupported"
    with stand_in(no_memory="vkCreateComputePipelines", after=2) as gpu:
        result = gpu.run(own_shader("histogram.comp"), 60)
    assert (result.status, result.doubt) == ("error", "the driver ran out of memory, which it may")


@pytest.mark.parametrize(
    ("wanted", "card"),
    [("RTX 3060", 1), ("3060 ti", 0), ("02020202-0202-0202-0202-020202020202", 2), ("", 0)],
)
def test_a_device_is_chosen_by_its_uuid_or_its_shortest_name(tmp_path, wanted, card):
    with stand_in(device=wanted, devices=CARDS, log=tmp_path / "log") as gpu:
        assert gpu.describe()["UUID"] == CARDS[card][1]
    assert logged(tmp_path / "log", "device") == [" ".join(CARDS[card])]


def test_a_name_that_fits_different_cards_is_refused():
    with (
        stand_in(device="RTX", devices=CARDS) as gpu,
        pytest.raises(TargetError, match=r"could be any of.*3070"),
    ):
        gpu.check_health()


def test_identical_cards_are_two_targets_with_two_locks(tmp_path, monkeypatch):
    real = icd_of("swiftshader")

    def with_cards(name, icd, device="", tools=None):
        return vulkan.VulkanTarget(name, real, device, environment(devices=CARDS[:3]))

    monkeypatch.setattr(drivers, "manifests", lambda: [tmp_path / "nvidia_icd.json"])
    monkeypatch.setattr(drivers, "VulkanTarget", with_cards)
    found = {target.name: target for target in drivers.hardware_drivers(Tools())}
    assert {name: target.device for name, target in found.items()} == {
        "nvidia-geforce-rtx-3060": "02" * 16,
        "nvidia-geforce-rtx-3060-2": "03" * 16,
        "nvidia-geforce-rtx-3060-ti": "01" * 16,
    }
    first, second = found["nvidia-geforce-rtx-3060"], found["nvidia-geforce-rtx-3060-2"]
    with first.alone():
        (other := threading.Thread(target=second.check_health, daemon=True)).start()
        other.join(60)
        assert not other.is_alive()
    first.close()
    second.close()


def test_a_confirmation_has_the_device_to_itself():
    order = []

    def trial():
        with DeviceLock().held("5d", exclusive=False):
            order.append("trial")

    with DeviceLock().held("5d", exclusive=True):
        (other := threading.Thread(target=trial)).start()
        other.join(0.3)
        order.append("confirmation")
    other.join()
    assert order == ["confirmation", "trial"]


def test_the_lock_holds_against_another_user_in_a_folder_that_nobody_may_write_to(tmp_path, monkeypatch):
    """Only root can become another user. For anyone else, the folder's rights have to show it."""
    (folder := tmp_path / "lock").mkdir(0o555)
    monkeypatch.setenv("SHADEFUZZ_LOCK_FOLDER", str(folder))
    attempt = f"""
import os
from harness.targets.device_lock import DeviceLock
os.chdir({str(folder)!r})
if os.getuid() == 0:
    os.setuid(65534)
for device in ("another", "5d"):
    with DeviceLock().held(device, exclusive=False):
        print(device, flush=True)
"""
    env = {"SHADEFUZZ_LOCK_FOLDER": ".", "TMPDIR": "/var/tmp"}
    with DeviceLock().held("5d", exclusive=True):
        other = subprocess.Popen([sys.executable, "-c", attempt], env=env, stdout=subprocess.PIPE, text=True)
        assert other.stdout.readline() == "another\n"
        with pytest.raises(subprocess.TimeoutExpired):
            other.wait(0.3)
    assert other.communicate(timeout=60)[0] == "5d\n"
    assert not any(folder.iterdir())


def test_two_that_confirm_never_have_the_device_together():
    inside, most = [], []

    def confirm():
        for _ in range(10):
            with DeviceLock().held("5d", exclusive=True):
                inside.append(1)
                time.sleep(0.002)
                most.append(len(inside))
                inside.pop()

    threads = [threading.Thread(target=confirm) for _ in range(3)]
    for act in ("start", "join"):
        for thread in threads:
            getattr(thread, act)()
    assert most == [1] * 30


def test_a_portability_driver_is_found_and_its_extension_turned_on():
    with stand_in(portability=True) as gpu:
        assert gpu.run(own_shader("carpet.frag"), 60).status == "ok"


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("VK_DRIVER_FILES", "vulkan/icd.d"),
        ("VK_ADD_DRIVER_FILES", "vulkan/icd.d/acme_icd.json"),
        ("XDG_DATA_HOME", ""),
        ("XDG_CONFIG_DIRS", ""),
    ],
)
def test_drivers_are_found_where_the_loader_looks(tmp_path, monkeypatch, variable, value):
    manifest = write_files(tmp_path, {"vulkan/icd.d/acme_icd.json": "{}"})
    monkeypatch.setenv(variable, str(tmp_path / value))
    assert manifest in drivers.manifests()


def test_a_driver_that_cannot_start_is_listed_with_the_cause(tmp_path, monkeypatch):
    text = '{"file_format_version": "1.0.0", "ICD": {"library_path": "libacme.so", "api_version": "1.3.0"}}'
    monkeypatch.setenv("VK_ADD_DRIVER_FILES", str(write_files(tmp_path, {"acme_icd.json": text})))
    with Targets(Config()) as targets:
        assert "acme-icd" in targets.names()
        with pytest.raises(TargetError, match=r"libacme\.so: cannot open shared object file"):
            targets["acme-icd"].build  # noqa: B018
