import dataclasses
import json
import subprocess

import pytest

from harness.bundles import amber_script
from harness.bundles.bundle import read_bundle
from harness.bundles.markdown import code_block, code_span
from harness.readers.inputs import read_shader
from harness.system.config import Tools, load_config
from harness.targets.registry import Targets
from harness.triage.context import Budget
from tests.support import hunting
from tests.support.hunting import (
    Compiler,
    Findings,
    first_case,
    planted_in_process,
    quick_config,
    small,
    triage_alone,
    triaged,
)
from tests.support.in_process import ProgramError
from tests.support.modules import own_shader, own_shaders
from tests.support.planted import PASSES, planted_config, shadefuzz, small_shader, write_files

#: The kind of each planted bug, and the steps that set it off.
PLANTED = {
    "weights": ("crash", {"adjust_branch_weights"}),
    "copies": ("crash", {"add_no_contraction_decoration"}),
    "inline": ("rejected", {"set_function_control", "set_loop_control"}),
    "flatten": ("wrong_result", {"set_loop_control", "set_selection_control"}),
    "carry": ("wrong_result", {"replace_add_sub_mul_with_carrying_extended"}),
}


@pytest.fixture(scope="module")
def hunted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hunt")
    fuzzer = {"passes": list(PASSES), "max_transformations": 20}
    return folder, hunting.hunted(folder, quick_config(folder, *PLANTED), trials=80, fuzzer=fuzzer)


def bundle_of(hunted, kind):
    folder, report = hunted
    return (
        folder / "out" / next(finding["bundle"] for finding in report["findings"] if finding["kind"] == kind)
    )


def test_one_hunt_reports_each_planted_bug_once_with_just_its_steps(hunted, tmp_path):
    folder, report = hunted
    assert (report["trials"], report["fuzzer_faults"], report["untriaged"]) == (80, 0, 0)
    assert {finding["status"] for finding in report["findings"]} == {"confirmed"}
    reported = {}
    for finding in report["findings"]:
        case = read_bundle(folder / "out" / finding["bundle"])
        (bug,) = (bug for bug in PLANTED if sets_off(tmp_path, bug, case.smallest))
        reported.setdefault(bug, []).append(finding)
        kind, kinds = PLANTED[bug]
        assert finding["kind"] == kind
        # One that was met while another's module was cut has no steps.
        assert kinds <= set(finding["transformations"]) or not case.log.steps
        for step in case.log.steps:
            fewer = case.log.with_steps(other for other in case.log.steps if other is not step)
            assert not sets_off(tmp_path, bug, case.replay(fewer).spirv)
    groups = [{finding["group"] for finding in found} for found in reported.values()]
    assert (reported.keys(), list(map(len, groups)), len(report["groups"])) == (PLANTED.keys(), [1] * 5, 5)
    assert [len(reported[bug]) for bug in ("weights", "copies", "inline")] == [1] * 3


def sets_off(folder, bug, spirv):
    try:
        return planted_in_process(spirv, str(write_files(folder, {"bugs": bug}))) != spirv
    except ProgramError:
        return True


def test_a_crash_is_reduced_and_shows_with_the_bare_tool(hunted):
    bundle = bundle_of(hunted, "crash")
    assert len((bundle / "reduced.spvasm").read_text().splitlines()) < 35
    assert subprocess.run(["sh", bundle / "repro.sh"], capture_output=True, check=False).returncode == 134
    assert subprocess.run(["sh", bundle / "repro.sh", bundle / "original.spv"], check=False).returncode == 0
    assert "sh repro.sh" in (bundle / "report.md").read_text()


def test_the_amber_script_of_a_wrong_result_shows_it(hunted):
    bundle = bundle_of(hunted, "wrong_result")
    assert {"expected.png", "actual.png", "difference.png", "log.jsonl"} <= {
        path.name for path in bundle.iterdir()
    }
    ran = json.loads(
        shadefuzz("run", bundle / "repro.amber", "--target", "lavapipe", "--json", status=1).stdout
    )
    assert (ran["status"], ran["expectations"]) == ("ok", {"passed": 0, "failed": 1})


@pytest.mark.parametrize("kind", ["crash", "wrong_result"])
def test_repro_suits_git_bisect(hunted, tmp_path, kind):
    bundle = bundle_of(hunted, kind)
    shadefuzz("repro", bundle, "--config", planted_config(tmp_path, *PLANTED), status=1)
    shadefuzz("repro", bundle, "--config", planted_config(tmp_path), status=0)
    shadefuzz("repro", bundle, "--target", "swiftshader", status=0)
    broken = write_files(
        tmp_path, {"broken.toml": "[targets.planted]\nkind = 'command'\ncommand = ['/no/such', '{input}']"}
    )
    shadefuzz("repro", bundle, "--config", broken, status=125)


@pytest.fixture
def failing(tmp_path):
    def make(bug):
        made.append(targets := Targets(load_config(quick_config(tmp_path, bug))))
        return first_case(small(tmp_path), targets), targets

    made = []
    yield make
    for targets in made:
        targets.close()


def test_a_flaky_failure_is_shrunk_and_kept_apart(failing):
    found = triaged(*failing("flaky"))
    assert (found.judged.status, found.log.kinds[-1]) == ("flaky", "adjust_branch_weights")
    assert len(found.log.kinds) <= 3


def test_a_wrong_result_with_no_proof_is_not_confirmed_though_another_driver_differs(failing, monkeypatch):
    case, targets = failing("pixel")
    monkeypatch.setattr("harness.oracle.arbiter._SECONDS", -1)
    assert triaged(case, targets).judged.status == "unconfirmed"


@pytest.mark.parametrize(("bug", "is_shrunk"), [("weights", False), ("pixel", True)])
def test_a_hit_is_counted_as_soon_as_it_has_an_identity(failing, tmp_path, bug, is_shrunk):
    case, targets = failing(bug)
    findings = Findings(targets, tmp_path / "out")
    assert [findings.add(case) for _ in range(3)] == [1] * 3
    again = findings.triage(case)
    assert (again.case.judgement, again.case.log != case.log) == (None, is_shrunk)


def test_an_optimisers_mismatched_types_go_by_the_pass_that_made_them(tmp_path):
    program = """#!/bin/sh
        for word; do
            case $word in --break) broken=1;; -*) ;; *) output=$word; input=${input:-$word};; esac
        done
        cp "$input" "$output"
        if [ "$broken" ] && spirv-dis "$input" | grep -q NoContraction; then
            spirv-dis --raw-id "$input" | sed -E 's/OpStore (%[0-9]+) .*/OpStore \\1 \\1/' > text
            spirv-as --target-env vulkan1.0 text -o "$output"
        fi"""
    write_files(tmp_path, {"opt": program}).chmod(0o755)
    config = "[targets.t]\nkind = 'spirv-opt'\nprogram = './opt'\npasses = ['--one', '--break', '--two']"
    words = ("--target", "t", "--config", write_files(tmp_path, {"c.toml": config}), "-o", tmp_path / "out")
    words += ("--trials", 4, "--passes", "add_no_contraction_decorations", "--json")
    report = json.loads(shadefuzz("hunt", small_shader(tmp_path), *words, status=1).stdout)
    assert {found["signature"].rpartition(" in ")[2] for found in report["findings"]} == {"--break"}
    assert len(report["groups"]) == 1


def test_shrinking_keeps_to_its_budget_and_goes_on_from_a_checkpoint(failing):
    (case, targets), progress = failing("weights"), []
    assert not triaged(case, targets, Budget(0, 0)).shrunk.is_minimal
    whole = triage_alone(case, targets, Budget(reducing=0), progress.append).case
    halfway = [saved for saved in progress if not saved.shrunk][-1]
    resumed = triaged(halfway, targets, Budget(reducing=0))
    assert resumed.log == whole.log
    assert resumed.shrunk.runs < whole.shrunk.runs


def test_a_failure_of_the_original_is_reported_once_as_that(tmp_path):
    config = "[targets.t]\nkind = 'command'\n"
    config += "command = ['sh', '-c', 'grep -q GLSL $0 || exit 0; "
    config += "echo LLVM ERROR: always; kill -6 $$', '{input}']"
    words = (
        "--target",
        "t",
        "--config",
        write_files(tmp_path, {"c.toml": config}),
        "--trials",
        5,
        "-o",
        tmp_path / "out",
    )
    report = json.loads(shadefuzz("hunt", small_shader(tmp_path), *words, "--json", status=1).stdout)
    assert [(f["signature"], f["hits"], f["transformations"]) for f in report["findings"]] == [
        ("LLVM ERROR: always", 1, [])
    ]


def test_a_target_that_disagrees_on_an_exact_original_is_a_finding(tmp_path):
    words = (
        "--target",
        "planted",
        "--config",
        planted_config(tmp_path, "original"),
        "--trials",
        2,
        "-o",
        tmp_path,
    )
    (found,) = json.loads(shadefuzz("hunt", small_shader(tmp_path), *words, "--json", status=1).stdout)[
        "findings"
    ]
    assert (found["status"], found["kind"], found["transformations"]) == ("confirmed", "wrong_result", [])
    assert found["verdict"]["fault"] == "driver"
    ran = shadefuzz("run", tmp_path / found["bundle"] / "repro.amber", "--target", "swiftshader", status=1)
    assert "0 expectations passed, 1 failed" in ran.stdout


def test_every_bundled_shader_is_written_as_a_script_that_gives_its_result(tmp_path, targets):
    for name, shader in own_shaders().items():
        if "/corpus/" in f"/{name}":
            expected = targets["swiftshader"].run(shader, 60).buffers
            text = amber_script.comparing_script(Tools(), shader, shader.code.spirv, list(expected))
            result = targets["swiftshader"].run(
                read_shader(write_files(tmp_path, {"a.amber": text}), Tools()), 60
            )
            assert (result.passed, set(result.buffers.values())) == (len(expected), set(expected.values())), (
                name
            )


def test_a_script_keeps_the_expectations_of_its_own(tmp_path, targets):
    shader = own_shader("vertex_colors.amber")
    shader = dataclasses.replace(
        shader, commands=(*shader.commands, dataclasses.replace(shader.commands[-1], color=(0, 0, 0)))
    )
    text = amber_script.running_script(Tools(), shader, with_expectations=True)
    result = targets["swiftshader"].run(read_shader(write_files(tmp_path, {"a.amber": text}), Tools()), 60)
    assert (result.passed, len(result.failed)) == (1, 1)


def test_what_a_target_prints_stays_text_in_a_report():
    assert code_span("a `b`\n# c") == "`` a `b` # c ``"
    assert code_block("```\n# c") == "````\n```\n# c\n````"


@pytest.mark.parametrize("stages_before", range(3))
def test_a_validator_that_is_down_puts_triage_off_and_changes_no_verdict(tmp_path, stages_before):
    script = '#!/bin/sh\n[ -e "$0.down" ] && kill -11 $$\nexec spirv-val "$@"'
    write_files(tmp_path, {"validator": script}).chmod(0o755)
    down, progress = tmp_path / "validator.down", []

    def go_down(case):
        progress.append(case)
        if sum(map(bool, (case.repeats, case.shrunk, case.reduced.spirv))) >= stages_before:
            down.touch()

    with Compiler(tmp_path, "weights", settings="[tools]\nvalidator = './validator'").targets() as targets:
        go_down(first_case(small(tmp_path), targets))
        with pytest.raises(OSError, match="spirv-val"):
            triage_alone(progress[0], targets, Budget(reducing=0), go_down)
        down.unlink()
        resumed, calm = (triaged(progress[n], targets, Budget(reducing=0)) for n in (-1, 0))
    assert (resumed.judged.status, resumed.log) == ("confirmed", calm.log)
