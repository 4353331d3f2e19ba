"""Workgroup memory, and values that pass between invocations across barriers."""

import functools
from collections.abc import Sequence

from fuzzcore.expressions import types
from fuzzcore.expressions.types import UINT
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.places import Place
from fuzzcore.generator.statements.atomics import FAMILIES, atomic_type, emit_atomic
from fuzzcore.generator.statements.buffers import add_member, member_place
from fuzzcore.generator.statements.checks import check
from fuzzcore.generator.statements.registry import Write, prepared_statement
from fuzzcore.generator.statements.variables import sharing, store_into
from fuzzcore.spirv.enums import BuiltIn, Capability, Decoration, MemorySemantics, Op, Scope, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

#: In one array. A few such fit in the 16 KB that Vulkan promises, however they are padded.
_MOST_SCALARS = 160


def _own_cell(g: Generation, type_: Type) -> Place:
    """Of a new array with one for each invocation of the workgroup. It is written at once."""
    builder, size = g.builder, g.mix.local_size
    type_ = type_ if size * type_.size <= _MOST_SCALARS else UINT
    variable = builder.own_variable(StorageClass.Workgroup, types.array(type_, size))

    def local_number() -> Id:
        if g.mix.groups == 1:
            return g.scope.number
        return g.stage.built_in(BuiltIn.LocalInvocationIndex)

    place = Place(type_, StorageClass.Workgroup, lambda: (variable, local_number()))
    g.memory.store(place, g.emit(g.expression(type_)))
    return place


@prepared_statement("memory.workgroup")
def use_workgroup_memory(g: Generation) -> Write:
    cells = [_own_cell(g, g.mix.any_type()) for _ in range(g.rng.between(1, 3))]
    return sharing(g, [cell._replace(root=functools.partial(_path_to, g, cell)) for cell in cells])


def _path_to(g: Generation, cell: Place) -> Sequence[Id]:
    """It may step there from the first cell, as a front end for C does, unless it has a matrix."""
    if types.has_matrix(cell.type) or not g.mix.roll("memory.workgroup_pointer"):
        return cell.root()
    builder, (variable, number) = g.builder, cell.root()
    builder.require(Capability.VariablePointers)
    pointer, zero = builder.pointer(cell.storage, cell.type), builder.number(0)
    place = builder.emit_typed(Op.AccessChain, pointer, variable, zero)
    for step in g.rng.choice(((number,), (zero, number), (number, zero))):
        place = builder.emit_typed(Op.PtrAccessChain, pointer, place, step)
    return (place,)


def _barrier(g: Generation, place: Place) -> None:
    is_shared = place.storage == StorageClass.Workgroup
    memory = MemorySemantics.WorkgroupMemory if is_shared else MemorySemantics.UniformMemory
    scope, semantics = (
        g.builder.number(Scope.Workgroup),
        g.builder.number(MemorySemantics.AcquireRelease | memory),
    )
    g.builder.do(Op.ControlBarrier, scope, scope, semantics)


@prepared_statement("memory.barrier", needs_all=True)
def exchange(g: Generation) -> Write:
    builder, rng = g.builder, g.rng
    counter = _own_cell(g, atomic_type(g, StorageClass.Workgroup))
    places = [_own_cell(g, g.mix.any_type())]
    if rng.coin():
        g.mutable.decorations.append(Decoration.Coherent)
        places.append(member_place(g, add_member(g, g.mutable)))
    sharing(g, places)

    def read_neighbour(place: Place) -> None:
        def root() -> list[Id]:
            path, at = list(place.root()), 1 if place.storage == StorageClass.Workgroup else 2
            path[at] = builder.emit(
                Op.BitwiseXor, UINT, path[at], builder.number(rng.between(1, g.mix.local_size - 1))
            )
            return path

        store_into(g, place)
        _barrier(g, place)
        check(g, g.memory.loaded(g.memory.any_part(place._replace(root=root))))
        _barrier(g, place)

    def count_together() -> None:
        first = counter._replace(root=lambda: (counter.root()[0], builder.number(0)))
        _barrier(g, first)
        emit_atomic(g, rng.choice(rng.choice(FAMILIES)), first.type, first.storage, g.memory.pointer(first))
        _barrier(g, first)
        check(g, g.memory.loaded(first))

    def write(g: Generation) -> None:
        if g.scope.is_uniform and rng.percent(70):
            read_neighbour(rng.choice(places))
        elif g.scope.is_uniform:
            count_together()

    return write
