"""`issue.md` tells one story, and reproduces its bug for someone who has only that text and the target."""

import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fuzzcore.reduction.modules import instruction_count
from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.spirv.enums import Op
from harness.bundles.bundle import bundle_files
from harness.bundles.issue import ATTACH, issue_body, needs_attachment
from harness.bundles.report import commands_for
from harness.bundles.story import without_folders
from harness.model.elements import scalars
from harness.model.shader import Buffer
from harness.oracle.qualification import GENERATED
from harness.reference.ranges import with_expectations
from harness.system.config import Tools, load_config
from harness.targets.registry import Targets
from harness.targets.translation import validating
from harness.triage.case import empty_log
from harness.triage.identity import title_of
from harness.trials.loop import Input, try_input
from harness.trials.sources import Original
from tests.support import in_process
from tests.support.corpora import CHECKOUT
from tests.support.folds import folds_config
from tests.support.glsl import compute
from tests.support.hardware import stand_in_config
from tests.support.hunting import triaged
from tests.support.issues import follow, has_failed, local_paths, numbers_in, values_in_title
from tests.support.planted import write_files
from tests.support.tools import assemble, disassemble

#: With shadefuzz and Python, and without.
WHOLE, BARE = f"{Path(sys.executable).parent}:{os.defpath}", os.defpath


def finding(config, target, shader):
    """The triaged case of a shader with known answers, and its bundle's files."""
    shader = with_expectations(dataclasses.replace(shader, inputs="generated"))
    with Targets(load_config(config)) as targets:
        judge = GENERATED.judge(shader, targets[target], targets.tools, ())
        given = Input(0, 0, Original("private/name.amber", shader), empty_log(shader.code), shader.code.spirv)
        (case,) = try_input(given, judge, targets[target].build, {}).cases
        case = triaged(case, targets)
        return case, bundle_files(case, targets.tools)


def reproduced(text, folder, **env):
    done = follow(text, folder, env)
    assert (local_paths(text), "name.amber" in text, has_failed(done)) == ([], False, True), done
    said = done.stdout + done.stderr
    assert set(values_in_title(text)) <= set(numbers_in(said))
    return said


def tool_env(folder, path):
    own = {
        "PATH_OF_PLANTED_FOLDS_PY": CHECKOUT / "tests/support/planted_folds.py",
        "PATH_OF_BUGS": folder / "bugs",
    }
    (folder / "bin").mkdir(exist_ok=True)
    if not (python := folder / "bin" / Path(sys.executable).name).exists():
        python.symlink_to(Path(sys.executable).resolve())
    return own | {"PATH": f"{path}:{folder / 'bin'}:{os.environ['PATH'] * (path is WHOLE)}"}


def test_a_tools_wrong_value_shows_with_the_tool_alone_and_goes_with_the_bug(tmp_path):
    shader = compute(tmp_path, "made[0] = ~(given[0] - given[1]);", (7, 2))
    case, files = finding(folds_config(tmp_path, "pair"), "planted", shader)
    text = files["issue.md"].decode()
    assert title_of(case) == "Not(ISub(x, y)) gives 0 instead of -1"
    example = ["x = int(7), loaded from a buffer", "y = int(7), loaded from a buffer", "Not(ISub(x, y))"]
    assert case.reduced.example.splitlines() == [*example, "  must be int(-1)", "  but is  int(0)"]
    lead = text.partition("## ")[0]
    assert ("OpSNegate" in lead, files["report.md"].decode().startswith(lead)) == (True, True)
    assert "gives 0 instead of -1" in reproduced(text, tmp_path / "bare", **tool_env(tmp_path, BARE))
    assert follow(text, tmp_path / "unset", {"PATH": BARE}).returncode == 125
    # Another build writes other bytes, so its output is run.
    other = text.replace("sha256sum | grep -q ^", "sha256sum | grep -q ^other")
    assert "is 0, expected EQ -1" in reproduced(other, tmp_path / "other", **tool_env(tmp_path, WHOLE))
    folds_config(tmp_path)
    assert follow(text, tmp_path / "fixed", tool_env(tmp_path, BARE)).returncode == 0


def test_a_fault_that_needs_its_surroundings_is_told_by_its_function(tmp_path):
    body = "do { made[0] = given[0] * given[2]; } while (given[1] > 1);"
    case, files = finding(folds_config(tmp_path, "loop"), "planted", compute(tmp_path, body, (-5, 1, 3)))
    *code, _, place, right, wrong = case.reduced.example.splitlines()
    text = files["issue.md"].decode()
    assert values_in_title(text) == numbers_in(f"{wrong} {right}") != []
    assert place == "element 0 of made"
    assert any("OpIMul" in line and line.endswith(f"; {right.split()[-1]}") for line in code)
    reproduced(text, tmp_path / "issue", **tool_env(tmp_path, BARE))


def test_a_drivers_wrong_value_comes_as_a_script_and_as_glsl(tmp_path):
    config = stand_in_config(tmp_path, miscompiles=[Op.FSub, Op.FAdd])
    shader = compute(tmp_path, "made[0] = given[0] - given[1];", (0.1, 0.7), scalar="float")
    case, files = finding(config, "gpu", shader)
    text = files["issue.md"].decode()
    assert (len(values_in_title(text)), "```glsl\n#version 460" in text) == (2, True)
    assert commands_for(case, files)[0] == "shadefuzz repro . --config target.toml"
    reproduced(text, tmp_path / "issue", PATH=WHOLE, SHADEFUZZ_CONFIG=config, PYTHONPATH=CHECKOUT)


def losing_stores(spirv):
    """Of a module with a read-only buffer."""
    text = disassemble(spirv)
    return assemble(re.sub(".*OpStore.*", "", text), "vulkan1.1") if "NonWritable" in text else spirv


def test_a_lost_store_is_called_that_and_has_the_type_that_is_stored(tmp_path):
    shader, made = compute(tmp_path, "made[0] = given[0];", (4,)), Buffer(b"\xcd" * 32, scalars("UINT", 32))
    shader = dataclasses.replace(shader, buffers=shader.buffers | {"made": made})
    in_process.install()
    case, _ = finding(
        write_files(tmp_path, {"c.toml": in_process.target_config("t", losing_stores)}), "t", shader
    )
    assert "loses a store of" in title_of(case)
    assert case.reduced.example.endswith("the store is lost, and it keeps its first value, -842150451")


def taking_for(spirv, old, new):
    module = read_module(spirv)
    for instruction in (each for each in module if each.opcode == int(old)):
        instruction.opcode = int(new)
    return write_module(module)


@pytest.mark.parametrize(
    ("body", "old", "new"),
    [
        ("if (given[0] > 0) atomicMin(made[me], int(me) - 2 * given[1]);", Op.AtomicSMin, Op.AtomicUMin),
        ("made[0] = bitfieldExtract(given[0], int(me), given[1]);", Op.BitFieldSExtract, Op.BitFieldUExtract),
    ],
    ids=["an atomic whose result is not used", "three inputs"],
)
def test_a_proven_result_is_short(tmp_path, body, old, new):
    shader = compute(tmp_path, body, (7, 2), size=1 + ("atomic" in body))
    in_process.install()
    config = write_files(tmp_path, {"c.toml": in_process.target_config("t", taking_for, int(old), int(new))})
    case, _ = finding(config, "t", shader)
    assert (case.judged.status, instruction_count(case.smallest) <= 40) == ("confirmed", True)


@pytest.fixture(scope="module")
def complaining(tmp_path_factory):
    """A tool that exits 0, after a complaint of many lines that `fail_on` matches."""
    folder = tmp_path_factory.mktemp("complaining")
    script = '#!/bin/sh\nspirv-dis "$1" | grep -q OpSNeg && echo "BAD in /home/me/mul.c" && seq 140\ntrue\n'
    write_files(folder, {"mycc": script}).chmod(0o755)
    text = "[targets.t]\nkind = 'command'\ncommand = ['./mycc', '{input}']\nfail_on = '^BAD\\s'"
    shader = compute(folder, "made[0] = -given[0];")
    return folder, *finding(write_files(folder, {"c.toml": text}), "t", shader)


def test_the_scripts_of_a_complaint_fail_though_the_tool_exits_0(complaining, tmp_path):
    folder, _, files = complaining
    assert "BAD in" in reproduced(files["issue.md"].decode(), tmp_path / "issue", PATH=f"{folder}:{BARE}")
    script = write_files(tmp_path, files).with_name("repro.sh")
    other = write_files(tmp_path, {"other.spv": compute(tmp_path, "made[0] = 1;").code.spirv})
    statuses = [subprocess.run(["sh", script, *words], check=False).returncode for words in ([], [other])]
    assert statuses == [1, 0]


def test_a_text_that_is_too_long_loses_its_output_first_and_never_its_test_in_silence(complaining):
    _, case, files = complaining
    whole = issue_body(case, files)
    short = issue_body(case, files, lambda text: len(text) < len(whole))
    assert ("\n140\n" in whole, "more lines]" in short) == (True, True)
    for room in range(100, len(whole), 50):
        body = issue_body(case, files, lambda text: len(text) <= room)  # noqa: B023
        assert ("OpSNegate %" in body) != (ATTACH in body)
        assert needs_attachment(body) == (ATTACH in body)


def test_the_script_of_an_invalid_output_uses_the_configured_validator(complaining):
    _, case, _ = complaining
    commands = (("mycc", "variant.spv"), ("spirv-link", "a.spv"), validating("output.spv"))
    case = dataclasses.replace(
        case,
        setup=dataclasses.replace(case.setup, commands=commands),
        failure=dataclasses.replace(case.failure, kind="invalid_output"),
    )
    script = bundle_files(case, Tools(validator="/sdk/val", linker="/sdk/link"))["repro.sh"].decode()
    assert ("\n/sdk/val --" in script, "\n/sdk/link a.spv" in script, "spirv-val" in script) == (
        True,
        True,
        False,
    )


def test_only_the_folders_of_absolute_paths_are_taken_out():
    text = "at /home/me/mesa/nir.c:12 (../src/a.c) from /usr/lib/x.so:/opt/y.so, a / b, https://a.example/b/c"
    assert without_folders(text) == "at nir.c:12 (../src/a.c) from x.so:y.so, a / b, https://a.example/b/c"
