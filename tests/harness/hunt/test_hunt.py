"""A hunt loses no failure, and never looks clean without having looked."""

import errno
import json
import os
import signal
import subprocess
import time

import pytest

from harness.triage import triage
from tests.support.cluster import eventually
from tests.support.corpora import CHECKOUT
from tests.support.hunting import Compiler, hunted
from tests.support.planted import WEIGHTS, command_line, shadefuzz, small_shader, write_files

ASSERTION = "Assertion `<b>weights<b> == NULL' failed in weigh"


def summary(report):
    return [(found["signature"], found["status"]) for found in report["findings"]]


def fail_in_shrinking(monkeypatch, how):
    """The hunt's processes are forked, so they get this too."""
    shrink = triage.STAGES["shrunk"]
    monkeypatch.setitem(triage.STAGES, "shrunk", lambda case, context: how() or shrink(case, context))


def test_a_crash_outlives_the_process_that_shrinks_it(tmp_path, impatient, monkeypatch):
    def die_once():
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    fail_in_shrinking(monkeypatch, die_once)
    report = hunted(tmp_path, Compiler(tmp_path, "weights").config, trials=1)
    assert (summary(report), report["problems"]) == ([(ASSERTION, "confirmed")], [])


def test_the_report_says_how_long_failures_took(tmp_path, monkeypatch):
    clean = hunted(tmp_path / "clean", Compiler(tmp_path).config, trials=1)
    fail_in_shrinking(monkeypatch, lambda: time.sleep(0.5))
    report = hunted(tmp_path, Compiler(tmp_path, "weights").config, trials=1)
    assert 0 == clean["triage_share"] < report["triage_share"] < 1
    assert report["findings"][0]["seconds_to_bundle"] >= 0.5


@pytest.mark.parametrize("how", ["killed", "full disk"])
def test_one_that_triage_cannot_finish_is_reported_unshrunk_and_can_be_resumed(tmp_path, impatient, how):
    def fail():
        if how == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    config = Compiler(tmp_path, "weights").config
    with pytest.MonkeyPatch.context() as patch:
        fail_in_shrinking(patch, fail)
        report = hunted(tmp_path, config, trials=1)
    assert (summary(report), report["untriaged"]) == ([(ASSERTION, "unconfirmed")], 1)
    assert "1 failure did not get through triage" in report["problems"]
    assert (tmp_path / "out" / report["findings"][0]["bundle"] / "variant.spv").is_file()
    report = hunted(tmp_path, config, trials=1)
    assert (summary(report), report["findings"][0]["hits"]) == ([(ASSERTION, "confirmed")], 1)


def test_a_crash_outlives_a_target_that_is_away_for_a_while(tmp_path):
    compiler, away = Compiler(tmp_path, "weights"), []

    def on_tick(state):
        if state.waiting and not away:
            away.append(True)
            with compiler.taken_away():
                time.sleep(1)

    report = hunted(tmp_path, compiler.config, on_tick, trials=1)
    assert (summary(report), report["problems"]) == ([(ASSERTION, "confirmed")], [])


def test_a_target_that_stays_unwell_is_a_problem_and_no_finding(tmp_path, impatient):
    compiler = Compiler(tmp_path)
    report = hunted(
        tmp_path,
        compiler.config,
        lambda state: state.trials and compiler.fall_ill("killed"),
        5,
        ("planted", "lavapipe"),
    )
    assert (report["findings"], report["outcomes"]["lavapipe"]) == ([], {"ok": 5})
    assert report["outcomes"]["planted"]["inconclusive"] == 1
    assert report["problems"] == [
        "planted is out of service: it is unwell: a known-good shader fails too: SIGKILL"
    ]


def test_a_full_disk_is_a_problem(tmp_path, impatient, monkeypatch):
    compiler = Compiler(tmp_path)
    compiler.fall_ill('echo "cannot write" >&2; exit 1')
    monkeypatch.setattr("harness.system.tools._LEAST_SCRATCH_BYTES", 1 << 62)
    stopped, idle = hunted(tmp_path, compiler.config)["problems"]
    assert (stopped.endswith("No space left on device"), idle) == (True, "planted ran no trial")


def test_a_fuzzer_fault_exits_3(tmp_path):
    write_files(tmp_path, {"val": """#!/bin/sh\n[ "$(stat -c %s in)" -lt 3000 ] || kill -SEGV $$"""}).chmod(
        0o755
    )
    config = write_files(tmp_path, {"c.toml": "[tools]\nvalidator = './val'"})
    words = ("hunt", small_shader(tmp_path), "--target", "lavapipe", "--config", config, "--trials", 1)
    assert "shadefuzz itself had 1 fault" in shadefuzz(*words, "-o", tmp_path / "out", status=3).stderr


def test_a_hunt_that_is_killed_is_resumed_and_its_folder_is_its_own(tmp_path):
    out, config = tmp_path / "out", Compiler(tmp_path, "weights").config
    words = (
        "hunt",
        small_shader(tmp_path),
        "--target",
        "planted",
        "--config",
        config,
        "--trials",
        6,
        "-o",
        out,
    )
    words += ("--passes", ",".join(WEIGHTS["passes"]), "--max-transformations", 40, "--jobs", 1)
    with subprocess.Popen(command_line(*words), cwd=CHECKOUT, stderr=subprocess.DEVNULL) as hunt:
        eventually(
            lambda: (
                (out / "report.json").exists() and json.loads((out / "report.json").read_text())["untriaged"]
            )
        )
        hunt.send_signal(signal.SIGSTOP)
        assert "another hunt is running" in shadefuzz(*words, status=2).stderr
        hunt.kill()
    assert "still running, or was killed" in json.loads((out / "report.json").read_text())["problems"][0]
    assert "give --resume" in shadefuzz(*words, status=2).stderr
    assert "other settings (seed)" in shadefuzz(*words, "--resume", "--seed", 2, status=2).stderr
    report = json.loads(shadefuzz("hunt", "--resume", "-o", out, "--json", status=1).stdout)
    assert (report["trials"], summary(report), report["problems"]) == (6, [(ASSERTION, "confirmed")], [])
    assert report["findings"][0]["hits"] == report["outcomes"]["planted"]["crash"]
    assert not list(out.glob("waiting/*.json"))
