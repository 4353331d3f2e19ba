from typing import NamedTuple

from fuzzcore.analysis import memory, new_accesses
from fuzzcore.analysis.definedness import is_defined
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Decoration, Glsl, Op
from fuzzcore.spirv.instruction import Id, Instruction, Position
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.memory._picking import pointers_at_sites


class ChainIndex(NamedTuple):
    """A constant, unless `value` names an integer to clamp and index with."""

    constant: int
    value: Id = 0


class AccessChain(Transformation, kind="access_chain"):
    """Point into a composite, with constant indices or with values that are clamped to its bounds."""

    base: Id
    indices: tuple[ChainIndex, ...]
    before: Position

    def applicable(self, ctx: Context) -> bool:
        before, pointer = ctx.insertion_point(self.before), memory.pointer_type(ctx, self.base)
        if before is None or pointer is None or not self.indices or not ctx.is_available(self.base, before):
            return False
        if memory.root(ctx, self.base) is None or not new_accesses.may_gain_use(
            ctx, self.base, before.owner.function
        ):
            return False
        if pointer.storage_class in memory.INTERFACE and not memory.has_simple_stages(ctx):
            return False
        type_ = pointer.pointee
        for index in self.indices:
            if not _can_select(ctx, pointer, type_, index, before):
                return False
            type_ = type_.component(index.constant)
        return type_.is_plain

    def apply(self, ctx: Context) -> None:
        before, pointer = ctx.site(self.before), ctx.type_of(self.base)
        type_, indices = pointer.pointee, []
        for index in self.indices:
            if index.value:
                integer = ctx.type_of(index.value)
                operands = (Glsl.UMin, index.value, ctx.declare.constant(integer, type_.count - 1))
                glsl, clamped = ctx.edit.import_glsl(), ctx.fresh("clamped")
                indices.append(ctx.edit.emit(before, Op.ExtInst, integer.id, glsl, *operands, result=clamped))
            else:
                indices.append(ctx.declare.uint(index.constant))
            type_ = type_.component(index.constant)
        result_type = ctx.declare.pointer_type(pointer.storage_class, type_)
        result = ctx.edit.emit(before, Op.AccessChain, result_type.id, self.base, *indices)
        ctx.edit.copy_decorations(self.base, result, Decoration.NonUniform)


def _can_select(ctx: Context, pointer: Type, composite: Type, index: ChainIndex, before: Instruction) -> bool:
    """Each member of a block of built-ins is a use of its own, and may need a capability."""
    is_dead = ctx.facts.is_dead(before.block)
    if not index.value:
        if composite.opcode == Op.TypeRuntimeArray:
            return is_dead and index.constant == 0
        return index.constant < composite.count and not ctx.is_decorated(composite.id, Decoration.BuiltIn)
    return (
        _takes_any_index(pointer, composite)
        and ctx.is_available(index.value, before)
        and _is_index(ctx.type_of(index.value))
        and (is_dead or is_defined(ctx, index.value))
    )


def _takes_any_index(pointer: Type, composite: Type) -> bool:
    """Not so an array of descriptors, which is never plain, nor a stage's interface."""
    return (
        composite.is_composite
        and composite.is_plain
        and not composite.is_struct
        and pointer.storage_class not in memory.INTERFACE
    )


def _is_index(type_: Type) -> bool:
    return type_.is_int and type_.width == 32


def _has_parts(type_: Type) -> bool:
    return type_.count > 0 or type_.opcode == Op.TypeRuntimeArray


@fuzzer_pass(chance=(10, 50), recommends=("add_loads", "add_stores", "mutate_pointers", "add_copy_memories"))
def add_access_chains(run: PassRun) -> None:
    """Point into composites, to a random depth."""
    for before, base in pointers_at_sites(run, _has_parts):
        pointer = run.ctx.type_of(base)
        type_, indices = pointer.pointee, list[ChainIndex]()
        while _has_parts(type_) and not (indices and type_.is_plain and run.rng.percent(35)):
            index = ChainIndex(run.rng.below(type_.count))
            if _takes_any_index(pointer, type_) and run.rng.coin():
                found = run.pick(
                    before, lambda value, integer: _is_index(integer) and value.block is not None
                )
                if found and _can_select(run.ctx, pointer, type_, ChainIndex(0, found.result), before):
                    index = ChainIndex(0, found.result)
            indices.append(index)
            type_ = type_.component(index.constant)
        run.attempt(AccessChain(base, tuple(indices), before.position))
