"""What each area of the generator writes is there, and a wrong result in it would be seen."""

import itertools

import pytest

from fuzzcore.generator.features import ANY_DEVICE, matching
from fuzzcore.generator.filtering import features_in
from fuzzcore.generator.policy import policy_for
from fuzzcore.generator.program import generate
from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.spirv.enums import Op
from harness.reference.interpretation import interpret
from harness.system.config import Tools
from harness.system.validator import validate
from harness.trials.generated import judged
from tests.support.planted import shadefuzz

POLICY = policy_for(ANY_DEVICE).for_the_interpreter()


def programs_with(name, *more, count=3):
    programs = (generate(seed, POLICY, (name, *more, "size.12")) for seed in range(40))
    found = list(itertools.islice((program for program in programs if name in program.features), count))
    assert len(found) == count
    return found


@pytest.mark.parametrize(
    "pattern", ["image.*", "descriptor.*", "debug.*", "mode.*", "interface.*", "memory.pointer*", "*undef"]
)
def test_each_feature_gives_a_valid_program_with_known_answers(pattern):
    for name in matching(pattern):
        (program,) = programs_with(name, count=1)
        values = judged(program).values
        assert (validate(Tools(), program.spirv).is_valid, values > 0) == (True, True), name
        assert name in features_in(program.spirv) or not name.startswith("debug."), name


def is_noticed(program, spoil):
    module = read_module(program.spirv)
    for instruction in module:
        spoil(instruction)
    found = interpret(judged(program).shader.with_spirv(write_module(module)))
    # With subgroups of one, which a device may have, a lane's own value is the right one.
    return bool(found.failed or found.unsure)


@pytest.mark.parametrize("name", ["scan", "cluster", "shuffle"])
def test_an_operation_that_ignores_the_other_lanes_is_noticed(name):
    def keep_own_value(instruction):
        is_scan = Op.GroupNonUniformIAdd <= instruction.opcode <= Op.GroupNonUniformBitwiseXor
        if is_scan or Op.GroupNonUniformShuffle <= instruction.opcode <= Op.GroupNonUniformShuffleDown:
            instruction.opcode, instruction.operands = Op.CopyObject, (instruction.operands[1 + is_scan],)

    others = [n for n in matching("subgroup.*") if not n.startswith("subgroup.lanes.")]
    policy = policy_for(ANY_DEVICE, lacking=others)
    programs = (generate(seed, policy, (f"subgroup.lanes.{name}.i32", "size.12")) for seed in range(6))
    assert sum(is_noticed(program, keep_own_value) for program in programs) >= 3


def test_a_sample_that_loses_its_offset_is_noticed():
    def drop_offset(instruction):
        if instruction.opcode == Op.ImageSampleExplicitLod and instruction.operands[2] & 8:
            image, place, mask, *rest = instruction.operands
            instruction.operands = (image, place, mask - 8, *rest[:-1])

    assert sum(is_noticed(program, drop_offset) for program in programs_with("image.offset", count=8)) >= 3


def test_spirv_opt_unrolls_canonical_loops(targets):
    def loops(spirv):
        return sum(instruction.opcode == Op.LoopMerge for instruction in read_module(spirv))

    def is_unrolled(program):
        made = targets["spirv-opt"].translate(program.spirv, 60, ("--ssa-rewrite", "--loop-unroll")).spirv
        return made is not None and loops(made) < loops(program.spirv)

    policy = policy_for(lacking=["debug.scopes"])
    programs = [generate(seed, policy, ("control.canonical_loop", "size.12")) for seed in range(8)]
    assert sum(map(is_unrolled, programs)) >= 3


def test_generate_says_what_amber_cannot_have(tmp_path):
    done = shadefuzz("generate", "--seed", 1, "--favour", "image.cube", "-o", tmp_path, status=2)
    assert "an Amber script cannot have image.cube" in done.stderr
    shadefuzz("generate", "--seed", 1, "--count", 8, "--favour", "image.*", "-o", tmp_path)
    assert len(list(tmp_path.iterdir())) == 8
