"""The inputs and outputs of a stage: where each lies, and how it is declared."""

from typing import NamedTuple

from fuzzcore.expressions import types
from fuzzcore.generator.builder import Builder
from fuzzcore.spirv.enums import Capability, Decoration
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type


class Varying(NamedTuple):
    type: Type
    location: int
    component: int = 0


class Locations:
    """Packs scalars and vectors of up to 32 bits. The components of one location have one type."""

    def __init__(self, count: int, may_share: bool = True) -> None:
        self._count, self._room = count, 4 if may_share else 0
        self.scalars: list[Type] = []
        self.used: list[int] = []

    @property
    def is_full(self) -> bool:
        return len(self.used) == self._count and min(self.used) >= 3

    def allocate(self, type_: Type) -> Varying | None:
        """An array has a whole location for each element."""
        if type_.is_array:
            if len(self.used) + type_.count > self._count:
                return None
            self.scalars += [type_.element.scalar] * type_.count
            self.used += [4] * type_.count
            return Varying(type_, len(self.used) - type_.count)
        alike = (n for n, scalar in enumerate(self.scalars) if scalar is type_.scalar)
        fitting = (n for n in alike if self.used[n] + type_.size <= self._room)
        location = next(fitting, len(self.used))
        if location == self._count:
            return None
        if location == len(self.used):
            self.scalars.append(type_.scalar)
            self.used.append(0)
        self.used[location] += type_.size
        return Varying(type_, location, self.used[location] - type_.size)


def per_vertex(type_: Type, vertices: int) -> Type:
    """The type of a variable in a stage that has one for each of so many vertices, or 0 for just one."""
    return types.array(type_, vertices) if vertices else type_


def declare(builder: Builder, storage: int, varying: Varying, is_flat: bool = False, vertices: int = 0) -> Id:
    id_ = builder.global_variable(storage, builder.type(per_vertex(varying.type, vertices)))
    builder.decorate(id_, Decoration.Location, varying.location)
    if varying.component:
        builder.decorate(id_, Decoration.Component, varying.component)
    if is_flat:
        builder.decorate(id_, Decoration.Flat)
    if varying.type.scalars[0].width == 16:
        builder.require(Capability.StorageInputOutput16, "SPV_KHR_16bit_storage", core_from=3)
    return id_
