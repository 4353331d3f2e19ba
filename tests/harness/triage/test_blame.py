"""Nothing is confirmed that something other than the target could have caused."""

import dataclasses
import json
from pathlib import Path

import pytest

from harness.oracle.qualification import Qualification
from harness.readers.inputs import read_shader
from harness.system.config import Tools, load_config
from harness.targets.base import TargetError
from harness.targets.registry import Targets
from harness.triage.context import Budget
from harness.trials.sources import Original
from tests.support.hunting import OUTAGES, Compiler, first_case, small, triage_alone, triaged
from tests.support.planted import shadefuzz, write_files

CASES = Path(__file__).parents[2] / "cases"


def hunt(folder, name, target, status, *more):
    words = ("hunt", CASES / name, "--target", target, "--trials", 1, "--jobs", 1, "-o", folder, "--json")
    words += ("--max-transformations", 0, *more)
    return json.loads(shadefuzz(*words, status=status).stdout)


def test_an_undefined_shader_is_named_and_only_compiled(tmp_path):
    report = hunt(tmp_path, "out_of_bounds_store.amber", "swiftshader", 0)
    assert (report["findings"], report["outcomes"]) == ([], {"swiftshader": {"ok": 1}})
    assert "undefined" in report["not_compared"]["swiftshader"]["out_of_bounds_store.amber"]


def test_an_original_is_followed_up_though_the_checking_driver_has_the_same_bug(tmp_path):
    (found,) = hunt(tmp_path, "miscompiled_original.amber", "spirv-opt", 1)["findings"]
    assert (found["status"], found["verdict"]["fault"], found["transformations"]) == (
        "confirmed",
        "driver",
        [],
    )
    assert ("-O" in found["shown_by"], found["signature"]) == (
        True,
        "Code with a loop gives 0 instead of 1, in --ssa-rewrite",
    )


def test_so_is_one_with_no_expectation_that_only_the_interpreter_finds_wrong(tmp_path):
    script = (CASES / "miscompiled_original.amber").read_text().replace("EXPECT", "# EXPECT")
    (found,) = hunt(tmp_path / "out", write_files(tmp_path, {"a.amber": script}), "spirv-opt", 1)["findings"]
    assert (found["status"], found["verdict"]["fault"]) == ("confirmed", "driver")


def test_a_tools_checking_driver_bears_out_a_proof(tmp_path):
    """The only other driver is SwiftShader, which holds a copy of the tool, and so has its bug."""
    config = "[targets.opt]\nkind = 'spirv-opt'\npasses = ['-O']\ndriver = 'lavapipe'\n"
    words = ("--config", write_files(tmp_path, {"config.toml": config}))
    (found,) = hunt(tmp_path / "out", "signed_minimum.amber", "opt", 1, *words)["findings"]
    assert found["status"] == "confirmed"
    assert (tmp_path / "out" / found["bundle"] / "reduced.amber").is_file()


def test_a_crash_is_dismissed_if_a_longer_look_finds_the_shader_undefined(targets, monkeypatch):
    shader = read_shader(CASES / "out_of_bounds_store.amber", Tools())
    monkeypatch.setattr("tests.support.hunting.qualify", lambda *_: Qualification("crashes"))
    case = first_case(Original("store", shader), targets, "swiftshader")
    assert triage_alone(case, targets).dismissal.startswith("the shader is undefined")


def test_a_driver_that_runs_nothing_gives_no_result(tmp_path, targets, monkeypatch):
    """As under a drm-shim: its runner drops each dispatch and draw."""
    idle = "import harness.runner.engine as engine\nengine.Engine.__call__ = lambda *_: None\n"
    paths = f"{write_files(tmp_path, {'sitecustomize.py': idle}).parent}:{CASES.parents[1]}"
    config = f"[targets.shim]\nkind = 'vulkan'\nicd = '{targets['lavapipe'].icd}'\nenv.PYTHONPATH = '{paths}'"
    with (
        Targets(load_config(write_files(tmp_path, {"c.toml": config}))) as own,
        pytest.raises(TargetError, match="known answer"),
    ):
        own["shim"].run(small(tmp_path).shader, 60)


@pytest.mark.parametrize("outage", OUTAGES)
def test_an_outage_stops_triage_and_leaves_the_case_to_do(tmp_path, impatient, monkeypatch, outage):
    monkeypatch.setattr("harness.triage.confirming.PATIENCE", 0.5)
    with (compiler := Compiler(tmp_path, "weights")).targets() as targets:
        case = first_case(small(tmp_path), targets)
        compiler.fall_ill(outage)
        with pytest.raises(TargetError):
            triaged(case, targets)


@pytest.mark.parametrize("outage", ["killed", "licence", "asserts"])
def test_one_fault_of_the_machine_does_not_make_a_steady_crash_flaky(tmp_path, outage):
    with (compiler := Compiler(tmp_path, "weights")).targets() as targets:
        case = first_case(small(tmp_path), targets)
        compiler.fall_ill(outage, once=True)
        assert triaged(case, targets, Budget(0, 0)).judged.status == "confirmed"


def test_a_kill_from_outside_is_never_confirmed(tmp_path):
    with (compiler := Compiler(tmp_path)).targets() as targets:
        compiler.fall_ill("""spirv-dis "$1" | grep -Eq 'OpBranchConditional( [^ ]+){5}' && kill -KILL $$""")
        found = triaged(first_case(small(tmp_path), targets), targets, Budget(0, 0))
    assert (found.judged.status, "comes from outside" in found.judged.reason) == ("unconfirmed", True)


@pytest.mark.parametrize("is_rebuilt", [False, True])
@pytest.mark.parametrize("words", ["No space left on device", "Disk quota exceeded"])
def test_a_crash_on_a_disk_that_was_full_for_a_moment_is_no_finding(tmp_path, words, is_rebuilt):
    with (compiler := Compiler(tmp_path)).targets() as targets:
        crash = f"{{ echo 'cannot write: {words}' >&2; kill -ABRT $$; }}"
        compiler.fall_ill(f"""spirv-dis "$1" | grep -Eq 'OpBranchConditional( [^ ]+){{5}}' && {crash}""")
        case = first_case(small(tmp_path), targets)
        compiler.recover()
        if is_rebuilt:
            compiler.install(version="2")
        assert triage_alone(case, targets).dismissal.startswith("it did not repeat")


def test_a_crash_is_not_confirmed_if_the_validator_crashes_on_the_variant(tmp_path):
    with Compiler(tmp_path, "weights").targets() as targets:
        case = first_case(small(tmp_path), targets)
        script = '#!/bin/sh\ngrep -q GLSL in && kill -SEGV $$\nexec spirv-val "$@"'
        write_files(tmp_path, {"val": script}).chmod(0o755)
        targets.tools = dataclasses.replace(targets.tools, validator=str(tmp_path / "val"))
        found = triaged(case, targets, Budget(0, 0))
    assert (found.judged.status, found.judged.reason) == ("unconfirmed", "spirv-val failed: SIGSEGV")
