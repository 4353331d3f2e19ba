"""Types that belong to no module yet. There is one object for each scalar, vector and matrix type."""

import functools
from collections.abc import Callable, Sequence

from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.types import Type

INT_WIDTHS = (8, 16, 32, 64)
FLOAT_WIDTHS = (16, 32, 64)
COUNTS = (2, 3, 4)

#: Gives a value for a scalar type.
Draw = Callable[[Type], Value]


@functools.cache
def integer(width: int, is_signed: bool, /) -> Type:
    made = Type(0, Op.TypeInt)
    made.width, made.signed = width, is_signed
    return made


@functools.cache
def floating(width: int, /) -> Type:
    made = Type(0, Op.TypeFloat)
    made.width, made.has_floats = width, True
    return made


VOID, BOOL = Type(0, Op.TypeVoid), Type(0, Op.TypeBool)
UINT, INT, FLOAT = integer(32, False), integer(32, True), floating(32)


def repeated(made: Type, element: Type, count: int) -> Type:
    """Fills in a new vector, matrix or array type."""
    made.element, made.count, made.size = element, count, count * element.size
    made.has_floats, made.depth = element.has_floats, element.depth + 1
    if not made.is_array:
        made.scalar = element.scalar
    return made


def with_members(made: Type, members: Sequence[Type]) -> Type:
    """Fills in a new struct type."""
    made.members, made.count, made.size = tuple(members), len(members), sum(m.size for m in members)
    made.has_floats, made.depth = any(m.has_floats for m in members), 1 + max(m.depth for m in members)
    return made


@functools.cache
def vector(scalar: Type, count: int, /) -> Type:
    """The scalar itself for a count below two."""
    return repeated(Type(0, Op.TypeVector), scalar, count) if count > 1 else scalar


@functools.cache
def matrix(column: Type, count: int, /) -> Type:
    return repeated(Type(0, Op.TypeMatrix), column, count)


def array(element: Type, count: int) -> Type:
    return repeated(Type(0, Op.TypeArray), element, count)


def struct(members: Sequence[Type]) -> Type:
    return with_members(Type(0, Op.TypeStruct), members)


@functools.cache
def pair(first: Type, second: Type, /) -> Type:
    """The struct that an instruction with two results gives."""
    return struct((first, second))


def pointer(storage: int, pointee: Type) -> Type:
    made = Type(0, Op.TypePointer)
    made.storage_class, made.pointee = storage, pointee
    return made


def like(shape: Type, scalar: Type) -> Type:
    """With as many components as a scalar or a vector has."""
    return vector(scalar, shape.count)


def children(type_: Type) -> Sequence[Type]:
    """The types of the direct components, each once for an array."""
    if type_.is_struct:
        return type_.members
    return (type_.element,) if type_.is_composite else ()


def scalar_types(type_: Type) -> list[Type]:
    if type_.scalar.is_scalar:
        return [type_.scalar]
    return [scalar for child in children(type_) for scalar in scalar_types(child)]


def contains(whole: Type, part: Type) -> bool:
    return whole is part or (whole.depth > part.depth and any(contains(c, part) for c in children(whole)))


def filled(type_: Type, draw: Draw) -> Value:
    if type_.is_scalar:
        return draw(type_)
    return tuple([filled(type_.component(n), draw) for n in range(type_.count)])


_SCALARS = (
    BOOL,
    *(integer(width, is_signed) for width in INT_WIDTHS for is_signed in (False, True)),
    *map(floating, FLOAT_WIDTHS),
)
#: Every scalar, vector and matrix type.
BASIC_TYPES = (
    *(vector(scalar, count) for scalar in _SCALARS for count in (1, *COUNTS)),
    *(matrix(vector(floating(w), rows), n) for w in FLOAT_WIDTHS for rows in COUNTS for n in COUNTS),
)
