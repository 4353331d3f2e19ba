"""Generated programs are valid and well defined, and real drivers give the results that they expect."""

import json
import subprocess
import sys

import pytest

from fuzzcore import Settings, fuzz
from fuzzcore.expressions.operations import OPERATIONS
from fuzzcore.generator.policy import ALL_FEATURES, BASELINE, Policy
from fuzzcore.generator.program import write_program
from fuzzcore.generator.statements import STATEMENTS
from fuzzcore.rng import Rng
from fuzzcore.settings import ADDABLE_CAPABILITIES
from harness.model.shader import ExpectValues
from harness.readers.inputs import read_shader
from harness.reference.expecting import wrong_spots
from harness.reference.interpretation import interpret
from harness.reference.lawful import Lawful
from harness.system.config import Tools
from harness.system.validator import validate
from harness.trials.generated import generated_shader, judged
from scripts.generate_opcodes import program_of
from tests.support.planted import shadefuzz


def assert_valid(shader):
    for code in shader.codes.values():
        validity = validate(Tools(), code.spirv)
        assert validity.is_valid, validity


@pytest.mark.parametrize("family", sorted({operation.family for operation in OPERATIONS}))
def test_each_operation_is_valid_and_has_a_known_result(family):
    for operation in (operation for operation in OPERATIONS if operation.family == family):
        shader, expressions = judged(program_of(operation))
        assert_valid(shader)
        assert expressions >= 10, operation.name


@pytest.mark.parametrize("name", sorted(STATEMENTS))
def test_a_real_driver_gives_the_expected_results_of_each_statement(targets, name):
    """The drivers have bugs, so one may differ: where the interpreter, having followed every lawful way, is
    sure of the value and the other driver bears it out."""
    drivers = [targets["swiftshader"], targets["lavapipe"]]
    features = set.intersection(*(set(driver.features) for driver in drivers))
    policies = (Policy(Rng(seed), features) for seed in range(200))
    suited = [policy for policy in policies if STATEMENTS[name].suits(policy) and policy.size <= 60]
    if not suited:
        policies = (Policy(Rng(seed), ALL_FEATURES) for seed in range(200))
        assert_valid(judged(write_program(next(filter(STATEMENTS[name].suits, policies)), [name])).shader)
    for policy in suited[:3]:
        shader = judged(write_program(policy, [name, "loop"])).shader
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


def test_a_statement_that_needs_four_invocations_in_a_group_makes_no_vector_of_eight():
    policies = (Policy(Rng(seed), ALL_FEATURES) for seed in range(1000))
    name = next(name for name, kind in STATEMENTS.items() if kind.needs_all)
    policy = next(p for p in policies if p.groups == 2 and STATEMENTS[name].suits(p))
    program = write_program(policy, [name])
    assert program.invocations == 4
    assert_valid(judged(program).shader)


@pytest.mark.parametrize("seed", range(8))
def test_a_rewritten_program_keeps_its_results(seed):
    shader, donor = (generated_shader(seed + n, ALL_FEATURES) for n in (0, 100))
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
    expected = next(command for command in shader.commands if isinstance(command, ExpectValues))
    spoiled = bytearray(right[expected.buffer])
    spoiled[expected.offset + 3] ^= 0x40
    (spot,) = wrong_spots(shader, right | {expected.buffer: bytes(spoiled)})
    assert (spot.name, spot.span.start) == (expected.buffer, expected.offset)


def test_a_program_depends_only_on_its_seed_and_the_features():
    script = (
        "import hashlib; from harness.trials.generated import *; from fuzzcore.generator.policy import *\n"
        "print([hashlib.sha256(generated_shader(n, ALL_FEATURES).code.spirv).hexdigest() for n in range(12)])"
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
    shadefuzz("generate", "--seed", 7, "--count", 6, "--target", "lavapipe", "-o", tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(
        f"generated-{n}.amber" for n in range(7, 13)
    )
    for path in tmp_path.iterdir():
        found = interpret(read_shader(path, Tools()))
        assert (found.stop, found.failed, found.passed > 0) == (None, [], True)
