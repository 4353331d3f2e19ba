"""A hunt on generated programs, against a compiler with several wrong folds."""

import itertools
import json

from fuzzcore.context import Context
from fuzzcore.generator.policy import Wishes
from fuzzcore.generator.program import generate
from fuzzcore.spirv.enums import Op
from harness.trials.generated import generated_shader
from harness.trials.sources import trial_seed
from harness.trials.survey import policy_of
from tests.support.folds import folding, folds_config, wrong_spots_of
from tests.support.planted import shadefuzz
from tests.support.surveys import clean_survey, store_clean_surveys


def first_to_show(bug, opcode, seeds, folder):
    """The position of the first seed whose program that bug spoils. What a seed gives is not pinned."""
    with folding(folder, bug) as target:
        policy = policy_of(target, clean_survey(target), Wishes())
        for n, seed in enumerate(seeds):
            may_show = Context(generate(seed, policy).spirv).instructions(opcode)
            if may_show and wrong_spots_of(generated_shader(seed, policy), target):
                return n
    raise AssertionError(f"no program shows {bug}")


def test_four_planted_miscompilations_are_each_reported_once(tmp_path):
    seed = first_to_show("pair", Op.Not, (trial_seed(seed, 0) for seed in range(500)), tmp_path)
    trials = first_to_show(
        "reverse", Op.BitReverse, (trial_seed(seed, n) for n in itertools.count()), tmp_path
    )
    config, out = folds_config(tmp_path, "common", "pair", "reverse"), tmp_path / "out"
    store_clean_surveys(config, "planted")
    shadefuzz(
        *("hunt", "--config", config, "--target", "planted", "--generated", 100, "--max-transformations", 0),
        *("--seed", seed, "--trials", max(12, trials + 1), "--jobs", 1, "-o", out),
        status=1,
    )
    report = json.loads((out / "report.json").read_text())
    findings = {finding["signature"].split()[0]: finding for finding in report["findings"]}
    assert (len(report["findings"]), len(report["groups"])) == (4, 3)
    assert findings.keys() == {"BitwiseOr", "BitwiseXor", "Not(ISub(x,", "BitReverse"}
    assert findings["BitwiseOr"]["group"] == findings["BitwiseXor"]["group"]
    assert {finding["status"] for finding in report["findings"]} == {"confirmed"}
    assert findings["BitwiseOr"]["hits"] > 1
    assert report["untriaged"] == 0
