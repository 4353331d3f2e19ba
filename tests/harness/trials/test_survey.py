"""A survey finds what a build lacks and what it gets wrong, once, and trials keep to that."""

import dataclasses
import json
import random
import subprocess
import sys

import pytest

from fuzzcore.generator.features import FEATURES
from fuzzcore.generator.policy import Wishes
from fuzzcore.generator.probes import STAGES, Table
from harness.model import stored
from harness.system.config import load_config
from harness.targets.base import TargetError
from harness.targets.registry import Targets
from harness.trials.survey import Survey, needs_survey, policy_of
from harness.trials.surveying import advance
from harness.trials.surveys import Surveys
from tests.support import in_process
from tests.support.corpora import CHECKOUT
from tests.support.in_process import CrashError, RefusalError
from tests.support.partial_compilers import a_third, features_shown, lacking, with_edge_bug
from tests.support.planted import write_files
from tests.support.surveys import clean_survey

_CHANCE = random.Random(1)
#: Its third leaves rows of values and these two operations, and takes three widths, which saves time.
SEED = 528


def config_of(folder, function, *arguments, **settings):
    in_process.install()
    return write_files(
        folder, {"c.toml": in_process.target_config("planted", function, *arguments, **settings)}
    )


def poor_and_buggy(spirv):
    """It lacks a third of all features, crashes on one, and is wrong on one pair of values."""
    if "op.BitReverse.i32" in features_shown(lacking(spirv, str(SEED))):
        raise CrashError("cc: bits.c:3: reverse: Assertion `width' failed.")
    return with_edge_bug(spirv, "UMax", "i32", 3, 9)


def test_a_hunt_surveys_a_build_once_files_what_it_finds_and_keeps_to_it(tmp_path):
    assert not a_third(SEED) & {"op.BitReverse.i32", "op.UMax.i32"}
    config = config_of(tmp_path, poor_and_buggy, unsupported="is not supported")
    words = ["--config", config, "--target", "planted", "--json"]

    def hunt(trials):
        more = ["--generated", 100, "--max-transformations", 0, "--trials", trials, "--jobs", 1]
        return in_process_command("hunt", *words, *more, "-o", tmp_path / "out")

    report, said = hunt(40)
    assert "surveying each new build once: planted" in said
    titles = sorted((f["status"], f["signature"]) for f in report["findings"])
    assert [status for status, _ in titles] == ["confirmed"] * 2
    assert titles[0][1].startswith("Assertion `width' failed")
    assert titles[1][1].startswith("UMax of two variables gives")
    done = report["exercised"]["planted"]
    assert done["compared"] + done["compiled"] >= 36
    assert done["values"] > 10_000
    assert done["features"].get("op.UMax.i32", 0) + done["features"].get("op.BitReverse.i32", 0) <= 6
    assert set(done["features"]) | set(done["never_drawn"]) == set(FEATURES)

    rows = {row["name"]: row for row in in_process_command("list", "features", *words)[0]}
    assert {name for name, row in rows.items() if row["status"] in ("refused", "wrong")} == {
        "op.BitReverse.i32",
        "op.UMax.i32",
    }
    assert (rows["op.BitReverse.i32"]["status"], rows["op.UMax.i32"]["status"]) == ("refused", "wrong")
    assert "Assertion" in rows["op.BitReverse.i32"]["reason"]
    lacked = {name for name in a_third(SEED) if name.startswith("op.")}
    assert {rows[name]["status"] for name in lacked} == {"unsupported"}

    again, said = hunt(1)
    assert "surveying" not in said
    assert len(again["findings"]) == 2


def in_process_command(*words):
    done = subprocess.run(
        [sys.executable, "-m", in_process.MODULE, *map(str, words)],
        capture_output=True,
        text=True,
        cwd=CHECKOUT,
        check=False,
    )
    assert done.stdout, done.stderr
    return json.loads(done.stdout), done.stderr


def stages_of(targets, name, words):
    """A survey in which all else works, after the stages that try those operands."""
    survey = clean_survey(targets[name])
    for n, stage in enumerate(STAGES):
        if isinstance(stage, Table) and stage.words == words:
            survey.stages_done = n
            advance(survey, targets[name], targets.tools, 1e-9)
    return survey


def test_a_bug_of_many_operations_is_blamed_on_their_operands(targets):
    """This `spirv-opt` folds a minimum by its type's sign, as the current one does."""
    survey = stages_of(targets, "spirv-opt", "constants of the other sign")
    assert survey.having("refused", "wrong") == ["operand.other_sign"]
    assert "survey of op.SMin.i32" in [case.shader_name for case in survey.cases]
    assert stored.load(Survey, stored.dump(survey)) == survey
    policy = policy_of(targets["spirv-opt"], survey, Wishes())
    assert policy.rare == ("operand.other_sign",)


def wanting_a_licence(spirv):
    if _CHANCE.random() < 0.3:
        raise RefusalError("error: no licence is free")
    return spirv


def test_a_refusal_that_comes_and_goes_marks_no_feature(tmp_path):
    with Targets(load_config(config_of(tmp_path, wanting_a_licence))) as targets:
        assert stages_of(targets, "planted", "uniform values").having("refused", "wrong") == []


def refusing(spirv):
    raise RefusalError("error: the licence server is away")


def test_an_outage_is_never_kept_as_a_survey(tmp_path):
    with Targets(load_config(config_of(tmp_path, refusing))) as targets:
        target = targets["planted"]
        survey = Surveys(tmp_path / "cache").finished(target, targets.tools)
        assert (survey.is_doubtful, survey.cases, list(tmp_path.glob("cache/*"))) == (True, [], [])
        assert policy_of(target, survey, Wishes()).weights == policy_of(target, None, Wishes()).weights
        with pytest.raises(TargetError, match="refuses a known-good shader"):
            stages_of(targets, "planted", "uniform values")


def test_results_go_to_texel_buffers_only_where_the_survey_shows_that_they_work(targets):
    target, name = targets["lavapipe"], "results.texel_buffer"
    survey = clean_survey(target)
    assert (
        policy_of(target, None, Wishes()).weights[name]
        == 0
        < policy_of(target, survey, Wishes()).weights[name]
    )
    survey.answers[name] = dataclasses.replace(survey.answers[name], status="unsupported")
    assert name not in policy_of(target, survey, Wishes()).weights


@pytest.mark.parametrize(
    ("generated", "trials", "seconds", "is_needed"),
    [
        (1, 1, None, True),
        (0, 999, None, False),
        (0, 1000, None, True),
        (0, None, 299, False),
        (0, None, 300, True),
    ],
)
def test_only_a_short_run_with_no_generated_trials_does_without(generated, trials, seconds, is_needed):
    assert needs_survey(generated, trials, seconds) == is_needed
