"""Types that belong to no module. There is one object for each, so `is` compares them."""

import functools
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fuzzcore.interpreter.storage import Codec
from fuzzcore.interpreter.values import Value, typical
from fuzzcore.spirv.enums import Capability, Op
from fuzzcore.spirv.types import Type

INT_WIDTHS = (8, 16, 32, 64)
FLOAT_WIDTHS = (16, 32, 64)
COUNTS = (2, 3, 4)

#: Gives a value for a scalar type.
Draw = Callable[[Type], Value]
#: A scalar's bits, or a tuple of the parts' bits. As floats, 0 and -0 would be equal and NaNs would not.
Bits = Any

_AGGREGATES = weakref.WeakValueDictionary[object, Type]()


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
    return _AGGREGATES.setdefault((element, count), repeated(Type(0, Op.TypeArray), element, count))


def struct(members: Sequence[Type]) -> Type:
    return _AGGREGATES.setdefault(tuple(members), with_members(Type(0, Op.TypeStruct), members))


def with_scalars(type_: Type, change: Callable[[Type], Type]) -> Type:
    """The same shape, with each of its scalars changed."""
    if type_.is_struct:
        return struct([with_scalars(member, change) for member in type_.members])
    if type_.is_composite:
        make = vector if type_.is_vector else matrix if type_.is_matrix else array
        return make(with_scalars(type_.element, change), type_.count)
    return change(type_)


@functools.lru_cache(256)
def unbound(type_: Type) -> Type:
    """A module's type of numbers or booleans, as one that belongs to no module."""
    return with_scalars(
        type_, lambda s: integer(s.width, s.signed) if s.is_int else floating(s.width) if s.is_float else BOOL
    )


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


def has_matrix(type_: Type) -> bool:
    return type_.is_matrix or any(map(has_matrix, children(type_)))


def width_name(type_: Type) -> str:
    """Such as "i16", for a scalar, a vector or a matrix."""
    scalar = type_.scalar
    if not scalar.width:
        return "bool" if scalar.is_bool else "aggregate"
    return f"{'i' if scalar.is_int else 'f'}{scalar.width}"


def shape_name(composite: Type) -> str:
    if composite.is_vector:
        return "vector"
    if composite.is_matrix:
        return "matrix"
    return "array" if composite.is_array else "struct"


def contains(whole: Type, part: Type) -> bool:
    return whole is part or (whole.depth > part.depth and any(contains(c, part) for c in children(whole)))


def filled(type_: Type, draw: Draw) -> Value:
    if type_.is_scalar:
        return draw(type_)
    return tuple([filled(type_.component(n), draw) for n in range(type_.count)])


def value_of(type_: Type, bits: Bits) -> Value:
    """As the interpreter holds it."""
    if type_.is_composite:
        return tuple(map(value_of, type_.parts, bits))
    if type_.is_float:
        return Codec.of(type_).decode(bits.to_bytes(type_.width // 8, "little"))
    return bool(bits) if type_.is_bool else bits


def bits_of(type_: Type, value: Value) -> Bits:
    """Of the typical value."""
    if type_.is_composite:
        return tuple(map(bits_of, type_.parts, value))
    if type_.is_float:
        return int.from_bytes(Codec.of(type_).encode(typical(value)), "little")
    return int(typical(value))


def nested(type_: Type, numbers: Iterator[int]) -> Bits:
    """From the bits of its scalars in a row."""
    return tuple([nested(part, numbers) for part in type_.parts]) if type_.is_composite else next(numbers)


#: By `width_name`.
WIDTH_CAPABILITIES = {
    "i8": Capability.Int8,
    "i16": Capability.Int16,
    "i64": Capability.Int64,
    "f16": Capability.Float16,
    "f64": Capability.Float64,
}
SCALARS = (
    BOOL,
    *(integer(width, is_signed) for width in INT_WIDTHS for is_signed in (False, True)),
    *map(floating, FLOAT_WIDTHS),
)
#: Every scalar, vector and matrix type.
BASIC_TYPES = (
    *(vector(scalar, count) for scalar in SCALARS for count in (1, *COUNTS)),
    *(matrix(vector(floating(w), rows), n) for w in FLOAT_WIDTHS for rows in COUNTS for n in COUNTS),
)
