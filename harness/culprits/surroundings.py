"""Describes a fault that needs its surroundings, by the constructs among them.

The words are coarse, so they make a title and a group, and never an identity.
"""

from collections.abc import Iterator

from fuzzcore.analysis.flow import Flow
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import Decoration, Op, StorageClass
from fuzzcore.spirv.grammar import opcodes_in
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.opcodes import ATOMICS, PLAIN_ACCESSES, REPLICATING
from harness.culprits.naming import listed
from harness.model.shader import Shader

_BY_OPCODE = {
    Op.Switch: "a switch",
    Op.FunctionCall: "a call",
    Op.FunctionParameter: "a call",
    Op.Kill: "a discard",
    Op.TerminateInvocation: "a discard",
    Op.DemoteToHelperInvocation: "a demotion",
    Op.TypeUntypedPointerKHR: "an untyped pointer",
    **dict.fromkeys(REPLICATING.values(), "a replicated composite"),
    **dict.fromkeys(ATOMICS, "an atomic"),
    **dict.fromkeys(opcodes_in("Image"), "an image"),
    Op.ImageWrite: "a write to an image",
    **dict.fromkeys(opcodes_in("Derivative"), "a derivative"),
    **dict.fromkeys(opcodes_in("Non-Uniform"), "a subgroup operation"),
}
_BY_CONSTRUCT = {"selection": "a branch", "switch": "a switch", "loop": "a loop", "continue": "a loop"}
_BY_STORAGE_CLASS = {
    StorageClass.Workgroup: "workgroup memory",
    StorageClass.PhysicalStorageBuffer: "a physical pointer",
}
#: These count only where there is nothing else.
_COMMON = ("a branch", "a variable", "a write to an image")


def _constructs_at(flow: Flow, instruction: Instruction) -> Iterator[str]:
    opcode, block = instruction.opcode, instruction.block
    if flow.is_debug(instruction):
        yield "debug info"
    if opcode in _BY_OPCODE:
        yield _BY_OPCODE[opcode]
    if block:
        constructs = flow.constructs(block.function)
        around = list(constructs.around(block))
        if opcode == Op.Phi:
            around += (c for label in instruction.incoming for c in constructs.around(flow.block_at(label)))
        yield from (_BY_CONSTRUCT[construct.kind] for construct in around)
        if block.is_loop_header:
            yield "a loop"
    if opcode == Op.BranchConditional:
        yield "a branch"
    if opcode in PLAIN_ACCESSES:
        storage_class = flow.type_of(instruction.pointer).storage_class
        if storage_class in _BY_STORAGE_CLASS:
            yield _BY_STORAGE_CLASS[storage_class]
        elif storage_class in (StorageClass.Function, StorageClass.Private):
            yield "a variable"
    if opcode == Op.Variable:
        pointee = flow.type_of(instruction.result).pointee
        if instruction.storage_class in (StorageClass.Function, StorageClass.Private):
            if pointee.is_composite and not pointee.is_vector:
                yield "an aggregate variable"
        elif instruction.storage_class == StorageClass.Input:
            if flow.is_decorated(instruction.result, Decoration.Location):
                yield "a stage input"


def described(shader: Shader) -> str:
    """Such as "Code with a loop and a switch"."""
    names = set[str]()
    for name in shader.subjects:
        flow = Flow(read_module(shader.codes[name].spirv))
        for instruction in (*flow.module.globals, *flow.instructions()):
            names.update(_constructs_at(flow, instruction))
    telling = sorted(names.difference(_COMMON)) or sorted(names)[:1]
    return f"Code with {listed(telling)}" if telling else "Straight-line code"
