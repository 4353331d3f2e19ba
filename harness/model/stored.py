"""The JSON in which shaders and their kin are stored, in the database and in bundles."""

import functools
from typing import Any, TypeVar, cast

from pydantic import ConfigDict, TypeAdapter, ValidationError

from fuzzcore import InputError

T = TypeVar("T")
FORMAT = 1
_CONFIG = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="constants")


@functools.cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(tuple[int, kind], config=_CONFIG)  # type: ignore[valid-type]


def dump(value: object) -> bytes:
    """A list of the format's number and the dataclass's fields."""
    return _adapter(type(value)).dump_json((FORMAT, value))  # type: ignore[arg-type]


def load(kind: type[T], data: bytes) -> T:
    try:
        version, value = _adapter(kind).validate_json(data)  # type: ignore[arg-type]
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(first["msg"], place=".".join(map(str, first["loc"][1:]))[:200]) from None
    if version != FORMAT:
        raise InputError(f"it has format {version}, and this version reads format {FORMAT}")
    return cast(T, value)
