"""Reads records from JSON by their type annotations, so that no transformation has a reader of its own."""

import dataclasses
import functools
import types
import typing
from collections.abc import Mapping
from typing import Any, TypeVar

from fuzzcore.errors import InputError

R = TypeVar("R")
_DESCRIPTIONS = {int: "a whole number, 0 or more", bool: "true or false", str: "a string", type(None): "null"}


@functools.cache
def _fields(record: Any) -> dict[str, tuple[Any, bool]]:
    """Each field's type, and whether it has to be given."""
    hints = typing.get_type_hints(record)
    return {f.name: (hints[f.name], f.default is dataclasses.MISSING) for f in dataclasses.fields(record)}


def decode_record(record: type[R], given: Mapping[str, Any]) -> R:
    """Build a dataclass. Its fields may be integers, booleans, strings, tuples, named tuples and unions."""
    fields = _fields(typing.cast(Any, record))
    values = {}
    for name, value in given.items():
        if name not in fields:
            raise InputError(f"unknown field {name!r}")
        try:
            values[name] = decode(fields[name][0], value)
        except InputError as error:
            raise InputError(f"field {name!r}: {error.cause}") from None
    for name, (_, required) in fields.items():
        if required and name not in values:
            raise InputError(f"field {name!r} is missing")
    return record(**values)


def decode(expected: Any, value: Any) -> Any:
    """Integers are never negative, so no precondition has to guard against a negative index."""
    origin, arguments = typing.get_origin(expected), typing.get_args(expected)
    if expected in _DESCRIPTIONS:
        if type(value) is not expected or (expected is int and not 0 <= value < 1 << 64):
            raise InputError(f"expected {_DESCRIPTIONS[expected]}, found {str(value)[:40]!r}")
        return value
    if origin is typing.Literal:
        if not any(value == choice and type(value) is type(choice) for choice in arguments):
            raise InputError(f"expected one of {', '.join(map(repr, arguments))}, found {str(value)[:40]!r}")
        return value
    if origin in (types.UnionType, typing.Union):
        for alternative in arguments[:0:-1]:
            try:
                return decode(alternative, value)
            except InputError:
                continue
        return decode(arguments[0], value)
    if not isinstance(value, list | tuple):
        raise InputError(f"expected a list, found {str(value)[:40]!r}")
    if origin is tuple and arguments[-1] is ...:
        return tuple(decode(arguments[0], item) for item in value)
    parts = arguments if origin is tuple else _named_parts(expected)
    if len(value) != len(parts):
        raise InputError(f"expected a list of {len(parts)}, found one of {len(value)}")
    items = [decode(part, item) for part, item in zip(parts, value, strict=True)]
    return tuple(items) if origin is tuple else expected(*items)


@functools.cache
def _named_parts(named_tuple: Any) -> tuple[Any, ...]:
    return tuple(typing.get_type_hints(named_tuple).values())
