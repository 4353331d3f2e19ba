"""A function that is called in process looks to the harness as it does when it is run as a program."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness.model.control import known_answer_shader
from harness.system.config import load_config
from harness.targets import registry, routes
from harness.targets.steps.program import ProgramStep
from tests.support import in_process
from tests.support.corpora import CHECKOUT
from tests.support.planted import small_shader, write_files


def compiler(spirv, ending):
    match ending:
        case "crash":
            raise in_process.CrashError("fold.c:3: fold: Assertion `0' failed.\n")
        case "error":
            raise in_process.RefusalError("error: no\n")
        case "hang":
            raise in_process.HangError
    return spirv[:-4] if ending == "invalid_output" else spirv


def note_command(spirv, path):
    with Path(path).with_suffix(".commands").open("a") as file:
        print(Path(f"/proc/{os.getpid()}/cmdline").read_text().split("\0")[3], file=file)
    return spirv


@pytest.mark.parametrize("ending", ["ok", "crash", "error", "hang", "invalid_output"])
def test_it_ends_as_its_command_does(tmp_path, monkeypatch, ending):
    config = load_config(write_files(tmp_path, {"c.toml": in_process.target_config("t", compiler, ending)}))

    def run():
        with registry.Targets(config) as targets:
            seconds = 1 if ending == "hang" else 60
            result, made, _ = targets["t"].translate(known_answer_shader().code.spirv, seconds, ())
            return type(targets["t"]._steps[0]), (result.status, result.message, result.output, made)

    monkeypatch.setattr(routes, "ProgramStep", ProgramStep)
    outer_kind, outer = run()
    in_process.install()
    inner_kind, inner = run()
    assert (outer_kind, inner_kind) == (ProgramStep, in_process.InProcessStep)
    assert inner == outer
    assert inner[0] == ending


def test_a_hunt_calls_it_in_its_own_processes(tmp_path):
    config = write_files(
        tmp_path, {"c.toml": in_process.target_config("t", note_command, tmp_path / "calls")}
    )
    words = ["hunt", small_shader(tmp_path), "--config", config, "--target", "t", "--trials", "2"]
    command = [sys.executable, "-m", in_process.MODULE, *words, "-o", tmp_path / "out"]
    subprocess.run(command, cwd=CHECKOUT, check=True)
    assert json.loads((tmp_path / "out" / "report.json").read_text())["findings"] == []
    assert set((tmp_path / "calls.commands").read_text().split()) == {"hunt"}
