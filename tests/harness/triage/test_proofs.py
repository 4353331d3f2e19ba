"""The interpreter's part in triage, with planted faults."""

import copy
import dataclasses

import pytest

from fuzzcore import Settings, context, fuzz
from fuzzcore.expressions.tree import Application, Column, Leaf
from fuzzcore.expressions.types import UINT
from fuzzcore.generator.features import FEATURES
from fuzzcore.generator.probes import Entry, table_program
from fuzzcore.reduction.modules import instruction_count
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import Op
from fuzzcore.transformations.hints.adjust_branch_weights import AdjustBranchWeights
from harness.bundles.bundle import bundle_files
from harness.model import stored
from harness.oracle import arbiter
from harness.oracle.arbiter import Verdict
from harness.oracle.qualification import GENERATED
from harness.readers.inputs import read_shader
from harness.system.config import Tools, load_config
from harness.targets.registry import Targets
from harness.triage.arbitrating import arbitrate
from harness.triage.case import Case, new_case
from harness.triage.context import Context
from harness.triage.judging import judge
from harness.triage.recheck import recheck
from harness.trials.generated import judged
from harness.trials.sources import Original
from tests.support import in_process
from tests.support.glsl import compute
from tests.support.hunting import first_case, quick_config, triaged
from tests.support.planted import small_shader, write_files


def case_on(shader, targets, name="planted"):
    return first_case(Original("small", shader), targets, name)


@pytest.fixture
def planted(tmp_path):
    with Targets(load_config(quick_config(tmp_path, "pixel"))) as targets:
        yield targets


def check_test(found, targets, folder):
    """One script has the tool's input and passes. The other has its output, fails, and says so."""
    files = bundle_files(found, Tools())
    for name, failures in (("reduced.amber", 0), ("repro.amber", 1)):
        script = read_shader(write_files(folder, {name: files[name]}), Tools())
        assert len(targets["lavapipe"].run(script, 60).failed) == failures
    assert b"fails after a fix too" in files["repro.amber"]
    assert [targets[name].run(found.test, 60).passed for name in ("lavapipe", "reference", "planted")] == [
        1,
        1,
        0,
    ]
    assert instruction_count(found.smallest) <= 60
    return files["report.md"].decode()


def test_a_planted_miscompilation_is_proven_and_reduced(planted, tmp_path):
    case = case_on(read_shader(small_shader(tmp_path), Tools()), planted)
    found = triaged(case, planted)
    assert (found.judged.status, found.verdict.fault) == ("confirmed", "driver")
    assert "pixel (3, 2) must be [46, 100, 90, 255]; the driver drew [46, 0, 90, 255]" in check_test(
        found, planted, tmp_path
    )
    found = stored.load(Case, stored.dump(found))
    assert [recheck(found, planted[name], Tools()).answer for name in ("planted", "lavapipe")] == [
        "fails",
        "passes",
    ]


def test_so_is_one_of_a_compute_shader(planted, tmp_path):
    body = "float sum = 0.0; for (int n = 0; n < given[0]; n++) sum += 3.5; made[me] = sum * given[1 + me];"
    shader = compute(tmp_path, body, (2.0, 1.0, 4.0), size=2, scalar="float")
    found = triaged(case_on(shader, planted), planted)
    assert "element 0 of made must be [7.0]; the driver gave [9.0]" in check_test(found, planted, tmp_path)


def test_a_planted_unsound_transformation_is_our_fault(targets, tmp_path, monkeypatch):
    def swap_arms(step, ctx):
        branch = next(
            i
            for i in ctx.instructions()
            if len(i.targets) == 2
            and i.owner.merge
            and not i.owner.is_loop_header
            and ctx.constant(i.condition) is None
        )
        if len(branch.operands) == 3:
            ctx.edit.rewrite(branch, branch.opcode, branch.condition, *branch.targets[::-1], 1, 1)

    monkeypatch.setattr(AdjustBranchWeights, "apply", swap_arms)
    case = case_on(read_shader(small_shader(tmp_path), Tools()), targets, "swiftshader")
    found = triaged(case, targets)
    assert (found.judged.status, found.verdict.fault, found.test) == ("unconfirmed", "fuzzer", None)


def test_there_is_no_proof_if_the_only_other_driver_fails_the_test_too(planted, tmp_path, monkeypatch):
    target, case = planted["planted"], case_on(read_shader(small_shader(tmp_path), Tools()), planted)
    reduced = dataclasses.replace(triaged(case, planted), judgement=None)
    other = copy.copy(target)
    other.name = "another"
    monkeypatch.setattr(type(target), "driver", None)

    def judged(*others):
        return judge(reduced, Context(target, Tools(), list(others))).judgement

    assert judged(other).reason.endswith("but so does another")
    assert [judged(*others).status for others in ([other], [target], [other, planted["lavapipe"]], [])] == [
        "unconfirmed",
        *["confirmed"] * 3,
    ]


def test_nor_if_the_checking_driver_may_be_wrong(planted, tmp_path):
    case = case_on(read_shader(small_shader(tmp_path), Tools()), planted)
    garbled = {name: bytes(len(data)) for name, data in case.failure.actual.items()}
    case = dataclasses.replace(case, failure=dataclasses.replace(case.failure, actual=garbled))
    verdict = arbitrate(case, Context(planted["planted"], Tools())).verdict
    assert (verdict.fault, verdict.text.endswith("the output may be wrong")) == ("unknown", True)


def inverting_what_it_should_reverse(spirv):
    ctx = context.Context(spirv)
    for reverse in ctx.instructions(Op.BitReverse):
        ctx.edit.rewrite(reverse, Op.Not, *reverse.operands)
    return write_module(ctx.module)


def test_a_shrunk_variant_that_cannot_be_judged_whole_is_proven_by_its_culprit(tmp_path, monkeypatch):
    in_process.install()
    config = in_process.target_config("planted", inverting_what_it_should_reverse)
    reverse = Application("BitReverse", UINT, (Leaf(UINT, None, "varying", column=Column([5] * 32)),))
    shader = judged(table_program([Entry(reverse, "op.BitReverse.i32")], list(FEATURES))[0]).shader
    variant, real = (
        fuzz(shader.code.spirv, 1, Settings.from_json({"max_transformations": 3})),
        arbiter.arbitrate,
    )

    def unsure_of_the_variant(shader, spirv, *rest):
        is_variant = spirv == variant.spirv
        return Verdict("unknown", "nothing was drawn") if is_variant else real(shader, spirv, *rest)

    monkeypatch.setattr(arbiter, "arbitrate", unsure_of_the_variant)
    with Targets(load_config(write_files(tmp_path, {"c.toml": config}))) as targets:
        own = GENERATED.judge(shader, targets["planted"], targets.tools)
        case = new_case("a", own, own.target.build, variant.log, own.failure(variant.spirv))
        found = arbitrate(case, Context(own.target, targets.tools))
    assert (found.verdict.fault, found.culprit.operation) == ("driver", "BitReverse")
