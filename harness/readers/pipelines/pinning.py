"""Makes a vertex shader put its vertices where we say, so that all that it computes can be seen."""

import dataclasses

from fuzzcore.analysis.index import Index
from fuzzcore.context import Context
from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.spirv.enums import BuiltIn, Decoration, Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type
from harness.readers.pipelines.parts import Part
from harness.readers.reflection import Varying, entry_named


def pinned(vertex: Part) -> Part:
    """As it returns, its position becomes its last output, and is then taken from its last input.

    Its clip and cull distances are set to cut nothing.
    """
    ctx = Context(vertex.module.spirv)
    entry = entry_named(ctx, "VERTEX", vertex.entry.entry_name)
    vec4 = ctx.declare.vector_type(ctx.declare.float_type(), 4)
    position = _built_in(ctx, entry, BuiltIn.Position)
    kept = position and _variable(
        ctx, entry, StorageClass.Output, Decoration.Location, _after(vertex.outputs)
    )
    given = _variable(ctx, entry, StorageClass.Input, Decoration.Location, _after(vertex.inputs))
    position = position or (_variable(ctx, entry, StorageClass.Output, Decoration.BuiltIn, BuiltIn.Position),)
    distances = [_built_in(ctx, entry, kind) for kind in (BuiltIn.ClipDistance, BuiltIn.CullDistance)]
    for end in [block.terminator for block in ctx.functions[entry.entry_function].blocks]:
        if end.opcode != Op.Return:
            continue
        pointer, _ = _pointer(ctx, end, position)
        if kept:
            ctx.edit.emit(end, Op.Store, 0, kept, ctx.edit.emit(end, Op.Load, vec4.id, pointer))
        ctx.edit.emit(end, Op.Store, 0, pointer, ctx.edit.emit(end, Op.Load, vec4.id, given))
        for path in distances:
            if path and _is_used(ctx, path):
                pointer, type_ = _pointer(ctx, end, path)
                ones = ctx.declare.composite(type_, [ctx.declare.constant(type_.element, 1)] * type_.count)
                ctx.edit.emit(end, Op.Store, 0, pointer, ones)
    spirv = write_module(ctx.module)
    module = dataclasses.replace(vertex.module, spirv=spirv, index=Index(read_module(spirv)))
    return Part(module, entry_named(module.index, "VERTEX", entry.entry_name), vertex.settings)


def _after(varyings: list[Varying]) -> int:
    return max((v.location + 1 + (v.type.scalar.width * v.type.size > 128) for v in varyings), default=0)


def _built_in(ctx: Context, entry: Instruction, wanted: int) -> tuple[int, ...]:
    """Its variable, and its member if that is a block. Empty if the entry point has none."""
    for id_ in entry.interface:
        type_ = ctx.type_of(id_).pointee
        if ctx.decoration(id_, Decoration.BuiltIn) == (wanted,):
            return (id_,)
        for n in range(len(type_.members)):
            if ctx.decoration(type_.id, Decoration.BuiltIn, n) == (wanted,):
                return id_, n
    return ()


def _is_used(ctx: Context, path: tuple[int, ...]) -> bool:
    users = [user for user, _ in ctx.uses(path[0])]
    return any(
        not path[1:] or (u.opcode == Op.AccessChain and ctx.integer(u.indices[0]) == path[1]) for u in users
    )


def _pointer(ctx: Context, before: Instruction, path: tuple[int, ...]) -> tuple[Id, Type]:
    type_ = ctx.type_of(path[0]).pointee
    if not path[1:]:
        return path[0], type_
    member = type_.members[path[1]]
    pointer = ctx.declare.pointer_type(StorageClass.Output, member)
    return ctx.edit.emit(before, Op.AccessChain, pointer.id, path[0], ctx.declare.uint(path[1])), member


def _variable(ctx: Context, entry: Instruction, storage_class: int, *decoration: int) -> Id:
    pointer = ctx.declare.pointer_type(storage_class, ctx.declare.vector_type(ctx.declare.float_type(), 4))
    variable = ctx.edit.add_global(Op.Variable, pointer.id, storage_class)
    ctx.edit.decorate(variable, *decoration)
    ctx.edit.rewrite(entry, Op.EntryPoint, *entry.operands, variable)
    return variable
