"""The locations that the parts of an input or an output take."""

from collections.abc import Iterator
from typing import NamedTuple

from fuzzcore.analysis.index import Index
from fuzzcore.spirv.enums import Decoration
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type


class Located(NamedTuple):
    """A scalar or a vector."""

    path: tuple[int, ...]
    location: int
    component: int
    type: Type


def located(index: Index, variable: Id, is_arrayed: bool = False) -> Iterator[Located]:
    """If it `is_arrayed` it has an element for each vertex, and they all take the same locations."""

    def walk(path: tuple[int, ...], location: int, component: int, type_: Type) -> Iterator[Located]:
        if type_.is_scalar_or_vector:
            yield Located(path, location, component, type_)
            return
        for n in range(type_.count):
            if type_.is_struct:
                (location,) = index.decoration(type_.id, Decoration.Location, n) or (location,)
                (component,) = index.decoration(type_.id, Decoration.Component, n) or (0,)
            for part in walk((*path, n), location, component, type_.component(n)):
                yield part
                location = part.location + 1 + (part.type.scalar.width * part.type.size > 128)

    (location,) = index.decoration(variable, Decoration.Location) or (0,)
    (component,) = index.decoration(variable, Decoration.Component) or (0,)
    type_ = index.type_of(variable).pointee
    return walk((), location, component, type_.element if is_arrayed else type_)
