"""Names a fault that needs its surroundings, by the constructs among them.

The names are coarse on purpose. Two reductions of one bug seldom end in the same instructions.
"""

from collections.abc import Iterable, Iterator

from fuzzcore.analysis.flow import Flow
from fuzzcore.spirv.enums import Decoration, Op, StorageClass
from fuzzcore.spirv.grammar import opcodes_in
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.opcodes import ATOMICS, PLAIN_ACCESSES
from harness.culprits.culprit import Culprit
from harness.culprits.naming import listed

_PREFIX = "within "
_BY_OPCODE = {
    Op.Switch: "a switch",
    Op.FunctionCall: "a call",
    Op.FunctionParameter: "a call",
    Op.Kill: "a discard",
    Op.TerminateInvocation: "a discard",
    Op.DemoteToHelperInvocation: "a demotion",
    **dict.fromkeys(ATOMICS, "an atomic"),
    **dict.fromkeys(opcodes_in("Image"), "an image"),
    **dict.fromkeys(opcodes_in("Derivative"), "a derivative"),
    **dict.fromkeys(opcodes_in("Non-Uniform"), "a subgroup operation"),
}
_BY_STORAGE_CLASS = {
    StorageClass.Workgroup: "workgroup memory",
    StorageClass.PhysicalStorageBuffer: "a physical pointer",
}
#: These count only where there is nothing else.
_COMMON = ("a branch", "a variable")
_NOTHING = "straight-line code"


def _constructs_at(flow: Flow, instruction: Instruction) -> Iterator[str]:
    opcode, block = instruction.opcode, instruction.block
    if opcode in _BY_OPCODE:
        yield _BY_OPCODE[opcode]
    if block and flow.constructs(block.function).loops(block):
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


def constructs_of(instructions: Iterable[tuple[Flow, Instruction]]) -> list[str]:
    return sorted({name for flow, instruction in instructions for name in _constructs_at(flow, instruction)})


def key_within(constructs: list[str]) -> str:
    return _PREFIX + ", ".join(constructs or [_NOTHING])


def telling(constructs: list[str]) -> list[str]:
    """Those that say most about a reduced test."""
    return [name for name in constructs if name not in _COMMON] or constructs[:1]


def title_within(constructs: list[str], outcome: str) -> str:
    subject = f"Code with {listed(constructs)}" if constructs else _NOTHING.capitalize()
    return f"{subject} {outcome}"


def may_explain(known: Culprit, found: Culprit) -> bool:
    """Whether a proven culprit could be the cause of one that `find_culprits` could not attribute."""
    if known.stands_alone or found.stands_alone:
        return known.key == found.key
    ours, theirs = (set(c.key.removeprefix(_PREFIX).split(", ")) - {_NOTHING} for c in (known, found))
    return ours <= theirs
