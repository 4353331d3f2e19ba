"""Features that Debian 12's tools and drivers do not know."""

import itertools

import pytest

from fuzzcore.analysis.flow import Flow
from fuzzcore.analysis.memory import may_have_decoration, root
from fuzzcore.generator.features import ANY_DEVICE
from fuzzcore.generator.filtering import features_in
from fuzzcore.generator.policy import policy_for
from fuzzcore.generator.program import generate
from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.spirv.enums import Decoration, Op, StorageClass
from fuzzcore.spirv.opcodes import REPLICATING, UNTYPED_CHAINS
from harness.model.declarations import declarations
from harness.readers.reflection import declared_resources
from harness.reference.interpretation import interpret
from harness.system.config import Tools
from harness.system.validator import validate
from harness.trials.generated import judged

POLICY = policy_for(ANY_DEVICE).for_the_interpreter()


def shaders_with(name, count=4):
    programs = (generate(seed, POLICY, (name, "size.60", "invocations.few")) for seed in range(40))
    found = [
        judged(p).shader
        for p in itertools.islice((p for p in programs if name in features_in(p.spirv)), count)
    ]
    assert len(found) == count
    return found


def is_wrong_after(shader, change):
    module = read_module(shader.code.spirv)
    for instruction in module:
        change(instruction, module)
    found = interpret(shader.with_spirv(write_module(module)))
    return bool(found.failed or found.stop)


def test_a_replicated_composite_means_its_part_many_times():
    listing = {short: long for long, short in REPLICATING.items()}
    for shader in shaders_with("operand.replicated"):
        types = declarations(shader.code.spirv).types

        def list_the_parts(instruction, module, types=types):
            if instruction.opcode in listing:
                instruction.opcode = listing[instruction.opcode]
                instruction.operands *= types[instruction.type_id].count

        assert not is_wrong_after(shader, lambda *_: None)
        assert not is_wrong_after(shader, list_the_parts)


def test_a_store_that_is_lost_through_an_untyped_pointer_is_noticed():
    def stores_in(module):
        untyped = {found.result for found in module if found.opcode in UNTYPED_CHAINS}
        return [found for found in module if found.opcode == Op.Store and found.pointer in untyped]

    def lose_stores(instruction, module):
        if instruction.opcode == Op.Store and instruction in stores_in(module):
            instruction.opcode, instruction.operands = Op.Nop, ()

    shaders = [s for s in shaders_with("memory.untyped", 8) if stores_in(read_module(s.code.spirv))][:4]
    assert not any(is_wrong_after(shader, lambda *_: None) for shader in shaders)
    assert sum(is_wrong_after(shader, lose_stores) for shader in shaders) >= 3


def test_an_untyped_variable_is_a_resource():
    index = declarations(shaders_with("memory.untyped", 1)[0].code.spirv)
    (found,) = (
        r for r in declared_resources(index) if index.places[r.variable].opcode == Op.UntypedVariableKHR
    )
    assert (found.kind, found.type.is_struct) == ("STORAGE_BUFFER", True)


@pytest.mark.parametrize("name", ["operand.replicated", "memory.untyped"])
def test_tools_that_are_too_old_for_one_call_it_no_fault(targets, name):
    (shader,) = shaders_with(name, 1)
    validity, result = validate(Tools(), shader.code.spirv), targets["spirv-opt"].run(shader, 60, ("--ccp",))
    assert (validity.error, result.status) == ("", "unsupported" if validity.unchecked else "ok")


def test_an_untyped_name_leaves_a_buffer_coherent_across_barriers():
    wanted = ("memory.untyped", "memory.barrier", "size.60")
    programs = (generate(seed, POLICY, wanted) for seed in range(30))
    assert sum(judged(p).values > 0 for p in programs if set(wanted) <= set(p.features)) >= 10


@pytest.mark.parametrize("name", ["memory.untyped", "memory.variable_pointer"])
def test_a_relaxed_member_is_relaxed_through_a_pointer_that_hides_it(name):
    def hidden_pointers(flow):
        pointers = (found.pointer for found in flow.instructions(Op.Load, Op.Store))
        return [
            p
            for p in pointers
            if flow.type_of(p).storage_class == StorageClass.StorageBuffer and not root(flow, p)
        ]

    programs = (generate(seed, POLICY, (name, "size.60", "invocations.few")) for seed in range(40))
    plain = next(flow for flow in (Flow(read_module(p.spirv)) for p in programs) if hidden_pointers(flow))
    module = read_module(write_module(plain.module))
    for found in module:
        if found.opcode == Op.MemberDecorate and found.operands[2] == Decoration.Offset:
            found.operands = (*found.operands[:2], Decoration.RelaxedPrecision)
    for flow, is_relaxed in ((plain, False), (Flow(module), True)):
        answers = {may_have_decoration(flow, p, Decoration.RelaxedPrecision) for p in hidden_pointers(flow)}
        assert answers == {is_relaxed}
