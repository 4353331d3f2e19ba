"""Writes Fossilize archives."""

import base64
import json
import struct
import zlib

from harness.readers.fossilize.container import Container, Tag
from harness.readers.kinds import FOSSILIZE_MAGIC

HEADER = FOSSILIZE_MAGIC + b"\0\0\0\6"
VERTEX, FRAGMENT, COMPUTE = 1, 16, 32


def entry(tag, name, payload, is_deflated=True):
    stored = zlib.compress(payload) if is_deflated else payload
    sizes = (len(stored), 1 + is_deflated, zlib.crc32(stored) * is_deflated, len(payload))
    return f"{tag:024x}{name}".encode() + struct.pack("<4I", *sizes) + stored


def hashed(number):
    return f"{number:016x}"


def record(tag, number, fields, rest=b""):
    text = json.dumps({"version": 6, "records": {hashed(number): fields}}).encode()
    return entry(tag, hashed(number), text + b"\0" * bool(rest) + rest)


def module(number, spirv):
    varints = bytearray()
    for (word,) in struct.iter_unpack("<I", spirv):
        while word >> 7:
            varints.append(word & 0x7F | 0x80)
            word >>= 7
        varints.append(word)
    return record(Tag.MODULE, number, {"varintOffset": 0, "varintSize": len(varints)}, bytes(varints))


def stage(bit, number, *constants):
    """The constants have the ids from 0 on."""
    info = {
        "data": base64.b64encode(struct.pack(f"<{len(constants)}I", *constants)).decode(),
        "mapEntries": [{"constantID": n, "offset": 4 * n, "size": 4} for n in range(len(constants))],
    }
    return {"stage": bit, "module": hashed(number), "name": "main", "specializationInfo": info}


def unpacked(archive):
    """With no compression and no checksums, so that a changed byte reaches the readers of the payloads."""
    container = Container(archive)
    payloads = ((tag, name, container.payload(tag, name)) for tag, name in container.places)
    return HEADER + b"".join(entry(*found, is_deflated=False) for found in payloads)
