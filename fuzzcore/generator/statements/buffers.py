"""Buffers that the program changes: by a descriptor, by two, by a chosen pointer and by their address."""

import functools
from collections.abc import Sequence

from fuzzcore.expressions import types
from fuzzcore.expressions.features import Habits
from fuzzcore.expressions.types import BOOL, UINT
from fuzzcore.generator.buffers import Buffer
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.layouts import Layout, Placed
from fuzzcore.generator.places import Place
from fuzzcore.generator.statements.checks import check
from fuzzcore.generator.statements.registry import Write, prepared_statement
from fuzzcore.generator.statements.variables import sharing, store_into
from fuzzcore.spirv.enums import Capability, Decoration, Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

_LONG = types.integer(64, False)


def add_member(g: Generation, buffer: Buffer, type_: Type | None = None) -> int:
    """Of any type that the buffer can hold, with random contents."""
    type_ = type_ or g.mix.any_type()
    if not buffer.can_hold(type_):
        type_ = types.array(UINT, g.rng.between(1, 4)) if g.mix.allows("layout.nested") else UINT
    return buffer.add(type_, g.numbers.column(type_, None, buffer.records))


def member_place(g: Generation, member: int) -> Place:
    """In the invocation's own record, by any of the buffer's names."""
    buffer = g.mutable
    return Place(
        buffer.members[member].type,
        buffer.storage,
        lambda: buffer.path(g.scope.number, member, g.rng.below(len(buffer.variables))),
    )


@prepared_statement("memory.buffer")
def use_buffer(g: Generation) -> Write:
    if g.mix.roll("memory.aliased"):
        g.mutable.variables.append(g.builder.fresh())
        g.mutable.decorations.append(Decoration.Aliased)
    elif g.rng.percent(20):
        g.mutable.decorations.append(
            g.rng.choice((Decoration.Restrict, Decoration.Coherent, Decoration.Volatile))
        )
    return sharing(g, [member_place(g, add_member(g, g.mutable)) for _ in range(g.rng.between(1, 4))])


@prepared_statement("memory.untyped")
def use_untyped_pointers(g: Generation) -> Write:
    """A buffer of its own would be a fifth, so this is another name for the one that is changed."""
    builder, buffer, rng = g.builder, g.mutable, g.rng
    g.mix.use("memory.untyped", "memory.aliased")
    buffer.untyped = builder.fresh()
    buffer.decorations = [*(d for d in buffer.decorations if d != Decoration.Restrict), Decoration.Aliased]
    words = types.vector(UINT, rng.choice(g.mix.types.counts))
    members = [add_member(g, buffer, type_) for type_ in (words, _storable(g, buffer))]

    def viewed(member: int, type_: Type) -> Place:
        def root() -> Sequence[Id]:
            variable, *indices = buffer.path(g.scope.number, member)
            base = buffer.untyped if rng.percent(70) else variable
            return (g.memory.untyped_chain(buffer.storage, buffer.block_id, base, *indices),)

        return Place(type_, buffer.storage, root, is_untyped=True)

    places = [viewed(member, buffer.members[member].type) for member in members]
    # The first few words, as another type.
    counts = [count for count in g.mix.types.counts if count <= words.size]
    places += [viewed(members[0], types.vector(types.INT, rng.choice(counts))), member_place(g, members[0])]

    def write(g: Generation) -> None:
        store_into(g, rng.choice(places))
        check(g, g.memory.loaded(g.memory.any_part(rng.choice(places))))

    return write


@prepared_statement("memory.bytes")
def use_bytes(g: Generation) -> Write:
    """Its stride is 1, so the index becomes an offset with no instruction between."""
    buffer = Buffer(g.builder, g.mix, "bytes", "STORAGE_BUFFER", g.mix.invocations)
    buffer.layout, type_ = Layout("std430", Habits(g.rng, {}, ())), types.integer(8, g.rng.coin())
    values = g.numbers.column(type_, None, buffer.records)
    member = buffer.add(type_, values)
    g.buffers.append(buffer)
    g.tables.append(
        place := Place(type_, buffer.storage, lambda: buffer.path(g.scope.number, member), values)
    )
    return lambda g: check(g, g.memory.loaded(place))


@prepared_statement("memory.variable_pointer")
def use_variable_pointer(g: Generation) -> Write:
    builder, buffer = g.builder, g.mutable
    first, second = (add_member(g, buffer, type_) for type_ in [_storable(g, buffer)] * 2)
    type_ = buffer.members[first].type
    builder.require(Capability.VariablePointersStorageBuffer)

    pointer = types.pointer(buffer.storage, type_)

    def choices() -> tuple[Id, list[Id]]:
        """A condition, and a pointer for each answer."""
        paths = (buffer.path(g.scope.number, n) for n in (first, second))
        both = [builder.emit_typed(Op.AccessChain, builder.type(pointer), *path) for path in paths]
        return g.emit(g.inputs.value(BOOL, None, g.rng.coin())), both

    def chosen() -> Sequence[Id]:
        condition, both = choices()
        id_ = builder.emit_typed(Op.Select, builder.type(pointer), condition, *both)
        if g.mix.roll("memory.pointer_in_local"):
            builder.do(Op.Store, variable := builder.unnamed_variable(pointer), id_)
            id_ = builder.emit(Op.Load, pointer, variable)
        return (id_,)

    def write(g: Generation) -> None:
        if not (g.scope.room > 0 and g.mix.allows("control.phi") and g.mix.roll("memory.pointer_phi")):
            use_either(g)
            return
        (condition, both), before, arm, merge = choices(), builder.label, builder.fresh(), builder.fresh()
        builder.do(Op.SelectionMerge, merge, 0)
        builder.do(Op.BranchConditional, condition, arm, merge)
        builder.begin_block(arm)
        builder.do(Op.Branch, merge)
        builder.begin_block(merge)
        id_ = builder.emit(Op.Phi, pointer, both[0], arm, both[1], before)
        store_into(g, place := Place(type_, buffer.storage, lambda: (id_,)))
        check(g, g.memory.loaded(place))

    use_either = sharing(g, [Place(type_, buffer.storage, chosen), member_place(g, first)])
    return write


def _storable(g: Generation, buffer: Buffer) -> Type:
    type_ = g.mix.scalar_or_vector(bools=0)
    return type_ if buffer.can_hold(type_) else UINT


@prepared_statement("memory.address")
def use_address(g: Generation) -> Write:
    builder, holder, storage = g.builder, g.inputs.uniforms, StorageClass.PhysicalStorageBuffer
    builder.require(Capability.PhysicalStorageBufferAddresses, "SPV_KHR_physical_storage_buffer", core_from=5)
    buffer = Buffer(builder, g.mix, "addressed", "ADDRESSED", g.mix.invocations, is_written=True)
    members = [add_member(g, buffer) for _ in range(g.rng.between(1, 3))]
    pointer = types.pointer(storage, buffer.block().type)
    field = holder.add_placed(Placed(pointer, 8, 8), None)
    buffer.address_at = (holder.name, holder.offsets[field])
    g.buffers.append(buffer)

    to_record = builder.pointer(storage, buffer.block().type.members[0].element)
    if "memory.pointer_arithmetic" in g.mix.rates:
        builder.decorate(to_record, Decoration.ArrayStride, buffer.stride)

    def base() -> Id:
        place = builder.emit_typed(
            Op.AccessChain, builder.pointer(holder.storage, pointer), *holder.path(0, field)
        )
        return builder.emit(Op.Load, pointer, place)

    def root(member: int) -> Sequence[Id]:
        placed = buffer.members[member]
        if g.mix.roll("memory.pointer_arithmetic"):
            first = builder.emit_typed(Op.AccessChain, to_record, base(), *[builder.number(0)] * 2)
            own = builder.emit_typed(Op.PtrAccessChain, to_record, first, g.scope.number)
            return (own, builder.number(member))
        if placed.matrix or not g.mix.types.allows(_LONG) or g.rng.percent(60):
            return (base(), *buffer.path(g.scope.number, member)[1:])
        record = builder.emit(Op.IMul, UINT, g.scope.number, builder.number(buffer.stride))
        address = builder.emit(Op.ConvertPtrToU, _LONG, base())
        for step in (
            builder.emit(Op.UConvert, _LONG, record),
            builder.constant(_LONG, buffer.offsets[member]),
        ):
            address = builder.emit(Op.IAdd, _LONG, address, step)
        return (builder.emit_typed(Op.ConvertUToPtr, builder.pointer(storage, placed.type), address),)

    def own_root(member: int) -> Sequence[Id]:
        with g.statement(("memory.address",)):
            return root(member)

    return sharing(
        g, [Place(buffer.members[n].type, storage, functools.partial(own_root, n)) for n in members]
    )
