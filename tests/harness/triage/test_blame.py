"""Nothing is confirmed that something other than the target could have caused."""

import dataclasses
import json
import re
from pathlib import Path

import pytest

from fuzzcore import Settings
from fuzzcore.analysis.objections import broken_rule, objections
from fuzzcore.context import Context
from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.spirv.enums import Op
from harness.bundles.bundle import bundle_files
from harness.oracle.comparison import Baseline
from harness.oracle.interpreted import is_defined_throughout
from harness.oracle.qualification import Qualification
from harness.readers.inputs import read_shader
from harness.system.config import Tools, load_config
from harness.targets.base import TargetError
from harness.targets.registry import Targets
from harness.triage.case import empty_log, new_case
from harness.triage.context import Budget
from harness.triage.identity import title_of
from harness.trials.loop import TrialLoop
from harness.trials.sources import Original, Originals
from tests.support import in_process
from tests.support.glsl import compute, fragment
from tests.support.hardware import stand_in_config
from tests.support.hunting import (
    OUTAGES,
    Compiler,
    first_case,
    hunted,
    quick_config,
    small,
    triage_alone,
    triaged,
    trial_loop,
)
from tests.support.planted import WEIGHTS, shadefuzz, write_files

CASES = Path(__file__).parents[2] / "cases"


def hunt(folder, name, target, status, *more):
    """Unless `more` gives trials, only the original runs: variants would find an old tool's other bugs."""
    words = ("hunt", CASES / name, "--target", target, "--jobs", 1, "-o", folder, "--json")
    words += more if "--trials" in more else ("--trials", 1, "--max-transformations", 0, *more)
    return json.loads(shadefuzz(*words, status=status).stdout)


def test_an_undefined_shader_is_named_and_only_compiled(tmp_path):
    report = hunt(tmp_path, "out_of_bounds_store.amber", "swiftshader", 0, "--trials", 3)
    assert (report["findings"], report["outcomes"]) == ([], {"swiftshader": {"ok": 3}})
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


def test_a_trial_passes_if_only_the_checking_driver_is_wrong(tmp_path, monkeypatch):
    original = small(tmp_path)
    with Targets(load_config(quick_config(tmp_path))) as targets:
        checker, size = targets["planted"].checker, len(original.shader.code.spirv)

        def wrong_on_variants(shader, *rest, run=checker.run):
            result = run(shader, *rest)
            if shader.buffers is original.shader.buffers and len(shader.code.spirv) > size:
                result.buffers = {name: bytes(b ^ 64 for b in data) for name, data in result.buffers.items()}
            return result

        loop = trial_loop(original, targets)
        monkeypatch.setattr(checker, "run", wrong_on_variants)
        (case,) = loop.run(0, targets["planted"]).cases
        done = triage_alone(case, targets, Budget(1, 1))
    assert (done.outcome, done.dismissal.endswith("the checking driver is at fault")) == ("ok", True)


def test_a_crash_is_dismissed_if_a_longer_look_finds_the_shader_undefined(targets, monkeypatch):
    shader = read_shader(CASES / "out_of_bounds_store.amber", Tools())
    monkeypatch.setattr("tests.support.hunting.qualify", lambda *_: Qualification("crashes"))
    case = first_case(Original("store", shader), targets, "swiftshader")
    assert triage_alone(case, targets).dismissal.startswith("the shader is undefined")


def test_a_crash_that_needs_the_shader_to_run_is_reduced_and_stays_defined(tmp_path):
    body = """int n = int(gl_LocalInvocationIndex); made[n + 4] = given[n] * 3 + 1;
    for (int k = 0; k < 2; k++) made[n] += given[k] ^ n;
    made[n] = bitCount(made[n]);"""
    original = Original("counts", compute(tmp_path, body, size=2))
    with Targets(load_config(stand_in_config(tmp_path, fault_in=int(Op.BitCount)))) as targets:
        judge = Qualification("crashes").judge(original.shader, targets["gpu"], targets.tools, ())
        code = original.shader.code
        case = new_case("counts", judge, targets["gpu"].build, empty_log(code), judge.failure(code.spirv))
        case = triage_alone(case, targets).case
        assert case.failure.is_like(case.reduced_judge(targets["gpu"], Tools()).failure(case.smallest))
    opcodes = [instruction.opcode for instruction in read_module(case.smallest)]
    assert (case.judged.status, Op.BitCount in opcodes, Op.LoopMerge in opcodes) == ("confirmed", True, False)
    assert is_defined_throughout(case.shader.with_spirv(case.smallest))
    assert "counts" not in title_of(case)
    script = bundle_files(case, Tools())["repro.amber"]
    assert re.search(rb"RUN \w+ 1 1 1", script)
    bound = script.count(b"BIND BUFFER")
    assert bound == script.count(b" DescriptorSet ") < len(case.shader.runs[0].bindings)

    ones = {name: dataclasses.replace(b, data=b"\1" * len(b.data)) for name, b in case.shader.buffers.items()}
    case = dataclasses.replace(case, shader=dataclasses.replace(case.shader, buffers=ones))
    for has_to_run in (True, False):
        whole = dataclasses.replace(case.reduced, spirv=code.spirv, has_to_run=has_to_run)
        buffers = dataclasses.replace(case, reduced=whole).smallest_test.buffers
        assert {any(buffer.data) for buffer in buffers.values()} == {has_to_run}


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


def triaged_on(folder, function, shader, *arguments):
    in_process.install()
    config = write_files(folder, {"c.toml": in_process.target_config("planted", function, *arguments)})
    with Targets(load_config(config)) as targets:
        found = Qualification("crashes").judge(shader, targets["planted"], Tools())
        failure = found.failure(shader.code.spirv)
        return triaged(new_case("a", found, found.target.build, empty_log(shader.code), failure), targets)


def folding_indices(spirv):
    """It writes an invalid index for any `Not`, so a cut to `Not 0` would keep the failure."""
    ctx = Context(spirv)
    for chain in ctx.instructions(Op.AccessChain):
        if ctx.places[chain.operands[-1]].opcode == Op.Not:
            chain.operands = (*chain.operands[:-1], chain.type_id)
    return write_module(ctx.module)


def test_a_cut_never_makes_the_module_itself_out_of_bounds(tmp_path):
    shader = compute(tmp_path, "int few[2] = int[2](4, 5); made[0] = few[~given[0]];", (-1,))
    found = triaged_on(tmp_path, folding_indices, shader)
    assert (found.failure.kind, found.judged.status) == ("invalid_output", "confirmed")
    assert len(found.smallest) < len(found.variant) and not objections(found.smallest)


def crashing_on_a_broken_rule(spirv):
    if broken_rule(spirv):
        raise in_process.CrashError("cc: a.c:1: fold: Assertion `scalar' failed.")
    return spirv


def test_an_original_that_breaks_a_rule_which_the_validator_misses_confirms_nothing(tmp_path):
    shader = compute(tmp_path, "int few[2] = int[2](4, 5); made[0] = few[given[0]];")
    ctx = Context(shader.code.spirv)
    (array,) = (i for i in ctx.module.globals if i.opcode == Op.ConstantComposite and len(i.operands) == 2)
    ctx.edit.add_global(
        Op.SpecConstantOp, array.type_id, Op.CompositeInsert, array.operands[0], array.result, 1
    )
    found = triaged_on(
        tmp_path, crashing_on_a_broken_rule, shader.with_spirv(write_module(ctx.module))
    ).judged
    assert (found.status, "gives an aggregate" in found.reason) == ("unconfirmed", True)


def test_a_wrong_pixel_proves_nothing_while_a_pixel_beside_it_is_undefined(tmp_path):
    """Only pixel (3, 2) is wrong, and the only one that is undefined is in its quad."""
    body = """float few[2] = float[2](0.0, 0.0);
        float red = gl_FragCoord.x == 3.5 && at.y == 2 ? 1.0 : 0.0;
        color = vec4(red, few[at == ivec2(2, 3) ? 9 + zero : 0], 0, 1);"""
    shader = fragment(tmp_path, body)
    with Targets(load_config(quick_config(tmp_path, "pixel"))) as targets:
        found = Qualification("results", baseline=Baseline(targets["planted"].run(shader, 60).buffers))
        loop = TrialLoop(
            Originals([Original("a", shader)], 1), Settings.from_json(WEIGHTS), targets, lambda *_: found
        )
        case = next(case for number in range(50) for case in loop.run(number, targets["planted"]).cases)
        assert triaged(case, targets).judged.status == "unconfirmed"


def test_the_pass_that_wrote_a_bad_constant_is_blamed_and_not_the_one_that_read_it(tmp_path):
    program = """#!/bin/sh
        for word; do
            case $word in --write) wrote=1;; --read) read=$wrote;;
                -*) ;; *) output=$word; input=${input:-$word};; esac
        done
        spirv-dis --raw-id "$input" > text || exit 0
        if [ "$read" ]; then sed -i s/OpBitwiseXor/OpBitwiseOr/ text
        elif [ "$wrote" ] && grep -q OpBitwiseXor text; then
            sed -i -e '0,/OpCapability/s//OpCapability Int16\\nOpCapability/' \\
                -e '/ OpFunction /i %900 = OpTypeInt 16 0\\n!0x0004002b %900 %901 !0xffff0001' text
        fi
        spirv-as --preserve-numeric-ids --target-env vulkan1.1 text -o "$output"
    """
    write_files(tmp_path, {"opt": program}).chmod(0o755)
    config = (
        "[targets.planted]\nkind = 'spirv-opt'\nprogram = './opt'\npasses = ['--one', '--write', '--read']"
    )
    corpus = [Original("a", compute(tmp_path, "made[0] = given[0] ^ given[1];", (7, 5)))]
    report = hunted(tmp_path, write_files(tmp_path, {"c.toml": config}), trials=1, corpus=corpus)
    assert {finding["signature"].rpartition(", in ")[2] for finding in report["findings"]} == {"--write"}
