"""The JSON in which shaders and their kin are stored, in the database and in bundles."""

import functools
import json
from typing import Any, TypeVar, cast

from pydantic import ConfigDict, TypeAdapter, ValidationError

from fuzzcore import InputError
from harness.model import format1, format2

T = TypeVar("T")
FORMAT = 3
_CONFIG = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="constants")


@functools.cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(tuple[int, kind], config=_CONFIG)  # type: ignore[valid-type]


def dump(value: object) -> bytes:
    """A list of the format's number and the dataclass's fields."""
    return _adapter(type(value)).dump_json((FORMAT, value))  # type: ignore[arg-type]


def load(kind: type[T], data: bytes) -> T:
    if not data.startswith(b"[%d," % FORMAT):
        data = _upgraded(data)
    try:
        return cast(T, _adapter(kind).validate_json(data)[1])  # type: ignore[arg-type]
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(first["msg"], place=".".join(map(str, first["loc"][1:]))[:200]) from None


def _upgraded(data: bytes) -> bytes:
    try:
        version, fields = json.loads(data)
        if version not in range(1, FORMAT + 1):
            raise InputError(f"it has format {version}, and this version reads formats 1 to {FORMAT}")
        for upgraded in (format1.upgraded, format2.upgraded)[version - 1 :]:
            fields = upgraded(fields)
        return json.dumps([FORMAT, fields]).encode()
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"it is damaged, or not a file that shadefuzz wrote ({error!r:.200})") from None
