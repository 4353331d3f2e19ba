"""Messages between a runner and its parent, on a socket of their own because drivers print to stdout.

Requests are pickled. Answers are JSON and raw bytes, so a child that a shader has taken over cannot make
its parent run code.
"""

import json
import struct
from collections.abc import Callable, Mapping
from typing import Any

from harness.model import limits

#: The message of a result whose submission ended early, with no error from the driver.
NOT_DONE = "the work was accepted and not done, as after VK_ERROR_DEVICE_LOST"
_HEADER = struct.Struct("<QQ")


def request(payload: bytes) -> bytes:
    return _HEADER.pack(len(payload), 0) + payload


def read_request(read: Callable[[int], bytes]) -> bytes:
    header = read(_HEADER.size)
    return read(_HEADER.unpack(header)[0]) if header else b""


def answer(fields: Mapping[str, Any], buffers: Mapping[str, bytes] | None = None) -> bytes:
    sizes = None if buffers is None else {name: len(data) for name, data in buffers.items()}
    text = json.dumps({**fields, "buffers": sizes}).encode()
    raw = b"".join((buffers or {}).values())
    return _HEADER.pack(len(text), len(raw)) + text + raw


def read_answer(read: Callable[[int], bytes]) -> dict[str, Any]:
    text_size, raw_size = _HEADER.unpack(read(_HEADER.size))
    if text_size + raw_size > 2 * limits.BUFFER_BYTES:
        raise EOFError
    fields: dict[str, Any] = json.loads(read(text_size))
    if fields["buffers"] is not None:
        fields["buffers"] = {name: read(size) for name, size in fields["buffers"].items()}
    return fields
