import dataclasses

import pytest

from fuzzcore import Settings, catalogue, fuzz
from tests.support.hunting import OUTAGES, Compiler, small, triage_alone, trial_loop
from tests.support.planted import write_files
from tests.support.tools import assemble, complaint


def one_trial(folder, *bugs, validator=None):
    original = small(folder)
    with Compiler(folder, *bugs).targets() as targets:
        loop = trial_loop(original, targets)
        if validator:
            program = write_files(folder, {"validator": f"#!/bin/sh\n{validator}"})
            program.chmod(0o755)
            targets.tools = targets["planted"].tools = dataclasses.replace(
                targets.tools, validator=str(program)
            )
        return loop.run(0, targets["planted"])


@pytest.mark.parametrize(
    ("bug", "outcome", "said"),
    [
        ("none", "ok", ""),
        ("pixel", "wrong_result", "2 pixels differ in framebuffer: pixel (3, 2)"),
        ("weights", "crash", "Assertion `<b>weights<b> == NULL' failed"),
        ("flood", "crash", "Assertion `quiet' failed"),
        ("garbage", "invalid_output", "OpFunctionEnd"),
    ],
)
def test_a_planted_fault_gets_the_right_outcome(tmp_path, bug, outcome, said):
    trial = one_trial(tmp_path, bug)
    assert trial.outcome == outcome
    assert said in trial.message + "".join(str(case.failure.signature) for case in trial.cases)
    assert all(len(case.failure.output) < 40_000 for case in trial.cases)


def test_a_variant_that_is_only_slow_is_no_hang(tmp_path, impatient):
    (case,) = one_trial(tmp_path, "slow").cases
    with Compiler(tmp_path, "slow").targets() as targets:
        assert triage_alone(case, targets).dismissal == "the variant is slow, but it does end"


def test_an_exception_in_the_core_is_our_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue.transformations()["split_block"], "apply", lambda self, ctx: 1 / 0)
    trial = one_trial(tmp_path, "weights")
    assert (trial.outcome, trial.cases, trial.input.log.kinds[-1]) == ("fuzzer_fault", (), "split_block")


def test_a_pass_that_loops_is_our_fault(tmp_path, monkeypatch):
    def loop(self, ctx):
        while True:
            pass

    monkeypatch.setattr(catalogue.transformations()["split_block"], "apply", loop)
    monkeypatch.setattr("harness.trials.loop.MAKING_SECONDS", 0.3)
    trial = one_trial(tmp_path)
    assert (trial.outcome, "took more than 0.3 seconds" in trial.message) == ("fuzzer_fault", True)


@pytest.mark.parametrize("ending", ["exit 1", "kill -SEGV $$", "sh -c 'kill -ABRT $$'; exit $?", "exit 127"])
def test_a_variant_that_no_validator_has_passed_is_not_run(tmp_path, ending):
    trial = one_trial(tmp_path, "weights", validator=f"grep -q GLSL in || exit 0; {ending}")
    assert (trial.outcome, trial.cases) == ("fuzzer_fault", ())


def test_a_trial_waits_while_the_validator_fails_on_every_module(tmp_path):
    with pytest.raises(OSError, match="spirv-val failed: SIGSEGV"):
        one_trial(tmp_path, "weights", validator="kill -SEGV $$")


def test_garbage_that_crashes_the_validator_is_invalid_output(tmp_path):
    assert (
        one_trial(tmp_path, "garbage", validator='spirv-val "$@" || kill -SEGV $$').outcome
        == "invalid_output"
    )


@pytest.mark.parametrize("outage", OUTAGES)
def test_a_compiler_that_fails_on_everything_is_unwell_and_not_at_fault(tmp_path, impatient, outage):
    with (compiler := Compiler(tmp_path)).targets() as targets:
        loop = trial_loop(small(tmp_path), targets)
        compiler.fall_ill(outage)
        trial = loop.run(1, targets["planted"])
    assert (trial.outcome, trial.cases, bool(trial.outage)) == ("inconclusive", (), True)


def test_a_trial_is_recorded_under_the_build_that_ran_it(tmp_path):
    with (compiler := Compiler(tmp_path)).targets() as targets:
        loop = trial_loop(small(tmp_path), targets)
        before = loop.run(0, targets["planted"])
        compiler.install("weights")
        after = loop.run(0, targets["planted"])
    assert (before.outcome, after.outcome, before.build == after.build) == ("ok", "crash", False)


def test_a_long_chain_of_calls_is_fuzzed():
    text = 'OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %f0 "main" '
    text += "OpExecutionMode %f0 LocalSize 1 1 1 %void = OpTypeVoid %type = OpTypeFunction %void\n"
    for n in range(1101):
        call = f"%c{n} = OpFunctionCall %void %f{n + 1}" if n < 1100 else ""
        text += f"%f{n} = OpFunction %void None %type %l{n} = OpLabel {call} OpReturn OpFunctionEnd\n"
    variant = fuzz(
        assemble(text),
        1,
        Settings(passes=("add_function_calls", "wrap_regions_in_loops"), max_transformations=5),
    )
    assert (len(variant.log.steps), complaint(variant.spirv)) == (5, "")
