"""Generated programs are valid and well defined, and real drivers give the results that they expect."""

import itertools
import json
import subprocess
import sys

import pytest

from fuzzcore import Settings, fuzz
from fuzzcore.generator.features import BASELINE
from fuzzcore.generator.policy import policy_for
from fuzzcore.generator.program import generate
from fuzzcore.generator.statements import STATEMENTS
from fuzzcore.settings import ADDABLE_CAPABILITIES
from harness.model.expectations import words_of
from harness.model.shader import ExpectRanges
from harness.readers.inputs import read_shader
from harness.reference.expecting import wrong_spots
from harness.reference.interpretation import interpret
from harness.reference.lawful import Lawful
from harness.system.config import Tools
from harness.system.validator import validate
from harness.trials.generated import generated_shader, judged
from tests.support.planted import shadefuzz
from tests.support.surveys import VALIDATED_DEVICE, store_clean_surveys

EVERYTHING = policy_for(VALIDATED_DEVICE, raised={"results.texel_buffer": 50})


def assert_valid(shader):
    for code in shader.codes.values():
        validity = validate(Tools(), code.spirv)
        assert validity.is_valid, validity


@pytest.mark.parametrize("seed", range(0, 48, 8))
def test_the_columns_say_what_the_interpreter_says(seed):
    wanted = ("invocations.many", "size.60")
    programs = (generate(n, EVERYTHING.for_the_interpreter(), wanted) for n in range(seed, seed + 8))
    for program in (program for program in programs if program.is_straight):
        shader, expressions, values = judged(program)
        assert_valid(shader)
        found = interpret(shader)
        assert (found.stop, found.failed, found.unsure) == (None, [], [])
        assert expressions >= 30
        assert program.invocations * expressions >= values > 0.9 * program.invocations * expressions


def test_most_programs_have_many_invocations_and_some_fill_no_whole_wave():
    counts = [generate(seed, EVERYTHING, ("size.12",)).invocations for seed in range(200)]
    assert sum(32 <= count <= 256 for count in counts) > 100
    assert {1, 33, 256} < set(counts)


@pytest.mark.parametrize("name", [k.features[0] for k in STATEMENTS if k.features[0] in EVERYTHING.weights])
def test_a_real_driver_gives_the_expected_results_of_each_statement(targets, name):
    """The drivers have bugs, so one may differ: where the interpreter, having followed every lawful way, is
    sure of the value and the other driver bears it out."""
    drivers = [targets["swiftshader"], targets["lavapipe"]]
    policy = policy_for(set.intersection(*(set(driver.features) for driver in drivers)))
    is_shared = name in policy.weights
    wanted = (name, "statement.loop", "size.60")
    programs = (generate(seed, policy if is_shared else EVERYTHING, wanted) for seed in range(40))
    chosen = list(itertools.islice((program for program in programs if name in program.features), 3))
    assert len(chosen) == 3
    for shader in (judged(program).shader for program in chosen):
        if not is_shared:
            assert_valid(shader)
            continue
        assert_valid(shader)
        results = [result for driver in drivers if (result := driver.run(shader, 60).buffers)]
        wrong = [wrong_spots(shader, result) for result in results]
        assert wrong
        assert set.intersection(*({(spot.name, spot.number) for spot in spots} for spots in wrong)) == set()
        for result, spots in zip(results, wrong, strict=True):
            found = interpret(shader) if spots else None
            for spot in spots:
                lawful = Lawful(found.memory[spot.name], spot)
                assert (found.stop, found.unexplored, lawful.doubt) == (None, None, None), str(spot)
                assert not lawful.admits(result[spot.name]), str(spot)


def test_a_statement_that_needs_the_whole_workgroup_gets_one_of_four_or_eight():
    for seed in range(6):
        program = generate(seed, EVERYTHING, ("memory.barrier", "workgroups.several"))
        assert (program.invocations, program.groups) in ((4, 1), (8, 1))
        assert_valid(judged(program).shader)


@pytest.mark.parametrize("seed", range(8))
def test_a_rewritten_program_keeps_its_results(seed):
    shader, donor = (generated_shader(seed + n, EVERYTHING.for_the_interpreter()) for n in (0, 100))
    settings = Settings(capabilities=ADDABLE_CAPABILITIES, max_transformations=150)
    variant = fuzz(
        shader.code.spirv, seed, settings, uniforms=shader.code.uniforms, donors=[donor.code.spirv]
    )
    assert variant.log.steps
    assert_valid(shader.with_spirv(variant.spirv))
    assert interpret(shader.with_spirv(variant.spirv)).failed == []


def test_a_wrong_bit_in_a_slot_is_noticed_there():
    shader = generated_shader(1)
    right = {name: bytes(storage.data) for name, storage in interpret(shader).memory.items()}
    assert wrong_spots(shader, right) == []
    expected = next(command for command in shader.commands if isinstance(command, ExpectRanges))
    offset = 4 * max(n for n, (low, high) in enumerate(words_of(expected)) if low == high)
    spoiled = bytearray(right[expected.buffer])
    spoiled[offset + 3] ^= 0x40
    (spot,) = wrong_spots(shader, right | {expected.buffer: bytes(spoiled)})
    assert (spot.name, spot.span.start) == (expected.buffer, offset)


def test_a_program_depends_only_on_its_seed_and_the_policy():
    script = (
        "import hashlib; from harness.trials.generated import *; from fuzzcore.generator.features import *\n"
        "shaders = (generated_shader(n, policy_for(ANY_DEVICE)) for n in range(12))\n"
        "print([hashlib.sha256(shader.code.spirv).hexdigest() for shader in shaders])"
    )
    outputs = {
        subprocess.run(
            [sys.executable, "-c", script], env={"PYTHONHASHSEED": seed}, capture_output=True
        ).stdout
        for seed in "12"
    }
    assert len(outputs) == 1
    assert len(set(json.loads(outputs.pop().replace(b"'", b'"')))) == 12


def test_with_no_target_a_program_needs_only_vulkan_1_1():
    for seed in range(20):
        shader = generated_shader(seed)
        assert shader.code.spirv[5] <= 3
        assert set(shader.needs) <= BASELINE


def test_generate_writes_scripts_that_check_themselves(tmp_path):
    store_clean_surveys(None, "lavapipe")
    shadefuzz("generate", "--seed", 7, "--count", 6, "--target", "lavapipe", "-o", tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(
        f"generated-{n}.amber" for n in range(7, 13)
    )
    for path in tmp_path.iterdir():
        found = interpret(read_shader(path, Tools()))
        assert (found.stop, found.failed, found.passed > 0) == (None, [], True)
