"""Pointers: into an invocation's own variables, and into memory that has addresses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from fuzzcore.analysis.layout import Matrix
from fuzzcore.interpreter import addresses
from fuzzcore.interpreter.lanes import Lane
from fuzzcore.interpreter.site import Site
from fuzzcore.interpreter.storage import Codec, Storage
from fuzzcore.interpreter.values import Unknown, Value, doubt_in, typical
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.types import Type

#: The bytes that a scalar takes in workgroup memory with no explicit layout.
SLOT = 8
#: Twice as quick as a named tuple's own constructor.
_new = tuple.__new__
_ADDRESS_TYPE = Type(0, Op.TypeInt)
_ADDRESS_TYPE.width = 64


def part_at(value: Value, path: Sequence[int]) -> Value:
    for n in path:
        value = value[n]
    return value


def with_part(value: Value, path: Sequence[int], part: Value) -> Value:
    if not path:
        return part
    n = path[0]
    return (*value[:n], with_part(value[n], path[1:], part), *value[n + 1 :])


def slots_in(type_: Type) -> int:
    if type_.is_struct:
        return sum(map(slots_in, type_.members))
    return type_.count * slots_in(type_.element) if type_.is_composite else 1


class Local(NamedTuple):
    """`cell` holds the variable's whole value."""

    cell: list[Value]
    path: tuple[int, ...] = ()

    def load(self, lane: Lane | None, site: Site) -> Value:
        return part_at(self.cell[0], self.path)

    def store(self, lane: Lane | None, site: Site, value: Value) -> None:
        self.cell[0] = with_part(self.cell[0], self.path, value)


class Stray(NamedTuple):
    """It may be made, but not used."""

    text: str
    site: Site

    def load(self, lane: Lane | None, site: Site) -> Value:
        self.site.stray(self.text)
        if site.opcode != Op.Load or not site.type.is_plain:
            self.site.misbehave(self.text)
        return site.program.filled(site.type, None)

    def store(self, lane: Lane | None, site: Site, value: Value) -> None:
        self.site.stray(self.text)


class Region(NamedTuple):
    """What a descriptor lets a shader reach."""

    storage: Storage
    start: int
    end: int
    is_writable: bool = True
    has_layout: bool = True


class Address(NamedTuple):
    region: Region
    offset: int
    type: Type
    matrix: Matrix = None
    #: The array that it is an element of.
    array: Type | None = None

    def component(self, site: Site, n: int) -> Address:
        type_, inner = self.type, None
        if self.region.has_layout:
            start, inner = site.program.component_at(type_, n, self.matrix)
        elif type_.is_struct:
            start = SLOT * sum(map(slots_in, type_.members[:n]))
        else:
            start = SLOT * n * slots_in(type_.element)
        if type_.is_struct:
            return _new(Address, (self.region, self.offset + start, type_.members[n], inner, None))
        return _new(Address, (self.region, self.offset + start, type_.element, inner, type_))

    def reach(self, site: Site) -> Codec | None:
        """None if this scalar is out of bounds."""
        if not self.type.is_scalar:
            site.refuse("a pointer or an array of unknown length as a value in memory")
        codec, region = Codec.of(self.type), self.region
        if not region.start <= self.offset <= region.end - codec.size:
            size = region.end - region.start
            site.stray(f"byte {self.offset - region.start} is out of bounds for a buffer of {size} bytes")
            return None
        return codec

    def load(self, lane: Lane, site: Site) -> Value:
        if self.type.is_composite:
            return tuple([self.component(site, n).load(lane, site) for n in range(self.type.count)])
        if self.type.is_pointer and self.type.storage_class == StorageClass.PhysicalStorageBuffer:
            return pointer_at(site, self._replace(type=_ADDRESS_TYPE).load(lane, site), self.type)
        codec, storage = self.reach(site), self.region.storage
        if codec is None:
            return site.program.filled(self.type, None)
        if self.region.is_writable and lane.group.watch:
            lane.group.watch.note(lane, site, storage, self.offset, codec.size, "read")
        value = storage.load(self.offset, codec)
        if self.type.is_bool:
            return Unknown(bool(value.typical), value.doubt) if value.__class__ is Unknown else bool(value)
        return value

    def store(self, lane: Lane, site: Site, value: Value) -> None:
        if self.type.is_composite:
            for n, part in enumerate(value):
                self.component(site, n).store(lane, site, part)
        elif codec := self.reach(site):
            store_scalar(lane, site, self.region.storage, self.offset, codec, value)


def pointer_at(site: Site, address: Value, type_: Type) -> Value:
    """An integer is followed only if it was made from the address of a buffer."""
    number, offset = addresses.split(typical(address))
    if doubt_in([address]) != addresses.ADDRESS or not 0 <= number < len(site.program.addressed):
        site.refuse("a pointer that is not made from the address of a buffer")
    return Address(site.program.addressed[number], offset, type_.pointee)


def address_in(site: Site, pointer: Value) -> Value:
    if pointer.__class__ is not Address or pointer.region not in site.program.addressed:
        site.refuse("the address of such a pointer")
    return addresses.address_of(site.program.addressed.index(pointer.region), pointer.offset)


def store_scalar(lane: Lane, site: Site, storage: Storage, offset: int, codec: Codec, value: Value) -> None:
    """Invocations that all write the same value do race, but no driver is known to mind."""
    if lane.group.watch is None:
        site.refuse("a write to a buffer or an image outside a compute shader")
    is_repeat = offset in storage.stores and typical(storage.load(offset, codec)) == typical(value)
    lane.group.watch.note(lane, site, storage, offset, codec.size, "repeat" if is_repeat else "write")
    storage.store(offset, codec, value)
