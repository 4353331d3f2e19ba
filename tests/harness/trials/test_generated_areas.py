"""What each area of the generator writes is there, and a wrong result in it would be seen."""

import itertools

import pytest

from fuzzcore.analysis.flow import Flow
from fuzzcore.analysis.objections import objections
from fuzzcore.generator.features import ONLY_COMPILED_STAGES, matching
from fuzzcore.generator.filtering import features_in
from fuzzcore.generator.policy import policy_for
from fuzzcore.generator.program import generate
from fuzzcore.interpreter.float_controls import UNORDERED
from fuzzcore.interpreter.values import Cause
from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.spirv.enums import Capability, Decoration, ExecutionMode, Op
from harness.reference.interpretation import interpret
from harness.system.config import Tools
from harness.system.validator import validate
from harness.trials.generated import judged
from tests.support.planted import shadefuzz
from tests.support.surveys import VALIDATED_DEVICE

POLICY = policy_for(VALIDATED_DEVICE).for_the_interpreter()


def programs_with(name, *more, count=3):
    programs = (generate(seed, POLICY, (name, *more, "size.12")) for seed in range(40))
    found = list(itertools.islice((program for program in programs if name in program.features), count))
    assert len(found) == count
    return found


@pytest.mark.parametrize(
    "pattern",
    [
        *("image.*", "descriptor.*", "debug.*", "mode.*", "interface.*", "memory.*pointer*", "*undef"),
        *("memory.table_copy", "memory.empty_chain", "decoration.relaxed_variable", "atomic.float"),
        *("control.*", "memory.in_bounds"),
    ],
)
def test_each_feature_gives_a_valid_program_with_known_answers(pattern):
    for name in matching(pattern):
        (program,) = programs_with(name, count=1)
        values = judged(program).values
        assert (validate(Tools(), program.spirv).is_valid, values > 0) == (True, True), name
        assert name in features_in(program.spirv) or not name.startswith("debug."), name


def test_a_continue_construct_has_constructs_and_calls_of_its_own():
    found = set()
    for program in programs_with("control.continue_body", "statement.call", "statement.branch", count=6):
        assert validate(Tools(), program.spirv).is_valid
        flow = Flow(read_module(program.spirv))
        for instruction in flow.instructions(Op.FunctionCall, Op.SelectionMerge):
            around = flow.constructs(instruction.block.function).around(instruction.block)
            found |= {instruction.opcode for construct in around if construct.kind == "continue"}
    assert found == {Op.FunctionCall, Op.SelectionMerge}


def test_no_variable_pointer_leads_to_a_matrix():
    """Older validators do not know that rule."""
    for program in programs_with("memory.workgroup_pointer", "type.matrix", count=12):
        index = Flow(read_module(program.spirv))
        pointees = [index.type_of(chain.result).pointee for chain in index.instructions(Op.PtrAccessChain)]
        assert not any(type_.is_matrix for type_ in pointees)


@pytest.mark.parametrize("name", ONLY_COMPILED_STAGES)
def test_a_stage_that_the_interpreter_lacks_makes_a_pipeline(targets, name):
    driver, wanted = targets["lavapipe"], (name, "size.12")
    policy = policy_for([*driver.features, "meshShader"], lacking=matching("type.*[864]"))
    for shader in (judged(generate(seed, policy, wanted)).shader for seed in range(2)):
        assert (shader.mode, name in shader.features) == ("compile", True)
        assert all(validate(Tools(), code.spirv).is_valid for code in shader.codes.values())
        is_offered = ONLY_COMPILED_STAGES[name] in driver.features
        assert driver.run(shader, 60).status == ("ok" if is_offered else "unsupported")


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
    policy = policy_for(VALIDATED_DEVICE, lacking=others)
    programs = (generate(seed, policy, (f"subgroup.lanes.{name}.i32", "size.12")) for seed in range(6))
    assert sum(is_noticed(program, keep_own_value) for program in programs) >= 3


@pytest.mark.parametrize(("mode", "other"), [("RTZ", "RTE"), ("RTE", "RTZ")])
def test_rounding_the_other_way_is_noticed(mode, other):
    asked, done = (getattr(ExecutionMode, f"RoundingMode{name}") for name in (mode, other))

    def swap(instruction):
        if instruction.opcode == Op.ExecutionMode and instruction.operands[1] == asked:
            instruction.operands = (instruction.operands[0], done, 32)

    programs = programs_with(f"mode.RoundingMode{mode}.f32", count=5)
    assert sum(is_noticed(program, swap) for program in programs) >= 3


def test_a_comparison_that_forgets_nans_is_noticed():
    def forget(instruction):
        if instruction.opcode in UNORDERED:
            instruction.opcode -= 1
        elif instruction.opcode == Op.IsNan:
            instruction.opcode = Op.IsInf

    programs = programs_with("mode.SignedZeroInfNanPreserve.f32", count=10)
    assert sum(is_noticed(program, forget) for program in programs) >= 3


def test_a_driver_that_flushes_denormals_against_the_mode_is_noticed(targets):
    def is_wrong_without_it(program):
        module = read_module(program.spirv)
        for instruction in module:
            if instruction.opcode == Op.Capability and instruction.operands == (Capability.DenormPreserve,):
                instruction.operands = (Capability.Shader,)
        module.preamble = [i for i in module.preamble if i.operands[1:] != (ExecutionMode.DenormPreserve, 32)]
        return bool(
            targets["swiftshader"].run(judged(program).shader.with_spirv(write_module(module)), 60).failed
        )

    policy = policy_for([*targets["swiftshader"].features, "shaderDenormPreserveFloat32"])
    wanted = ("mode.DenormPreserve.f32", "size.12", "invocations.few")
    assert sum(is_wrong_without_it(generate(seed, policy, wanted)) for seed in range(5)) >= 3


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


@pytest.mark.parametrize("stage", ["stage.compute", "stage.fragment"])
def test_a_descriptors_index_that_differs_by_invocation_is_undefined_without_non_uniform(stage):
    reasons = set()
    for program in programs_with("descriptor.non_uniform", stage, "invocations.few", count=6):
        module, shader = read_module(program.spirv), judged(program).shader
        module.annotations[:] = [a for a in module.annotations if a.operands[1:] != (Decoration.NonUniform,)]
        doubt = interpret(shader.with_spirv(write_module(module))).gravest(shader.results)
        reasons |= {doubt.text} if doubt and doubt.cause == Cause.UNDEFINED else set()
    assert reasons == {"a descriptor's index differs by invocation, and is not NonUniform"}


@pytest.mark.parametrize("lost", ["decoration", "capability"])
def test_no_cut_may_lose_what_a_non_uniform_index_needs(lost):
    for program in programs_with("descriptor.non_uniform"):
        module = read_module(program.spirv)
        marks = [a for a in module.annotations if a.operands[1:] == (Decoration.NonUniform,)]
        needed = (Capability.SampledImageArrayNonUniformIndexing,)
        if lost == "decoration":
            module.annotations.remove(marks[-1])
        else:
            module.preamble = [
                i for i in module.preamble if (i.opcode, i.operands) != (Op.Capability, needed)
            ]
        (new,) = objections(write_module(module)) - objections(program.spirv)
        assert ("NonUniform" in new, objections(program.spirv)) == (True, frozenset())
