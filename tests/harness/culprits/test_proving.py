"""From a wrong result to its culprit and its test, with planted faults."""

import dataclasses

from fuzzcore.generator.policy import policy_for
from fuzzcore.generator.program import generate
from fuzzcore.generator.resources import UNWRITTEN
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import StorageClass
from harness.bundles.amber_script import running_script
from harness.culprits.cutting import cut_down
from harness.culprits.examples import outcome_of
from harness.culprits.surroundings import described
from harness.culprits.witness import witness
from harness.model.declarations import declarations
from harness.readers.inputs import read_shader
from harness.readers.reflection import variables
from harness.reference.lawful import Spot
from harness.system.config import Tools, load_config
from harness.targets.registry import Targets
from harness.trials.generated import judged
from tests.support.folds import attribution_of, folding, prober_of, wrong_spots_of
from tests.support.glsl import compute, fragment
from tests.support.hunting import quick_config
from tests.support.planted import small_shader, write_files

SECONDS = 60
XOR = "BitwiseXor(uniform0:i32,constant:i32):i32"


def keys(shader, target, prober=None):
    """Of the culprits, which have to explain all that is wrong."""
    found = attribution_of(shader, target, prober)
    assert found.rest == []
    return sorted(proof.culprit.key for proof in found.proofs)


def check(proof, target, targets, folder):
    """The test, read back from its script, fails on the target and passes on a driver."""
    text = running_script(Tools(), proof.test[0], with_expectations=True)
    test = read_shader(write_files(folder, {"reduced.amber": text}), Tools())
    assert len(target.run(proof.test[0], SECONDS).failed) == 1
    assert [targets[name].run(test, SECONDS).passed for name in ("lavapipe", "reference")] == [1, 1]


def length(proof):
    return sum(len(function.body()) for function in read_module(proof.shader.code.spirv).functions)


def cut(shader, target, spot=None, seconds=SECONDS):
    return cut_down(
        prober_of(shader, target, seconds), shader, spot or Spot("made", shader.buffers["made"], 0)
    )


THREE_BUGS = """
    made[0] = (given[0] ^ 6) * given[1];
    made[1] = given[2] + ~(given[0] - given[1] * 3);
    made[2] = given[0] + given[1];
    made[3] = bitfieldReverse(given[1] + 1) >> 4;
    made[4] = ivec2(ivec2(given[0], given[2]) ^ ivec2(3, 5)).y;
"""


def test_each_bug_of_one_run_gets_its_own_key_and_test(targets, tmp_path):
    with folding(tmp_path, "xor", "pair", "reverse") as target:
        found = attribution_of(compute(tmp_path, THREE_BUGS, (7, 2, 13)), target)
        for proof in found.proofs:
            check(proof, target, targets, tmp_path)
    assert found.rest == []
    assert {proof.culprit.key: proof.culprit.title for proof in found.proofs} == {
        XOR: "BitwiseXor of a variable and a constant gives 7 instead of 0",
        "Not(ISub(uniform0:i32,uniform1:i32):i32):i32": "Not(ISub(x, y)) gives 0 instead of -1",
        "BitReverse(uniform0:i32):i32": "BitReverse of a variable gives -4 instead of -1073741824",
    }
    assert max(map(length, found.proofs)) <= 12


def test_what_does_not_matter_to_a_bug_is_left_out_of_its_key(tmp_path):
    body = """
        made[0] = 1 ^ given[0];
        made[1] = int(uint(given[1]) ^ 0x80000000u);
        made[2] = (ivec3(given[2]) ^ ivec3(9, -1, 4)).y;
    """
    with folding(tmp_path, "xor") as target:
        assert keys(compute(tmp_path, body, (7, -2, 13)), target) == [XOR]


def test_a_value_that_is_misjudged_has_one_key_whatever_uses_it(tmp_path):
    body = "made[0] = ~(given[0] - given[1]); made[1] = int(given[2] - given[1] == 11);"
    with folding(tmp_path, "pair", "compare") as target:
        (key,) = keys(compute(tmp_path, body, (7, 2, 13)), target)
    assert key.startswith("IEqual(ISub(")


def test_a_wrong_condition_is_blamed_for_what_it_steers(tmp_path):
    with folding(tmp_path, "xor") as target:
        assert keys(compute(tmp_path, "if ((given[0] ^ 3) == 4) made[2] = 9;", (7,)), target) == [XOR]


def test_a_chain_is_followed_through_calls_variables_and_loops(tmp_path):
    before = "int mixed(int a) { return a ^ 5; }"
    body = "int kept[2] = int[2](1, 2); for (int n = 0; n < given[1]; n++) kept[n] += mixed(given[0] + n);"
    shader = compute(tmp_path, f"{body} made[me] = kept[1] * 3;", (6, 2), before, size=4)
    with folding(tmp_path, "xor") as target:
        assert keys(shader, target) == [XOR]


def test_a_fragment_shaders_culprit_is_proven_in_a_compute_shader(targets, tmp_path):
    shader = fragment(tmp_path, "color = vec4(float(at.x ^ 3) / 8.0, 0, 0, 1);")
    with folding(tmp_path, "xor") as target:
        (proof,) = attribution_of(shader, target).proofs
        check(proof, target, targets, tmp_path)
    assert (proof.culprit.key, proof.shader.runs[0].draw) == (XOR, None)


def test_what_a_culprit_does_not_explain_is_another_bug(targets, tmp_path):
    body = """
        int sum = given[2];
        for (int n = 0; n < given[0]; n++) sum += (sum ^ given[1]) * given[2];
        made[0] = sum + (given[1] ^ 3);
    """
    with folding(tmp_path, "xor", "loop") as target:
        found = attribution_of(compute(tmp_path, body, (2, 7, 5)), target)
        assert ([proof.culprit.key for proof in found.proofs], len(found.rest)) == ([XOR], 1)
        proof, _ = cut(found.shader, target, found.rest[0])
        check(proof, target, targets, tmp_path)
    assert (described(proof.shader), length(proof) <= 16) == ("Code with a loop", True)
    with folding(tmp_path, "xor") as target:
        assert not target.run(proof.test[0], SECONDS).failed


def test_a_cut_that_reaches_another_bug_gives_another_test(tmp_path):
    """The exclusive or is right until its operand becomes a constant."""
    body = "int sum = 3; for (int n = 1; n < given[0]; n++) sum *= given[1]; made[0] = sum ^ given[2];"
    with folding(tmp_path, "xor", "loop") as target:
        proof, others = cut(compute(tmp_path, body, (3, 7, 3)), target)
    assert [other.culprit.key for other in others] != []
    with folding(tmp_path, "loop") as target:
        assert target.run(proof.test[0], SECONDS).failed
        assert not any(target.run(other.test[0], SECONDS).failed for other in others)


def test_a_wrong_pixel_is_cut_down(targets, tmp_path):
    shader = read_shader(small_shader(tmp_path), Tools())
    with Targets(load_config(quick_config(tmp_path, "original"))) as planted:
        proof, _ = cut(shader, planted["planted"], wrong_spots_of(shader, planted["planted"])[0])
        check(proof, planted["planted"], targets, tmp_path)
    assert length(proof) <= 12


def test_a_wrong_pixel_leaves_the_other_attachments_behind(targets, tmp_path):
    policy, wanted = policy_for(), ("stage.fragment", "op.BitReverse.i32", "size.12")
    with folding(tmp_path, "reverse") as target:
        shaders = (judged(generate(seed, policy, wanted)).shader for seed in range(40))
        shader, spot = next(
            (shader, spot)
            for shader in shaders
            for spot in wrong_spots_of(shader, target)
            if spot.name != shader.runs[0].draw.colors[0]
        )
        proof, _ = cut(shader, target, spot)
        check(proof, target, targets, tmp_path)
    assert proof.shader.runs[0].draw.colors == {0: spot.name}
    assert len(variables(declarations(proof.shader.code.spirv), StorageClass.Output)) == 1


def test_a_right_value_that_is_like_an_unwritten_one_is_no_stray_store(tmp_path):
    mark = bytes([UNWRITTEN]) * 4
    number = int.from_bytes(mark, "little", signed=True)
    shader = compute(tmp_path, "made[0] = given[0] ^ 6;", (number ^ 6,), results=1)
    shader.buffers["made"] = made = dataclasses.replace(shader.buffers["made"], data=mark)
    with folding(tmp_path, "xor") as target:
        found = witness(prober_of(shader, target, SECONDS).judge, shader, [Spot("made", made, 0)], 1000)
    assert str(outcome_of(found)).endswith(f"instead of {number}")


def test_there_is_no_proof_of_what_is_right_or_undefined(targets, tmp_path):
    assert cut(compute(tmp_path, "made[0] = given[0] ^ 3;", (7,)), targets["swiftshader"]) == (None, [])
    with folding(tmp_path, "xor") as target:
        assert cut(compute(tmp_path, "int unset; made[0] = unset + 1;", (7,)), target) == (None, [])


def test_with_no_time_it_gives_the_whole_shader(tmp_path):
    with folding(tmp_path, "xor") as target:
        proof, _ = cut(compute(tmp_path, "made[0] = given[0] ^ 3;", (7,)), target, seconds=0)
        assert len(target.run(proof.test[0], SECONDS).failed) == 1


def test_a_known_culprit_is_named_again_in_fewer_runs_and_hides_no_other(tmp_path, monkeypatch):
    known = compute(tmp_path, "made[0] = ((given[0] ^ 6) * given[1] + given[2]) * 3 - given[0];", (7, 2, 13))
    with folding(tmp_path, "xor", "pair", "reverse") as target:
        runs, translate, prober = [], target.translate, prober_of(known, target)
        monkeypatch.setattr(target, "translate", lambda *words: runs.append(1) or translate(*words))
        assert keys(known, target, prober) == [XOR]
        first = len(runs)
        assert keys(known, target, prober) == [XOR]
        assert (
            len(runs) - first == 3 < first
        )  # The shader, its instructions alone, and the shader without it.
        assert len(keys(compute(tmp_path, THREE_BUGS, (7, 2, 13)), target, prober)) == 3
