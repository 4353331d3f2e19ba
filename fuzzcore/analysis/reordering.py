"""Which instructions may change places, and which may run where the original did not run them."""

from fuzzcore.analysis.effects import LAST_CORE_OPCODE, can_speculate, has_portable_decorations, is_pure
from fuzzcore.analysis.flow import Flow
from fuzzcore.analysis.memory import (
    OWN_MEMORY,
    is_dereferenceable,
    is_shared,
    is_volatile_access,
    may_alias,
    pointer_type,
)
from fuzzcore.context import Context
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.grammar import opcodes_in
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.opcodes import ACCESS_CHAINS, PLAIN_ACCESSES

#: These always go on to the next instruction, and in Vulkan touch no Function or Private memory.
_OUTWARD = frozenset(
    opcode
    for opcode in opcodes_in("Image", "Derivative", "Barrier", "Atomic", "Non-Uniform", "Primitive")
    if opcode <= LAST_CORE_OPCODE
)


def can_reorder(flow: Flow, first: Instruction, second: Instruction) -> bool:
    """Whether `second`, which runs right after `first`, may run right before it."""
    if first.result and first.result in second.ids:
        return False
    # A call may never return, so what is undefined for some operands may be put off but not brought forward.
    if is_computation(flow, first) or flow.is_debug(first):
        return True
    if can_speculate(flow, second) or flow.is_debug(second):
        return True
    if first.opcode in _OUTWARD:
        return is_computation(flow, second) or _touches_only_own_memory(flow, second)
    if second.opcode in _OUTWARD:
        return _touches_only_own_memory(flow, first)
    if not is_plain_access(flow, first):
        return False
    if not is_plain_access(flow, second):
        return is_computation(flow, second)
    return not (_clobbers(flow, first, second) or _clobbers(flow, second, first))


def is_computation(flow: Flow, instruction: Instruction) -> bool:
    """Pure, or an access chain."""
    return instruction.opcode in ACCESS_CHAINS or is_pure(flow, instruction)


def is_plain_access(flow: Flow, instruction: Instruction) -> bool:
    """A load, a store or a copy of memory that we model, and not a volatile one."""
    return (
        instruction.opcode in PLAIN_ACCESSES
        and all(pointer_type(flow, pointer) for pointer in _pointers(instruction))
        and not is_volatile_access(flow, instruction)
    )


def can_speculate_load(ctx: Context, load: Instruction, before: Instruction) -> bool:
    """Whether a load is harmless on every path through the gap in front of `before`."""
    return (
        load.opcode == Op.Load
        and ctx.types[load.type_id].is_plain
        and has_portable_decorations(ctx, load.result)
        and is_plain_access(ctx, load)
        and not is_shared(ctx, load.pointer)
        and is_dereferenceable(ctx, load.pointer, before)
    )


def _pointers(access: Instruction) -> tuple[Id, ...]:
    return (access.pointer, access.source) if access.opcode == Op.CopyMemory else (access.pointer,)


def _touches_only_own_memory(flow: Flow, instruction: Instruction) -> bool:
    return is_plain_access(flow, instruction) and all(
        flow.type_of(pointer).storage_class in OWN_MEMORY for pointer in _pointers(instruction)
    )


def _clobbers(flow: Flow, access: Instruction, other: Instruction) -> bool:
    return access.opcode != Op.Load and any(may_alias(flow, access.pointer, p) for p in _pointers(other))
