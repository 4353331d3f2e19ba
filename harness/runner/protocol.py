"""The frames that pass between a runner and its parent, and to another machine and back.

A frame is JSON and raw bytes. It can name only the classes of a shader and a result, so a child that a shader
has taken over cannot make its parent run code.
"""

import dataclasses
import json
import struct
from collections.abc import Callable
from typing import Any

from harness.model import limits, shader
from harness.model.result import Result

#: The message of a result whose submission ended early, with no error from the driver.
NOT_DONE = "the work was accepted and not done, as after VK_ERROR_DEVICE_LOST"
_HEADER = struct.Struct("<QQ")
_CLASSES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (Result, *vars(shader).values())
    if dataclasses.is_dataclass(kind) and isinstance(kind, type) and kind.__module__.startswith("harness.")
}


def frame(value: object) -> bytes:
    blobs: list[bytes] = []

    def plain(part: Any) -> Any:
        if isinstance(part, bytes):
            blobs.append(part)
            return {"bytes": len(part)}
        if isinstance(part, list):
            return list(map(plain, part))
        if isinstance(part, tuple):
            return {"tuple": list(map(plain, part))}
        if isinstance(part, dict):
            return {"dict": [[key, plain(item)] for key, item in part.items()]}
        if isinstance(part, shader.Code):  # What is known of its uniforms is for the fuzzer alone.
            return {"Code": [plain(part.spirv), plain(()), part.is_users]}
        if dataclasses.is_dataclass(part):
            return {type(part).__name__: [plain(getattr(part, f.name)) for f in dataclasses.fields(part)]}
        return part

    text = json.dumps(plain(value)).encode()
    return b"".join([_HEADER.pack(len(text), sum(map(len, blobs))), text, *blobs])


def read_frame(read: Callable[[int], bytes]) -> Any:
    """Raises `EOFError` if the stream ends, or holds something else."""

    def exactly(size: int) -> bytes:
        if len(data := read(size)) != size:
            raise EOFError
        return data

    text_size, left = _HEADER.unpack(exactly(_HEADER.size))

    def made(tagged: dict[str, Any]) -> Any:
        nonlocal left
        ((kind, content),) = tagged.items()
        if kind == "bytes":
            if not 0 <= content <= left:
                raise EOFError
            left -= content
            return exactly(content)
        return {"tuple": tuple, "dict": dict}[kind](content) if kind.islower() else _CLASSES[kind](*content)

    if text_size + left > 4 * limits.BUFFER_BYTES:
        raise EOFError
    try:
        return json.loads(exactly(text_size), object_hook=made)
    except (KeyError, RecursionError, TypeError, ValueError):
        raise EOFError from None
