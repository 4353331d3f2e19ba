"""The entries of a Fossilize archive. Only those that are asked for are read."""

import enum
import io
import re
import struct
import zlib
from typing import IO, NamedTuple

from fuzzcore import InputError
from harness.model import limits
from harness.readers.kinds import FOSSILIZE_MAGIC

_VERSIONS = (5, 6)
_HEADER = struct.Struct("<24s16s4I")
_PLAIN, _DEFLATED = 1, 2
_MOST_ENTRIES = 1 << 21


class Tag(enum.IntEnum):
    SET_LAYOUT = 2
    PIPELINE_LAYOUT = 3
    MODULE = 4
    GRAPHICS = 6
    COMPUTE = 7
    RAY_TRACING = 9


class _Place(NamedTuple):
    start: int
    size: int
    packing: int
    checksum: int


class Container:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, head = stream, stream.read(16)
        if len(head) < 16 or not head.startswith(FOSSILIZE_MAGIC):
            raise InputError("not a Fossilize archive: it does not start like one")
        if head[15] not in _VERSIONS:
            raise InputError(f"it is version {head[15]} of Fossilize's format, and we read 5 and 6")
        #: By tag and hash. Of repeated entries, the last.
        self.places: dict[tuple[int, str], _Place] = {}
        #: Where it stops making sense, if it does. A last entry that is cut off is normal.
        self.damaged_at: int | None = None
        self._list(stream.seek(0, io.SEEK_END))

    def _list(self, length: int) -> None:
        at = 16
        while at + _HEADER.size <= length:
            self._stream.seek(at)
            tag, name, size, packing, checksum, _ = _HEADER.unpack(self._stream.read(_HEADER.size))
            if not re.fullmatch(b"[0-9a-fA-F]{40}", tag + name):
                self.damaged_at = at
                return
            at += _HEADER.size + size
            if at <= length and int(tag, 16) in Tag.__members__.values():
                self.places[int(tag, 16), name.decode().lower()] = _Place(at - size, size, packing, checksum)
                limits.check("the number of entries", len(self.places), _MOST_ENTRIES)

    def payload(self, tag: Tag, name: str) -> bytes:
        what, place = (
            f"its {tag.name.lower().replace('_', ' ')} {name:.16}",
            self.places.get((tag, name.lower())),
        )
        if place is None:
            raise InputError(f"{what} is not in the archive")
        limits.check(f"the size of {what}", place.size, limits.FILE_BYTES)
        self._stream.seek(place.start)
        data = self._stream.read(place.size)
        if place.checksum not in (0, zlib.crc32(data)) or place.packing not in (_PLAIN, _DEFLATED):
            raise InputError(f"{what} is damaged")
        try:
            if place.packing == _DEFLATED:
                data = zlib.decompressobj().decompress(data, limits.FILE_BYTES + 1)
        except zlib.error:
            raise InputError(f"{what} is damaged") from None
        limits.check(f"the size of {what}", len(data), limits.FILE_BYTES)
        return data


def words_from(varints: bytes) -> bytes:
    """Each word is in groups of seven bits, the lowest first. The top bit of a byte says that more follow."""
    words, word, shift = [], 0, 0
    for byte in varints:
        word, shift = word | (byte & 0x7F) << shift, shift + 7
        if word >> 32 or shift > 35:
            raise InputError("a module is damaged: it has a word of more than 32 bits")
        if byte < 0x80:
            words.append(word)
            word = shift = 0
    return struct.pack(f"<{len(words)}I", *words)
