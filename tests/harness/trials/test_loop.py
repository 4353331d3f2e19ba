import dataclasses

import pytest

from fuzzcore import Settings, catalogue
from harness.oracle.qualification import Qualification, qualify
from harness.readers.inputs import read_shader
from harness.system.config import Tools, load_config
from harness.targets.registry import Targets
from harness.trials.loop import Original, TrialLoop
from tests.support.planted import WEIGHTS, planted_config, small_shader


def one_trial(folder, *bugs, tools=None):
    member = Original("small", read_shader(small_shader(folder), Tools()))
    with Targets(load_config(planted_config(folder, *bugs))) as targets:
        found = qualify(member.shader, targets["planted"])
        loop = TrialLoop([member], 1, Settings.from_json(WEIGHTS), tools or Tools(), lambda *_: found)
        return loop.run(0, [targets["planted"]])[0]


@pytest.mark.parametrize(
    ("bug", "outcome", "said"),
    [
        ("none", "ok", ""),
        ("pixel", "wrong_result", "2 pixels differ in framebuffer: pixel (3, 2)"),
        ("weights", "crash", "Assertion `<b>weights<b> == NULL' failed"),
        ("flood", "crash", "Assertion `quiet' failed"),
        ("garbage", "invalid_output", "OpFunctionEnd"),
        ("flaky", "flaky", "lucky"),
    ],
)
def test_a_planted_fault_gets_the_right_verdict(tmp_path, bug, outcome, said):
    trial = one_trial(tmp_path, bug)
    assert trial.outcome == outcome
    assert said in trial.message + (trial.failure.signature if trial.failure else "")
    assert not trial.failure or len(trial.failure.output) < 40_000


def test_a_hang_has_to_outlast_a_longer_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(Qualification, "time_limit", 2)
    assert one_trial(tmp_path, "hang").outcome == "hang"


def test_a_variant_that_is_only_slow_is_no_hang(tmp_path, monkeypatch):
    monkeypatch.setattr(Qualification, "time_limit", 2)
    trial = one_trial(tmp_path, "slow")
    assert (trial.outcome, trial.failure) == ("inconclusive", None)


def test_an_exception_in_the_core_is_our_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue.transformations()["split_block"], "apply", lambda self, ctx: 1 / 0)
    trial = one_trial(tmp_path, "weights")
    assert (trial.outcome, trial.failure, trial.specimen.log.kinds[-1]) == (
        "fuzzer_fault",
        None,
        "split_block",
    )


def test_an_invalid_variant_is_our_fault(tmp_path):
    trial = one_trial(tmp_path, "weights", tools=dataclasses.replace(Tools(), validator="false"))
    assert (trial.outcome, trial.failure) == ("fuzzer_fault", None)
