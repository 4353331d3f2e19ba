"""Variables, pointers and barriers."""

from fuzzcore.analysis.memory import may_have_decoration
from fuzzcore.interpreter.lanes import Lane
from fuzzcore.interpreter.pointers import Address, Local, Stray, address_in, part_at, pointer_at
from fuzzcore.interpreter.site import COLLECTIVE, EFFECTS, PURE, Meaning, Site, means
from fuzzcore.interpreter.values import Cause, Value, signed
from fuzzcore.spirv.enums import Decoration, MemorySemantics, Op, Scope
from fuzzcore.spirv.opcodes import UNTYPED_CHAINS
from fuzzcore.spirv.types import Type

_BUFFER_SEMANTICS = MemorySemantics.UniformMemory | MemorySemantics.ImageMemory


@means(PURE, Op.Variable)
def variable(site: Site) -> Meaning:
    if site.arguments:
        return lambda value: Local([value])
    unset = site.doubt(Cause.UNDEFINED, "a variable that is read before it is written")
    blank = site.program.filled(site.type.pointee, unset)
    return lambda: Local([blank])


def _holds_relaxed(site: Site, n: int = 0) -> bool:
    """Whether the operand points into a variable or a member that may be kept in 16 bits."""
    return may_have_decoration(site.index, site.arguments[n], Decoration.RelaxedPrecision)


def _cut(site: Site, type_: Type) -> Meaning:
    return (lambda value: site.relax(value, type_)) if _holds_relaxed(site) else lambda value: value


def _viewed(site: Site, pointer: Value, type_: Type) -> Value:
    """An untyped pointer, as one to that type."""
    if pointer.__class__ is Address and pointer.region.has_layout and not (pointer.matrix or type_.is_matrix):
        return Address(pointer.region, pointer.offset, type_)
    return pointer if pointer.__class__ is Stray else site.refuse("such an untyped pointer")


@means(EFFECTS, Op.Load)
def load(site: Site) -> Meaning:
    if site.operand_type(0).is_untyped_pointer:
        cut = _cut(site, site.type)
        return lambda lane, pointer, *scopes: cut(_viewed(site, pointer, site.type).load(lane, site))
    if _holds_relaxed(site):
        return lambda lane, pointer, *scopes: site.relax(pointer.load(lane, site), site.type)
    return lambda lane, pointer, *scopes: pointer.load(lane, site)


@means(EFFECTS, Op.Store)
def store(site: Site) -> Meaning:
    if site.operand_type(0).is_untyped_pointer:
        stored = site.operand_type(1)
        cut = _cut(site, stored)
        return lambda lane, pointer, value, *scopes: _viewed(site, pointer, stored).store(
            lane, site, cut(value)
        )
    if _holds_relaxed(site):
        type_ = site.operand_type(1)
        return lambda lane, pointer, value, *scopes: pointer.store(lane, site, site.relax(value, type_))
    return lambda lane, pointer, value, *scopes: pointer.store(lane, site, value)


@means(EFFECTS, Op.CopyMemory)
def copy_memory(site: Site) -> Meaning:
    if site.operand_type(0).is_untyped_pointer or site.operand_type(1).is_untyped_pointer:
        site.refuse("a copy through an untyped pointer")
    if _holds_relaxed(site, 0) or _holds_relaxed(site, 1):
        type_ = site.operand_type(0).pointee
        return lambda lane, target, source, *scopes: target.store(
            lane, site, site.relax(source.load(lane, site), type_)
        )
    return lambda lane, target, source, *scopes: target.store(lane, site, source.load(lane, site))


def _chain(site: Site, first: int, type_: Type) -> Meaning:
    """For the indices from the operand `first` on, into that type."""
    counts, widths = [], []
    for id_ in site.arguments[first:]:
        counts.append(type_.count)
        widths.append(site.index.type_of(id_).width)
        type_ = type_.component(site.index.integer(id_) or 0)

    def walk(pointer: Value, *indices: Value) -> Value:
        for index, count, width in zip(indices, counts, widths, strict=True):
            if pointer.__class__ is Stray:
                break
            n = (
                index
                if index.__class__ is int and index < 128
                else signed(site.settled(index, "an index"), width)
            )
            if pointer.__class__ is not Local:
                if n >= 0 and (n < count or not count):
                    # A tuple is an array of descriptors.
                    is_array = pointer.__class__ is tuple
                    if is_array and n >= len(pointer):
                        return Stray(f"descriptor {n} is not bound", site)
                    pointer = pointer[n] if is_array else pointer.component(site, n)
                    continue
            elif 0 <= n < (count or len(part_at(pointer.cell[0], pointer.path))):
                pointer = Local(pointer.cell, (*pointer.path, n))
                continue
            return Stray(f"index {n} is out of bounds" + (f" for {count} elements" if count else ""), site)
        return pointer

    return walk


@means(PURE, Op.AccessChain, Op.InBoundsAccessChain)
def access_chain(site: Site) -> Meaning:
    return _chain(site, 1, site.operand_type(0).pointee)


@means(PURE, *UNTYPED_CHAINS)
def untyped_chain(site: Site) -> Meaning:
    base = site.index.types[site.arguments[0]]
    walk = _chain(site, 2, base)
    return lambda _, pointer, *indices: walk(_viewed(site, pointer, base), *indices)


def _stride(site: Site, pointer: Value) -> int:
    if pointer.__class__ is not Address:
        site.refuse("arithmetic on such a pointer")
    stride = site.index.decoration(site.operand_type(0).id, Decoration.ArrayStride)
    if stride and pointer.region.has_layout:
        return stride[0]
    if pointer.array is None:
        site.refuse("arithmetic on a pointer with no stride")
    return int(Address(pointer.region, 0, pointer.array).component(site, 1).offset)


@means(PURE, Op.PtrAccessChain, Op.InBoundsPtrAccessChain)
def pointer_chain(site: Site) -> Meaning:
    walk, width = _chain(site, 2, site.operand_type(0).pointee), site.operand_type(1).width

    def compute(pointer: Value, element: Value, *indices: Value) -> Value:
        if n := signed(site.settled(element, "an index"), width):
            step = n * _stride(site, pointer)
            pointer = pointer._replace(offset=pointer.offset + step)
        return walk(pointer, *indices)

    return compute


@means(PURE, Op.ConvertUToPtr)
def to_pointer(site: Site) -> Meaning:
    return lambda address: pointer_at(site, address, site.type)


@means(PURE, Op.ConvertPtrToU)
def to_address(site: Site) -> Meaning:
    if site.type.width != 64:
        site.refuse("a part of an address")
    return lambda pointer: address_in(site, pointer)


@means(PURE, Op.PtrEqual, Op.PtrNotEqual)
def compare_pointers(site: Site) -> Meaning:
    def place(pointer: Value) -> object:
        if pointer.__class__ is Address:
            return pointer.region.storage, pointer.offset
        return None if pointer is site.program.null else site.refuse("a comparison of such pointers")

    return lambda a, b: (place(a) == place(b)) == (site.opcode == Op.PtrEqual)


@means(PURE, Op.PtrDiff)
def pointer_difference(site: Site) -> Meaning:
    def compute(a: Value, b: Value) -> Value:
        stride = _stride(site, a)
        if b.__class__ is not Address or a.region.storage is not b.region.storage:
            site.misbehave("the difference of pointers into different arrays")
        return (a.offset - b.offset) // stride & (1 << site.type.width) - 1

    return compute


@means(PURE, Op.ArrayLength)
def array_length(site: Site) -> Meaning:
    def compute(block: Value) -> int:
        if block.__class__ is Stray:
            block.load(None, site)
        array = block.component(site, site.instruction.operands[1])
        return int(
            max(0, block.region.end - array.offset) // (array.component(site, 1).offset - array.offset)
        )

    return compute


@means(EFFECTS, Op.MemoryBarrier)
def memory_barrier(site: Site) -> Meaning:
    def compute(lane: Lane, scope: int, semantics: int) -> None:
        lane.group.has_fence |= bool(semantics & _BUFFER_SEMANTICS)

    return compute


@means(COLLECTIVE, Op.ControlBarrier)
def control_barrier(site: Site) -> Meaning:
    scope, _, semantics = (site.program.constants[id_] for id_ in site.arguments)

    def compute(lanes: list[Lane]) -> None:
        group = lanes[0].group
        if scope == Scope.Subgroup:
            for lane in lanes:
                lane.barriers += 1
            return
        if len(lanes) < len(group.lanes):
            site.misbehave(f"a barrier that only {len(lanes)} of {len(group.lanes)} invocations reach")
        group.barriers += 1
        if group.has_fence or semantics & _BUFFER_SEMANTICS:
            group.fenced, group.has_fence = group.barriers, False

    return compute
