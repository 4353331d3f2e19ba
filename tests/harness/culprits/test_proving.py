"""From a wrong result to its culprit and its test, with planted faults."""

from fuzzcore.spirv.binary import read_module
from harness.bundles.amber_script import running_script
from harness.culprits import Culprit, find_culprits, prove
from harness.model import stored
from harness.readers.inputs import read_shader
from harness.system.config import Tools, load_config
from harness.targets.registry import Targets
from tests.support.folds import folding, wrong_spots_of
from tests.support.glsl import compute, fragment
from tests.support.planted import planted_config, small_shader, write_files

SECONDS = 60


def culprits(shader, target):
    return find_culprits(shader, wrong_spots_of(shader, target), target, (), Tools(), SECONDS)


def proven(shader, target, culprit, targets, folder):
    """The test, read back from its script, fails on the target and passes on a driver."""
    proof = prove(shader, culprit.buffer, culprit.element, target, (), Tools(), SECONDS, culprit)
    text = running_script(Tools(), proof.test, with_expectations=True)
    test = read_shader(write_files(folder, {"reduced.amber": text}), Tools())
    assert len(target.run(proof.test, SECONDS).failed) == 1
    assert [targets[name].run(test, SECONDS).passed for name in ("lavapipe", "reference")] == [1, 1]
    return proof


def length(proof):
    return sum(len(function.body()) for function in read_module(proof.test.code.spirv).functions)


THREE_BUGS = """
    made[0] = (given[0] ^ 6) * given[1];
    made[1] = given[2] + ~(given[0] - given[1] * 3);
    made[2] = given[0] + given[1];
    made[3] = bitfieldReverse(given[1] + 1) >> 4;
    made[4] = ivec2(ivec2(given[0], given[2]) ^ ivec2(3, 5)).y;
"""


def test_each_bug_of_one_run_gets_its_own_key_and_test(targets, tmp_path):
    shader = compute(tmp_path, THREE_BUGS, (7, 2, 13))
    with folding(tmp_path, "xor", "pair", "reverse") as target:
        found = culprits(shader, target)
        assert [(c.key, c.element, c.stands_alone) for c in found] == [
            ("BitwiseXor(const,x)", 0, True),
            ("Not(ISub(x,x))", 1, True),
            ("BitReverse(x)", 3, True),
        ]
        proofs = [proven(shader, target, culprit, targets, tmp_path) for culprit in found]
    assert [proof.culprit.key for proof in proofs] == [culprit.key for culprit in found]
    assert [proof.culprit.title for proof in proofs] == [
        "BitwiseXor of a variable and a constant gives 2 instead of 0",
        "Not(ISub(x, y)) gives 0 instead of -1",
        "BitReverse of a variable gives -2 instead of 0x80000000",
    ]
    assert max(map(length, proofs)) <= 12
    assert stored.load(Culprit, stored.dump(found[0])) == found[0]


def test_a_value_that_is_misjudged_has_one_key_whatever_uses_it(tmp_path):
    body = "made[0] = ~(given[0] - given[1]); made[1] = int(given[2] - given[1] == 11);"
    with folding(tmp_path, "pair", "compare") as target:
        found = culprits(compute(tmp_path, body, (7, 2, 13)), target)
    assert [culprit.key for culprit in found] == ["IEqual(ISub(x,x),x)"]


def test_a_wrong_condition_is_blamed_for_what_it_steers(tmp_path):
    shader = compute(tmp_path, "if ((given[0] ^ 3) == 4) made[2] = 9;", (7,))
    with folding(tmp_path, "xor") as target:
        assert [(c.key, c.element) for c in culprits(shader, target)] == [("BitwiseXor(const,x)", 2)]


def test_a_chain_is_followed_through_calls_variables_and_loops(tmp_path):
    before = "int mixed(int a) { return a ^ 5; }"
    body = "int kept[2] = int[2](1, 2); for (int n = 0; n < given[1]; n++) kept[n] += mixed(given[0] + n);"
    shader = compute(tmp_path, f"{body} made[me] = kept[1] * 3;", (6, 2), before, size=4)
    with folding(tmp_path, "xor") as target:
        assert [c.key for c in culprits(shader, target)] == ["BitwiseXor(const,x)"]


def test_a_fragment_shaders_culprit_is_proven_in_a_compute_shader(targets, tmp_path):
    shader = fragment(tmp_path, "color = vec4(float(at.x ^ 3) / 8.0, 0, 0, 1);")
    with folding(tmp_path, "xor") as target:
        (found,) = culprits(shader, target)
        proof = proven(shader, target, found, targets, tmp_path)
    assert (proof.culprit.key, proof.test.runs[0].draw) == ("BitwiseXor(const,x)", None)


def test_a_bug_that_needs_its_surroundings_does_not_slip_to_a_common_one(targets, tmp_path):
    body = """
        int sum = given[2];
        for (int n = 0; n < given[0]; n++) sum += (sum ^ given[1]) * given[2];
        made[0] = given[1] ^ 3;
        made[1] = given[0] > 0 ? sum : 1;
    """
    shader = compute(tmp_path, body, (2, 7, 5))
    with folding(tmp_path, "xor", "loop") as target:
        common, other = culprits(shader, target)
        assert (common.stands_alone, other.stands_alone, other.element) == (True, False, 1)
        proof = proven(shader, target, other, targets, tmp_path)
    assert proof.culprit.key == other.key == "within a loop"
    assert proof.culprit.title.startswith("Code with a loop gives ")
    assert length(proof) <= 16


def test_a_wrong_pixel_is_cut_down(targets, tmp_path):
    shader = read_shader(small_shader(tmp_path), Tools())
    with Targets(load_config(planted_config(tmp_path, "original"))) as planted:
        found = culprits(shader, planted["planted"])[0]
        proof = proven(shader, planted["planted"], found, targets, tmp_path)
    assert length(proof) <= 12


def test_there_is_no_proof_of_what_is_right_or_undefined(targets, tmp_path):
    right = compute(tmp_path, "made[0] = given[0] ^ 3;", (7,))
    assert prove(right, "made", 0, targets["swiftshader"], (), Tools(), SECONDS) is None
    undefined = compute(tmp_path, "int unset; made[0] = unset + 1;", (7,))
    with folding(tmp_path, "xor") as target:
        assert prove(undefined, "made", 0, target, (), Tools(), SECONDS) is None


def test_with_no_time_it_gives_the_whole_shader(tmp_path):
    shader = compute(tmp_path, "made[0] = given[0] ^ 3;", (7,))
    with folding(tmp_path, "xor") as target:
        proof = prove(shader, "made", 0, target, (), Tools(), 0)
        assert len(target.run(proof.test, SECONDS).failed) == 1


def test_a_known_culprit_is_named_again_with_less_work_and_hides_no_other(tmp_path, monkeypatch):
    known = compute(tmp_path, "made[0] = ((given[0] ^ 6) * given[1] + given[2]) * 3 - given[0];", (7, 2, 13))
    with folding(tmp_path, "xor", "pair", "reverse") as target:
        sizes, translate = [], target.translate

        def measured(spirv, *rest):
            sizes.append(len(spirv))
            return translate(spirv, *rest)

        def named(shader, is_thorough):
            spots = wrong_spots_of(shader, target)
            sizes.clear()
            found = find_culprits(shader, spots, target, (), Tools(), SECONDS, is_thorough)
            return [culprit.key for culprit in found], sum(sizes)

        monkeypatch.setattr(target, "translate", measured)
        named(known, is_thorough=True)
        (keys, whole), (again, quick) = named(known, is_thorough=True), named(known, is_thorough=False)
        assert keys == again == ["BitwiseXor(const,x)"] and 0 < 2 * quick < whole
        all_three, _ = named(compute(tmp_path, THREE_BUGS, (7, 2, 13)), is_thorough=False)
        assert all_three == ["BitwiseXor(const,x)", "Not(ISub(x,x))", "BitReverse(x)"]
