"""Which new loads and stores leave a module valid, free of races and with its result unchanged."""

from fuzzcore.analysis.definedness import is_defined
from fuzzcore.analysis.effects import is_pure
from fuzzcore.analysis.flow import Flow
from fuzzcore.analysis.memory import (
    OWN_MEMORY,
    has_decoration,
    has_simple_stages,
    is_dereferenceable,
    is_read_only,
    is_shared,
    is_volatile,
    locate,
    pointer_type,
    root,
)
from fuzzcore.context import Context
from fuzzcore.spirv.enums import (
    Capability,
    Decoration,
    Op,
    Scope,
    StorageClass,
)
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Function
from fuzzcore.spirv.opcodes import ACCESS_CHAINS, ATOMICS, DERIVES_POINTER

_ATOMIC_MEMORY = (StorageClass.Uniform, StorageClass.StorageBuffer, StorageClass.Workgroup)
_SEMANTICS_SLOT = 2


def may_gain_use(ctx: Context, pointer: Id, function: Function) -> bool:
    """Whether static use allows the function another use of the pointer's root."""
    base = locate(ctx, pointer).base
    return base.opcode != Op.Variable or base.block is not None or ctx.static_use.may_use(base, function)


def may_gain_store(ctx: Context, pointer: Id, function: Function) -> bool:
    """Whether the function may gain a store through the pointer, if only in a dead block."""
    if is_read_only(ctx, pointer):
        return False
    base, storage_class = root(ctx, pointer), ctx.type_of(pointer).storage_class
    if base is None or base.opcode == Op.FunctionParameter:
        return storage_class in (*OWN_MEMORY, StorageClass.Workgroup)
    if base.block is not None:
        return True
    if storage_class == StorageClass.Output and not ctx.types[base.type_id].pointee.is_plain:
        # Each member of an output block counts by itself.
        return any(user.opcode == Op.Store and user.pointer == pointer for user in ctx.users(pointer))
    return ctx.static_use.may_write(base, function)


def can_load(ctx: Context, pointer: Id, before: Instruction, atomic: bool = False) -> bool:
    """Whether a new load of a small, plain value may go in front of `before`. Takes any id.

    The value may be undefined, if nothing has been stored yet.
    """
    if not _can_access(ctx, pointer, before) or has_decoration(ctx, pointer, Decoration.NonReadable):
        return False
    if ctx.type_of(pointer).storage_class == StorageClass.Output and not has_simple_stages(ctx):
        return False  # A mesh shader may not read its outputs.
    if ctx.facts.is_dead(before.block):
        return True
    return (
        not is_volatile(ctx, pointer)
        and is_dereferenceable(ctx, pointer, before)
        and (not is_shared(ctx, pointer) or _was_just_accessed(ctx, pointer, before, atomic))
    )


def can_store(ctx: Context, pointer: Id, before: Instruction) -> bool:
    """Whether a new store in front of `before` leaves the result as it is. Takes any id."""
    if not (_can_access(ctx, pointer, before) and may_gain_store(ctx, pointer, before.owner.function)):
        return False
    return ctx.facts.is_dead(before.block) or (
        ctx.facts.is_pointee_irrelevant(pointer)
        and not is_shared(ctx, pointer)
        and is_dereferenceable(ctx, pointer, before)
    )


def may_hold(ctx: Context, pointer: Id, value: Id) -> bool:
    """Whether live code may put this value in irrelevant memory.

    Livesafe code branches on what it reads from such memory, and a branch on an undefined value may
    do anything. An irrelevant id counts as undefined, because it may come to be.
    """
    return _is_only_read_idly(ctx, pointer) or is_defined(ctx, value)


def _is_only_read_idly(ctx: Context, pointer: Id) -> bool:
    base = locate(ctx, pointer).base
    pending = [base.result]
    while pending:
        current = pending.pop()
        for user in ctx.users(current):
            if user.block is None or ctx.facts.is_dead(user.block):
                continue
            if user.opcode in DERIVES_POINTER:
                pending.append(user.result)
            elif user.opcode == Op.Load:
                if not ctx.facts.is_irrelevant(user.result):
                    return False
            elif user.opcode not in (Op.Store, Op.CopyMemory) or user.pointer != current:
                return False
    return base.opcode == Op.Variable


def can_be_atomic(ctx: Context, pointer: Id, function: Function) -> bool:
    """Vulkan has atomics on 32-bit integers in shared memory, and counts even a load as a write."""
    type_ = ctx.type_of(pointer)
    return (
        type_.storage_class in _ATOMIC_MEMORY
        and type_.pointee.is_int
        and type_.pointee.width == 32
        and may_gain_store(ctx, pointer, function)
    )


def atomic_scope(flow: Flow, pointer: Id) -> int:
    """The widest scope that makes sense for the memory and needs no further capability."""
    if flow.type_of(pointer).storage_class == StorageClass.Workgroup:
        return Scope.Workgroup
    lacks_device = Capability.VulkanMemoryModelDeviceScope not in flow.capabilities
    return (
        Scope.QueueFamily
        if Capability.VulkanMemoryModel in flow.capabilities and lacks_device
        else Scope.Device
    )


def _can_access(ctx: Context, pointer: Id, before: Instruction) -> bool:
    type_ = pointer_type(ctx, pointer)
    return (
        type_ is not None
        and type_.pointee.is_small
        and ctx.is_available(pointer, before)
        and root(ctx, pointer) is not None
        and may_gain_use(ctx, pointer, before.owner.function)
    )


def _was_just_accessed(flow: Flow, pointer: Id, before: Instruction, atomic: bool) -> bool:
    """With no synchronisation since a like access, a new load races with nothing that the first did not."""
    body = before.owner.instructions
    for earlier in reversed(body[: body.index(before)]):
        if earlier.opcode in ATOMICS:
            is_relaxed = flow.integer(earlier.operands[_SEMANTICS_SLOT]) == 0
            return atomic and earlier.pointer == pointer and is_relaxed
        if earlier.opcode in (Op.Load, Op.Store):
            if earlier.pointer == pointer:
                return not any(earlier.memory_operands)
        elif earlier.opcode not in ACCESS_CHAINS and not is_pure(flow, earlier):
            return False
    return False
