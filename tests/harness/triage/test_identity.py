"""Which failures are one bug, and whether a reproducer shows that bug."""

import dataclasses
import subprocess

import pytest

from harness.bundles.bundle import bundle_files
from harness.system.config import Tools, load_config
from harness.targets.registry import Targets
from harness.triage.context import Budget
from harness.triage.identity import title_of
from harness.triage.recheck import recheck
from tests.support.hunting import Compiler, Findings, first_case, small, triaged, trial_loop
from tests.support.planted import shadefuzz, write_files

#: An optimiser that copies a module. Two passes crash in code that they share, if a branch has weights.
OPTIMISER = r"""
#include <stdio.h>
#include <string.h>
static unsigned words[1 << 16], count;
void check_loops(void) {
    for (unsigned n = 5; n < count; n += words[n] >> 16)
        if (words[n] == (6 << 16 | 250)) *(volatile int *)0 = 1;
}
void peel(void) { check_loops(); }
void unswitch(void) { check_loops(); }
int main(int argc, char **argv) {
    if (argc < 4) return 0;
    count = fread(words, 4, 1 << 16, fopen(argv[argc - 3], "rb"));
    for (int n = 1; n < argc; n++) {
        if (!strcmp(argv[n], "--peel")) peel();
        if (!strcmp(argv[n], "--unswitch")) unswitch();
    }
    return fwrite(words, 4, count, fopen(argv[argc - 1], "wb")) != count;
}
"""


@pytest.fixture(scope="module")
def optimiser(tmp_path_factory):
    folder = tmp_path_factory.mktemp("optimiser")
    subprocess.run(["cc", "-o", folder / "opt", write_files(folder, {"opt.c": OPTIMISER})], check=True)
    config = "[targets.opt]\nkind = 'spirv-opt'\nprogram = './opt'\npasses = ['--peel']\n"
    config += "[targets.chain]\nkind = 'chain'\ntargets = ['copy', 'opt', 'lavapipe']\n"
    config += "[targets.copy]\nkind = 'command'\ncommand = ['cp', '{input}', '{output}']\noutput = 'spirv'"
    with Targets(load_config(write_files(folder, {"c.toml": config}))) as targets:
        yield targets


def case_with_weights(folder, targets, name):
    loop = trial_loop(small(folder), targets, name)
    return loop.run(0, targets[name]).cases[0]


def test_a_crash_is_one_finding_whichever_pass_reached_it(tmp_path, optimiser):
    findings, peeled = Findings(optimiser, tmp_path / "out"), case_with_weights(tmp_path, optimiser, "opt")
    failure = peeled.judge(optimiser["opt"], Tools()).failure(peeled.variant)
    bare = dataclasses.replace(peeled, options=("--unswitch",), failure=failure, is_attributed=False)
    assert [findings.add(case, Budget(0, 0)) for case in (peeled, bare)] == [1, 1]


def test_a_crash_in_a_chain_keeps_its_backtrace_and_its_commands(tmp_path, optimiser):
    found = triaged(case_with_weights(tmp_path, optimiser, "chain"), optimiser, Budget(0, 0))
    assert title_of(found) == "SIGSEGV in check_loops < peel < main"
    write_files(tmp_path / "bundle", bundle_files(found, Tools()))
    assert subprocess.run(["sh", tmp_path / "bundle" / "repro.sh"], check=False).returncode == 139


def test_a_finding_takes_no_hit_from_a_build_on_which_its_reproducer_passes(tmp_path):
    with (compiler := Compiler(tmp_path, "weights")).targets() as targets:
        findings, old = Findings(targets, tmp_path / "out"), first_case(small(tmp_path), targets)
        findings.add(old)
        compiler.install("weights", version="2")
        assert findings.add(first_case(small(tmp_path), targets)) == 1
        # The same assertion, but from a module that the old reproducer is too small for.
        compiler.install("weights-in-large-modules")
        assert findings.add(first_case(small(tmp_path), targets)) == 2


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("bundles"), {}
    for bug in ("weights", "pixel"):
        with Compiler(folder, bug).targets() as targets:
            made[bug] = triaged(first_case(small(folder), targets), targets, Budget(reducing=0))
        write_files(folder / bug, bundle_files(made[bug], Tools()))
    return folder, made


@pytest.mark.parametrize(
    ("outage", "said"),
    [
        ("library", "in another way: mycc: error while loading shared libraries"),
        ("asserts", "a known-good shader fails too"),
        ("""grep -q GLSL "$1" && echo 'FATAL: unrelated' && kill -ABRT $$""", "in another way: unrelated"),
    ],
)
def test_repro_does_not_take_another_failure_for_the_bug(tmp_path, bundles, outage, said):
    (compiler := Compiler(tmp_path, "weights")).fall_ill(outage)
    assert said in shadefuzz("repro", bundles[0] / "weights", "--config", compiler.config, status=125).stdout


def test_a_wrong_result_does_not_pass_for_want_of_a_driver(tmp_path, bundles):
    with Compiler(tmp_path, "pixel", settings="driver = ''").targets() as targets:
        found = recheck(bundles[1]["pixel"], targets["planted"], Tools())
    assert (found.answer, "no driver" in found.reason) == ("cannot tell", True)
