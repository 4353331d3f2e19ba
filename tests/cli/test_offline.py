import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from cli.variants import output_names
from fuzzcore import Log, replay
from harness.readers.inputs import read_shader
from harness.system.config import Tools
from tests.support.cluster import eventually
from tests.support.corpora import CHECKOUT
from tests.support.planted import WEIGHTS, command_line, planted_config, shadefuzz, small_shader, write_files
from tests.support.surveys import store_clean_surveys


@pytest.fixture
def fuzzed(tmp_path):
    shader = small_shader(tmp_path)
    shadefuzz("fuzz", shader, "--seed", 4, "--count", 2, "--all-passes", "--validate", "-o", tmp_path / "out")
    return shader, tmp_path / "out" / "small-5.spv", tmp_path / "out" / "small-5.jsonl"


def test_replay_gives_what_fuzz_wrote(fuzzed, tmp_path):
    shader, variant, log = fuzzed
    assert "skipped 0" in shadefuzz("replay", shader, log, "-o", tmp_path / "again.spv").stdout
    assert (tmp_path / "again.spv").read_bytes() == variant.read_bytes()
    assert (
        json.loads(shadefuzz("replay", shader, log, "-o", tmp_path / "a.spv", "--range", 3, "--json").stdout)[
            "applied"
        ]
        == 3
    )


def test_run_draws_the_same_for_a_variant(fuzzed, tmp_path):
    shader, variant, _ = fuzzed
    words = ("run", shader, "--target", "swiftshader", "--json")
    plain, varied = (
        json.loads(shadefuzz(*words, *more).stdout) for more in ((), ("--spv", variant, "-o", tmp_path))
    )
    assert (plain["status"], plain["expectations"]) == ("ok", {"passed": 0, "failed": 0})
    assert plain["buffers"] == varied["buffers"]
    assert Image.open(tmp_path / "framebuffer.png").getpixel((3, 2)) == (46, 100, 90, 255)


def test_any_shader_of_a_script_can_be_fuzzed_and_run(tmp_path):
    script = CHECKOUT / "corpus" / "vertex_colors.amber"
    for name in ("placer", "painter"):
        shadefuzz("fuzz", script, "--shader", name, "-o", tmp_path)
        shadefuzz("replay", script, tmp_path / "vertex_colors-1.jsonl", "-o", tmp_path / "v.spv")
        assert (
            "1 expectations passed"
            in shadefuzz("run", script, "--target", "lavapipe", "--spv", tmp_path / "v.spv").stdout
        )


def test_shrink_calls_the_command(fuzzed, tmp_path):
    shader, _, log = fuzzed
    shadefuzz(
        "shrink", shader, log, "-o", tmp_path, "--", "sh", "-c", 'spirv-dis "$0" | grep -q NoContraction'
    )
    shrunk, code = Log.from_bytes((tmp_path / "shrunk.jsonl").read_bytes()), read_shader(shader, Tools()).code
    assert shrunk.kinds[-1] == "add_no_contraction_decoration"
    for step in shrunk.steps:
        fewer = replay(
            code.spirv, shrunk.with_steps(s for s in shrunk.steps if s is not step), uniforms=code.uniforms
        )
        assert "add_no_contraction_decoration" not in fewer.log.kinds
    assert (
        "not interesting" in shadefuzz("shrink", shader, log, "-o", tmp_path, "--", "false", status=1).stderr
    )


def test_a_bad_input_does_not_stop_the_others(tmp_path):
    bad = write_files(tmp_path, {"bad.spv": b"\x03\x02\x23\x07"})
    done = shadefuzz(
        "fuzz",
        bad,
        tmp_path / "absent.frag",
        small_shader(tmp_path),
        "--seed",
        1,
        "-o",
        tmp_path / "out",
        status=2,
    )
    assert f"{bad}: byte 4: the module is truncated" in done.stderr
    assert "absent.frag: cannot be read" in done.stderr
    assert (tmp_path / "out" / "small-1.spv").is_file()


def test_inputs_that_share_a_name_keep_their_folders():
    names = output_names(
        [Path(name) for name in ("c/a/x.frag", "c/b/x.frag", "c/b/y.frag.spv", "z.frag", "z.comp", "z.comp")]
    )
    assert list(map(str, names.values())) == ["a/x", "b/x", "y.frag", "z.frag", "z.comp"]


def test_bad_usage_gets_one_message(fuzzed, tmp_path):
    shader, _, log = fuzzed
    other = CHECKOUT / "corpus" / "carpet.frag"
    for words, message in [
        (("replay", other, log, "-o", tmp_path / "x"), f"{log}: line 1: the log is for another module"),
        (("run", shader, "--target", "swiftshaber"), "did you mean 'swiftshader'"),
        (("fuzz", shader, "--passes", "split", "-o", tmp_path), "unknown pass 'split'"),
        (("fuzz", shader, "-o", shader), "File exists"),
        (("hunt", shader, "--target", "lavapipe", "-o", tmp_path), "either --time or --trials"),
        (("repro", tmp_path), "not a bundle"),
    ]:
        (line,) = shadefuzz(*words, status=2).stderr.splitlines()
        assert message in line


def test_lists_things_by_name():
    listed = {
        what: {row["name"] for row in json.loads(shadefuzz("list", what, "--json").stdout)}
        for what in ("transformations", "passes", "targets")
    }
    assert len(listed["transformations"]) >= 88
    assert "merge_function_returns" in listed["passes"]
    assert {"swiftshader", "lavapipe", "spirv-opt", "spirv-cross"} <= listed["targets"]


def test_a_hunt_that_finds_nothing_exits_0_and_keeps_an_earlier_one(tmp_path):
    words = (
        "hunt",
        small_shader(tmp_path),
        "--target",
        "planted",
        "--config",
        planted_config(tmp_path),
        "--trials",
        3,
    )
    for _ in range(2):
        assert "3 trials, 0 findings, 0 fuzzer faults" in shadefuzz(*words, "-o", tmp_path / "out").stdout
    assert (tmp_path / "out" / "earlier-1" / "report.json").is_file()


def test_ctrl_c_stops_a_hunt_and_keeps_what_it_found(tmp_path):
    store_clean_surveys(config := planted_config(tmp_path, "weights"), "planted")
    words = (
        "hunt",
        small_shader(tmp_path),
        "--target",
        "planted",
        "--config",
        config,
        # Others can set off the checking driver's own bugs, which would be reported unshrunk.
        *("--passes", ",".join(WEIGHTS["passes"])),
    )
    report = tmp_path / "out" / "report.json"
    command = command_line(*words, "--time", 600, "-o", report.parent)
    with subprocess.Popen(
        command, cwd=CHECKOUT, start_new_session=True, stderr=subprocess.PIPE, text=True
    ) as hunt:
        eventually(lambda: report.exists() and json.loads(report.read_text())["findings"])
        os.killpg(hunt.pid, signal.SIGINT)
        assert "Traceback" not in hunt.communicate(timeout=60)[1]
    (finding,) = json.loads(report.read_text())["findings"]
    assert hunt.returncode == 1
    assert (report.parent / finding["bundle"] / "report.md").is_file()


def test_a_hunt_needs_no_corpus(tmp_path):
    store_clean_surveys(config := planted_config(tmp_path), "planted")
    words = ("hunt", "--target", "planted", "--config", config, "--trials", 4, "--json")
    report = json.loads(shadefuzz(*words, "--max-transformations", 0, "-o", tmp_path / "out").stdout)
    assert (report["outcomes"], report["problems"]) == ({"planted": {"ok": 4}}, [])
    assert json.loads((tmp_path / "out" / "state.json").read_text())[1]["request"]["generated"] == 50
