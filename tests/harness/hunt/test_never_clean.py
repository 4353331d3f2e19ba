"""What a hunt has seen, or has not looked at, shows in its report and in its exit status."""

import dataclasses
import json
import random
import signal
import subprocess
from pathlib import Path

from fuzzcore.context import Context
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import Op
from harness.bundles.bundle import read_bundle
from harness.findings import queue
from harness.system.config import Tools
from harness.triage.recheck import recheck
from harness.trials.sources import Original
from tests.support import in_process
from tests.support.cluster import eventually
from tests.support.corpora import CHECKOUT
from tests.support.glsl import compute
from tests.support.hunting import Compiler, hunted, quick_config, small, triaged, trial_loop
from tests.support.in_process import CrashError, RefusalError
from tests.support.look_alikes import install, pair_of
from tests.support.planted import command_line, shadefuzz, small_shader, write_files

UNCHANGED = {"max_transformations": 0}
_CHANCE = random.Random(1)


def config_of(folder, function, *arguments, **settings):
    in_process.install()
    return write_files(
        folder, {"c.toml": in_process.target_config("planted", function, *arguments, **settings)}
    )


def statuses(report):
    return [(finding["kind"], finding["status"]) for finding in report["findings"]]


def refusing_large_modules(spirv):
    if len(spirv) > 1000:
        raise RefusalError("error: internal: out of registers")
    return spirv


def test_a_refused_generated_program_is_a_finding(tmp_path):
    report = hunted(
        tmp_path, config_of(tmp_path, refusing_large_modules), trials=2, fuzzer=UNCHANGED, generated=100
    )
    assert (statuses(report), report["findings"][0]["hits"]) == ([("rejected", "confirmed")], 2)


def test_skips_are_counted_with_their_reason_and_too_many_are_a_problem(tmp_path):
    config = config_of(tmp_path, refusing_large_modules, unsupported="out of registers")
    report = hunted(tmp_path, config, trials=3, fuzzer=UNCHANGED, generated=100)
    reason = "error: internal: out of registers"
    nothing = {"compared": 0, "compiled": 0, "values": 0, "features": {}, "never_drawn": []}
    nothing |= {"edges": [], "new_edges": 0}
    assert report["exercised"] == {"planted": nothing | {"skipped": {reason: 3}}}
    assert report["problems"] == [
        f"planted ran no trial to a result (3 skipped), most often because {reason}"
    ]


def wanting_a_licence(spirv):
    if _CHANCE.random() < 0.4:
        raise RefusalError("error: no licence is free")
    return spirv


def test_a_tool_that_refuses_at_random_is_never_at_fault(tmp_path, impatient):
    report = hunted(
        tmp_path, config_of(tmp_path, wanting_a_licence), trials=40, fuzzer=UNCHANGED, generated=50
    )
    assert report["findings"] == []
    assert report["outcomes"]["planted"]["inconclusive"] > 3


def crashing_once(spirv, mark):
    if len(spirv) > 1000 and not Path(mark, "crashed").exists():
        Path(mark, "crashed").touch()
        raise CrashError("cc: ra.c:1: spill: Assertion `slot' failed.")
    return spirv


def test_a_crash_of_the_original_that_does_not_come_again_is_reported(tmp_path):
    assert statuses(hunted(tmp_path, config_of(tmp_path, crashing_once, tmp_path), trials=1)) == [
        ("crash", "flaky")
    ]


def test_a_crash_that_comes_and_goes_exits_1(tmp_path):
    words = (
        "--config",
        Compiler(tmp_path, "flaky").config,
        "--passes",
        "adjust_branch_weights",
        "--trials",
        1,
    )
    done = shadefuzz(
        "hunt", small_shader(tmp_path), "--target", "planted", *words, "-o", tmp_path / "o", status=1
    )
    assert "flaky" in done.stdout


def test_a_hunt_that_is_stopped_early_says_so(tmp_path):
    out = tmp_path / "out"
    words = ("hunt", small_shader(tmp_path), "--target", "planted", "--config", Compiler(tmp_path).config)
    command = command_line(*words, "--trials", 1000, "--jobs", 1, "-o", out)
    with subprocess.Popen(
        command, cwd=CHECKOUT, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    ) as hunt:
        eventually((out / "report.json").exists)
        hunt.send_signal(signal.SIGTERM)
    report = json.loads((out / "report.json").read_text())
    assert (hunt.returncode, report["problems"][0]) == (
        3,
        f"the hunt was stopped after {report['trials']} of 1000 trials",
    )


def test_a_change_that_no_build_shows_is_not_dismissed_by_an_old_qualification(tmp_path):
    """As when a script's compiler is rebuilt. The original's own result is now wrong."""
    with Compiler(tmp_path).targets() as targets:
        loop, build = trial_loop(small(tmp_path), targets), targets["planted"].build
        (tmp_path / "bugs-").write_text("original")
        (case,) = loop.run(0, targets["planted"]).cases
        assert (case.setup.build, triaged(case, targets).judged.status) == (build.digest, "confirmed")


def looping_for_ever(spirv):
    ctx = Context(spirv)
    for comparison in ctx.instructions(Op.SLessThan):
        ctx.edit.rewrite(comparison, Op.IEqual, comparison.operands[0], comparison.operands[0])
    return write_module(ctx.module)


def test_a_wrong_condition_that_never_ends_is_named_by_its_expression(tmp_path):
    shader = compute(tmp_path, "for (int n = 0; n < given[0]; n++) made[0] += 2;", (3,))
    # With known answers its output is interpreted, and no driver has to wait out a time limit.
    shader = dataclasses.replace(shader, inputs="generated")
    config = config_of(tmp_path, looping_for_ever)
    report = hunted(tmp_path, config, trials=1, fuzzer=UNCHANGED, corpus=[Original("loop", shader)])
    assert statuses(report) == [("wrong_result", "confirmed")]
    assert report["findings"][0]["signature"].startswith("SLessThan of ")


def test_no_failure_is_dropped_however_many_wait(tmp_path, monkeypatch):
    """Trials pause instead."""
    monkeypatch.setattr(queue, "MOST_WAITING", 4)
    monkeypatch.setattr(queue, "triage_share", lambda workers, is_fuzzing: 0 if is_fuzzing else workers)
    waiting = []
    report = hunted(tmp_path, quick_config(tmp_path, "weights"), lambda s: waiting.append(len(s.waiting)), 60)
    assert (max(waiting), report["problems"]) == (4, [])
    assert report["findings"][0]["hits"] == report["outcomes"]["planted"]["crash"] > 50


def test_a_bug_behind_another_is_found_by_the_cut_that_reaches_it(tmp_path):
    in_process.install()
    pair = pair_of("assert(0) in two functions", 1)
    shader = compute(tmp_path, "".join(f"{{ {body} }}" for body in pair.bodies[::-1]), (29, 11, 3, 46))
    config = write_files(tmp_path, {"c.toml": install(tmp_path, "planted", pair.first, pair.second)})
    report = hunted(tmp_path, config, trials=1, fuzzer=UNCHANGED, corpus=[Original("both", shader)])
    assert sorted(finding["signature"].split()[-1] for finding in report["findings"]) == ["cse", "fold"]
    assert report["groups"] == [
        {"id": 1, "findings": [1, 2], "reason": "the same message: Assertion `N' failed"}
    ]


def test_only_what_the_baseline_does_not_show_in_the_same_way_is_new(tmp_path):
    in_process.install()
    old, changed, added = (
        {"opcode": "IAdd", "becomes": "ISub"},
        {"opcode": "BitwiseOr", "becomes": "ISub"},
        {"opcode": "BitwiseAnd", "ends": "SIGSEGV", "frames": ["fold"]},
    )
    corpus = [
        Original(sign, compute(tmp_path, f"made[0] = given[0] {sign} given[1];", (29, 11))) for sign in "+|&"
    ]
    text = install(tmp_path, "planted", old, changed, added)
    text += install(tmp_path, "before", old, changed | {"becomes": "IMul"})
    report = hunted(
        tmp_path, write_files(tmp_path, {"c.toml": text}), fuzzer=UNCHANGED, corpus=corpus, baseline="before"
    )
    assert sorted(finding["signature"].split()[0] for finding in report["findings"]) == [
        "BitwiseOr",
        "SIGSEGV",
    ]
    assert [(known["source"], known["signature"].split()[0]) for known in report["known"]] == [
        ("the baseline before", "IAdd")
    ]


def test_a_fix_is_seen_though_the_whole_variant_meets_another_crash(tmp_path):
    (finding,) = hunted(tmp_path, (compiler := Compiler(tmp_path, "weights")).config, trials=1)["findings"]
    case = read_bundle(tmp_path / "out" / finding["bundle"])
    compiler.install()
    compiler.fall_ill(
        f"""[ "$(stat -c %s "$1")" -ge {len(case.variant)} ] && echo FATAL: other && kill -ABRT $$"""
    )
    with compiler.targets() as targets:
        assert recheck(case, targets["planted"], Tools()).answer == "passes"
