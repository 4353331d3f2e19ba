"""What a pointer points into, what kind of memory that is, and whether it is in bounds.

Every `pointer` is the id of a value of pointer type that exists; `pointer_type` checks that. Where a
pointer's origin is not known, each answer is the cautious one.
"""

from typing import NamedTuple

from fuzzcore.analysis.flow import Flow
from fuzzcore.analysis.operands import indexed_types
from fuzzcore.context import Context
from fuzzcore.spirv.enums import (
    Capability,
    Decoration,
    ExecutionModel,
    FunctionControl,
    Glsl,
    MemoryAccess,
    Op,
    StorageClass,
)
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.opcodes import ATOMICS, DERIVES_POINTER, UNTYPED_CHAINS, VARIABLES
from fuzzcore.spirv.types import Type

#: Memory that only its own invocation sees, and that no other stage or the host reads.
OWN_MEMORY = (StorageClass.Function, StorageClass.Private)
INTERFACE = (StorageClass.Input, StorageClass.Output)
#: What a function may promise about its accesses.
MEMORY_PROMISES = FunctionControl.Pure | FunctionControl.Const
#: The bits of a memory operands mask that take a parameter, in the order of the parameters.
BITS_WITH_PARAMETER = (
    MemoryAccess.Aligned,
    MemoryAccess.MakePointerAvailable,
    MemoryAccess.MakePointerVisible,
    MemoryAccess.AliasScopeINTELMask,
    MemoryAccess.NoAliasINTELMask,
)
_BUFFERS = (StorageClass.Uniform, StorageClass.StorageBuffer, StorageClass.PhysicalStorageBuffer)
_CONSTANT = (StorageClass.Input, StorageClass.UniformConstant, StorageClass.PushConstant)
_MODELLED = frozenset(
    {*OWN_MEMORY, *INTERFACE, StorageClass.Workgroup}
    | {StorageClass.Uniform, StorageClass.StorageBuffer, StorageClass.PushConstant}
)
_SIMPLE_STAGES = frozenset({ExecutionModel.Vertex, ExecutionModel.Fragment, ExecutionModel.GLCompute})
_DECLARATIONS = (Op.Variable, Op.FunctionParameter)
_ACCESSES = ATOMICS | {Op.Load, Op.Store}


class Location(NamedTuple):
    #: What the access chains and copies start from.
    base: Instruction
    #: The ids of all their indices, outermost first.
    indices: tuple[Id, ...]


# Where a pointer comes from


def pointer_type(flow: Flow, id_: Id) -> Type | None:
    """The type of any id, if it is a typed pointer to a storage class that we model."""
    value = flow.value(id_)
    type_ = flow.types[value.type_id] if value else None
    return type_ if type_ and type_.is_pointer and type_.storage_class in _MODELLED else None


def locate(flow: Flow, pointer: Id) -> Location:
    base = flow.places[pointer]
    indices: tuple[Id, ...] = ()
    while base.opcode in DERIVES_POINTER:
        indices = base.indices + indices
        base = flow.places[base.pointer]
    return Location(base, indices)


def root(flow: Flow, pointer: Id) -> Instruction | None:
    """The variable or parameter that a pointer points into. None if it was loaded, selected or cast."""
    base = locate(flow, pointer).base
    return base if base.opcode in _DECLARATIONS else None


def is_memory_object_declaration(flow: Flow, id_: Id) -> bool:
    """A variable or a pointer parameter: the only pointers that a call may pass."""
    value = flow.value(id_)
    return value is not None and value.opcode in _DECLARATIONS and flow.types[value.type_id].is_pointer


def has_decoration(flow: Flow, pointer: Id, decoration: int) -> bool:
    """Whether the root has it, or a member on the way from there, or any member of what is pointed at."""
    base, indices = locate(flow, pointer)
    if flow.is_decorated(base.result, decoration):
        return True
    type_ = flow.types[base.type_id].pointee
    for index in indices:
        member = flow.integer(index) or 0
        if type_.is_struct and flow.decoration(type_.id, decoration, member) is not None:
            return True
        type_ = type_.component(member)
    return _holds_decorated(flow, type_, decoration)


def may_have_decoration(flow: Flow, pointer: Id, decoration: int) -> bool:
    """A pointer that is untyped, selected or cast may point at any memory of its storage class."""
    type_ = flow.type_of(pointer)
    if not type_.is_untyped_pointer:
        if has_decoration(flow, pointer, decoration):
            return True
        if root(flow, pointer):
            return False
    alike = [
        found
        for found in flow.module.globals
        if found.opcode in VARIABLES and found.storage_class == type_.storage_class
    ]
    views = [flow.types[chain.operands[0]] for chain in flow.instructions(*UNTYPED_CHAINS)]
    return any(flow.is_decorated(found.result, decoration) for found in alike) or any(
        _holds_decorated(flow, held, decoration) for held in (*map(flow.held_by, alike), *views)
    )


def _holds_decorated(flow: Flow, type_: Type, decoration: int) -> bool:
    type_ = _without_arrays(type_)
    return type_.is_struct and (
        flow.is_decorated(type_.id, decoration)
        or any(_holds_decorated(flow, member, decoration) for member in type_.members)
    )


def _without_arrays(type_: Type) -> Type:
    while type_.is_array or type_.opcode == Op.TypeRuntimeArray:
        type_ = type_.element
    return type_


# What kind of memory it is


def is_constant(flow: Flow, pointer: Id) -> bool:
    """Holds the same value for as long as the invocation runs: an input, a uniform or a push constant."""
    storage_class = flow.type_of(pointer).storage_class
    if storage_class == StorageClass.Uniform:
        base = root(flow, pointer)
        block = _without_arrays(flow.types[base.type_id].pointee) if base else None
        if block is None or not flow.is_decorated(block.id, Decoration.Block):
            return False
    elif storage_class not in _CONSTANT:
        return False
    return not is_volatile(flow, pointer)


def is_read_only(flow: Flow, pointer: Id) -> bool:
    """No store may go through this pointer. Another pointer may still change the memory."""
    return (
        flow.type_of(pointer).storage_class in _CONSTANT
        or is_constant(flow, pointer)
        or has_decoration(flow, pointer, Decoration.NonWritable)
    )


def is_shared(flow: Flow, pointer: Id) -> bool:
    """Whether another invocation may write it."""
    storage_class = flow.type_of(pointer).storage_class
    if storage_class in INTERFACE:
        return storage_class == StorageClass.Output and not has_simple_stages(flow)
    return storage_class not in OWN_MEMORY and not is_constant(flow, pointer)


def is_volatile(flow: Flow, pointer: Id) -> bool:
    return has_decoration(flow, pointer, Decoration.Volatile)


def mask_length(mask: int) -> int:
    """The words that a memory operands mask takes, with its parameters."""
    return 1 + sum(bool(mask & bit) for bit in BITS_WITH_PARAMETER)


def is_volatile_access(flow: Flow, access: Instruction) -> bool:
    """Of a load, a store or a memory copy. A copy with two masks counts as volatile."""
    operands = access.memory_operands
    if operands and operands[0] & MemoryAccess.Volatile:
        return True
    if access.opcode == Op.CopyMemory:
        has_second_mask = bool(operands) and len(operands) > 1 + bool(operands[0] & MemoryAccess.Aligned)
        if has_second_mask or is_volatile(flow, access.source):
            return True
    return is_volatile(flow, access.pointer)


def has_simple_stages(flow: Flow) -> bool:
    """In the others, invocations share outputs, and interface arrays may be shorter than their type."""
    return all(entry.execution_model in _SIMPLE_STAGES for entry in flow.entry_points)


def may_alias(flow: Flow, first: Id, second: Id) -> bool:
    """Whether two pointers may name overlapping memory."""
    classes = flow.type_of(first).storage_class, flow.type_of(second).storage_class
    if -1 in classes or (classes[0] in _BUFFERS and classes[1] in _BUFFERS and classes[0] != classes[1]):
        return True
    if classes[0] != classes[1]:
        return StorageClass.Image in classes and not (classes[0] in OWN_MEMORY or classes[1] in OWN_MEMORY)
    a, b = locate(flow, first), locate(flow, second)
    if a.base is b.base:
        if classes[0] in _BUFFERS and not flow.types[a.base.type_id].pointee.is_struct:
            return True  # Two descriptors of an array may be bound to one buffer.
        pairs = zip(map(flow.integer, a.indices), map(flow.integer, b.indices), strict=False)
        return not any(x is not None and y is not None and x != y for x, y in pairs)
    opcodes = {a.base.opcode, b.base.opcode}
    if opcodes == {Op.Variable}:
        if classes[0] == StorageClass.Workgroup:
            return flow.is_decorated(flow.types[a.base.type_id].pointee.id, Decoration.Block)
        return classes[0] not in OWN_MEMORY + INTERFACE
    # A caller cannot pass one of the callee's own variables.
    return not (opcodes == set(_DECLARATIONS) and classes[0] == StorageClass.Function)


# Bounds


def is_in_bounds(flow: Flow, pointer: Id) -> bool:
    """Whether the pointer stays inside its root on every run: each index is a constant or is clamped.

    This goes by types. The buffer bound to a descriptor may be shorter than its type.
    """
    found = flow.places[pointer]
    while found.opcode in DERIVES_POINTER:
        if found.opcode != Op.CopyObject:
            for index, composite in zip(found.indices, indexed_types(flow, found), strict=True):
                if not _is_below(flow, index, composite.count):
                    return False
        found = flow.places[found.pointer]
    if found.opcode == Op.FunctionParameter:
        return Capability.VariablePointersStorageBuffer not in flow.capabilities
    return found.opcode == Op.Variable


def _is_below(flow: Flow, index: Id, count: int) -> bool:
    definition = flow.places[index]
    limits = definition.arguments if flow.glsl_opcode(definition) == Glsl.UMin else (index,)
    return any((value := flow.integer(id_)) is not None and 0 <= value < count for id_ in limits)


def is_dereferenceable(ctx: Context, pointer: Id, before: Instruction) -> bool:
    """Whether an access in front of `before` touches memory that exists. Says nothing of races."""
    if ctx.facts.is_dead(before.block):
        return True
    storage_class = ctx.type_of(pointer).storage_class
    if storage_class in (*OWN_MEMORY, StorageClass.Workgroup) or (
        storage_class in INTERFACE and has_simple_stages(ctx)
    ):
        if is_in_bounds(ctx, pointer):
            return True
    elif _is_known_uniform(ctx, pointer):
        return True
    return any(
        user.opcode in _ACCESSES and user.pointer == pointer and ctx.reaches(user, before)
        for user in ctx.users(pointer)
        if user.block is not None and user.block.function is before.owner.function
    )


def _is_known_uniform(ctx: Context, pointer: Id) -> bool:
    base, indices = locate(ctx, pointer)
    path = tuple(map(ctx.integer, indices))
    return any(known.variable == base.result and known.indices == path for known in ctx.facts.uniforms)
