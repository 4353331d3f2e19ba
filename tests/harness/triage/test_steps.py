"""A finding names the step at fault, or every step that it could be."""

import json
import subprocess

import pytest

from harness.oracle.judge import Judge
from harness.oracle.oracle import Oracle
from harness.system.config import load_config
from harness.targets.registry import Targets
from harness.targets.steps.libraries import library_in
from harness.triage.blaming import steps_at_fault
from harness.triage.case import empty_log, new_case
from harness.triage.context import Context
from tests.support.hardware import compute_script, shader_from
from tests.support.planted import shadefuzz, write_files
from tests.support.texts import NAMES, chain_config, command_table

SCRIPT = compute_script("v[3] = 7;", words=4) + "EXPECT data IDX 12 EQ 7\n"


def blamed_on(config, name="chain"):
    """The kind of the unchanged shader's failure, and the steps that it could be."""
    with Targets(load_config(config)) as targets:
        shader, target = shader_from(config.parent, "a.amber", SCRIPT), targets[name].ways[0]
        judge = Judge(target, targets.tools, shader, Oracle("script"), 60)
        case = new_case("a", judge, target.build, empty_log(shader.code), judge.failure(shader.code.spirv))
        return case.failure.kind, *steps_at_fault(case, Context(target, targets.tools))


@pytest.mark.parametrize("step", NAMES)
@pytest.mark.parametrize(("bug", "kind"), [("wrong", "wrong_result"), ("garbage", "rejected")])
def test_a_bug_in_each_position_of_a_chain_through_text_is_blamed_on_that_step(tmp_path, step, bug, kind):
    assert blamed_on(chain_config(tmp_path, **{step: bug})) == (kind, step)


def test_a_crash_is_its_own_steps(tmp_path):
    assert blamed_on(chain_config(tmp_path, tidier="crash")) == ("crash", "tidier")


@pytest.mark.parametrize(("step", "blamed"), [("writer", ("writer", "compiler")), ("tidier", ("tidier",))])
def test_with_no_other_compiler_the_same_one_gets_the_earlier_text(tmp_path, step, blamed):
    assert blamed_on(chain_config(tmp_path, "msl", **{step: "wrong"})) == ("wrong_result", *blamed)


@pytest.mark.parametrize("step", ["a", "b", "c"])
def test_a_wrong_value_in_a_chain_of_modules_that_ends_in_a_driver(tmp_path, step):
    wrong = r"""spirv-dis --raw-id "$1" | sed 's/\(OpConstant %[0-9]*\) 7$/\1 8/' | """
    wrong += 'spirv-as --target-env spv1.3 -o "$2" -'
    text = "[targets.chain]\nkind = 'chain'\ntargets = ['a', 'b', 'c', 'lavapipe']\n"
    for name in "abc":
        text += command_table(name, wrong if name == step else 'cp "$1" "$2"', "spirv", "spirv")
    assert blamed_on(write_files(tmp_path, {"config.toml": text})) == ("wrong_result", step)


def test_glslangs_own_reading_of_hlsl_does_not_clear_the_writer(tmp_path):
    """A compiler that keeps to HLSL may be right where the two differ."""
    text = "[targets.chain]\nkind = 'chain'\ntargets = ['writer', 'compiler']\n"
    text += command_table(
        "writer", 'spirv-cross --hlsl --shader-model 60 "$1" --output "$2"', "spirv", "hlsl"
    )
    compiling = 'sed s/7u/8u/ "$1" > own.hlsl; glslangValidator -V -D -e main -S comp -o "$2" own.hlsl'
    config = write_files(tmp_path, {"c.toml": text + command_table("compiler", compiling, "hlsl", "spirv")})
    kind, *steps = blamed_on(config)
    assert (kind, steps) == (
        "wrong_result",
        ["compiler"] if library_in("slangpy") else ["writer", "compiler"],
    )


def test_glslangs_crash_is_not_held_against_spirv_cross(tmp_path):
    script = '#!/bin/sh\nfor last; do :; done\ngrep -qs "= 7u" "$last" && kill -SEGV $$\n'
    script += 'exec glslangValidator "$@"'
    write_files(tmp_path, {"glslang": script}).chmod(0o755)
    config = write_files(tmp_path, {"c.toml": "[tools]\nglslang = './glslang'"})
    assert blamed_on(config, "spirv-cross") == ("crash", "glslang")


def test_a_hunt_names_the_step_and_its_bundle_has_each_text(tmp_path):
    config, shader = chain_config(tmp_path, tidier="wrong"), write_files(tmp_path, {"a.amber": SCRIPT})
    words = ("--target", "chain", "--trials", 1, "--max-transformations", 0, "--config", config)
    shadefuzz("hunt", shader, *words, "-o", tmp_path / "out", status=1)
    (finding,) = json.loads((tmp_path / "out" / "report.json").read_text())["findings"]
    bundle = tmp_path / "out" / finding["bundle"]
    assert finding["step"] == "tidier"
    assert "7u" in (bundle / "reduced.glsl").read_text()
    assert "8u" in (bundle / "reduced-2.glsl").read_text()
    assert "- At fault: tidier" in (bundle / "report.md").read_text()
    done = subprocess.run(["sh", bundle / "repro.sh"], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.splitlines()[-1][:12]) == (1, "wrong result")
    shadefuzz("repro", bundle, "--config", chain_config(tmp_path))
