"""The entries of a Fossilize archive. Only those that are asked for are read."""

import contextlib
import enum
import functools
import io
import itertools
import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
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
    RENDER_PASS = 5
    GRAPHICS = 6
    COMPUTE = 7
    RAY_TRACING = 9


class _Place(NamedTuple):
    start: int
    size: int
    packing: int
    checksum: int


class Container:
    """One archive. It is listed when an entry is first asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        #: Where it stops making sense, if it does. A last entry that is cut off is normal.
        self.damaged_at: int | None = None

    @functools.cached_property
    def places(self) -> dict[tuple[Tag, str], _Place]:
        """By tag and hash. Of repeated entries, the last."""
        with self._opened() as stream:
            head = stream.read(16)
            if len(head) < 16 or not head.startswith(FOSSILIZE_MAGIC):
                raise InputError("not a Fossilize archive: it does not start like one")
            if head[15] not in _VERSIONS:
                raise InputError(f"it is version {head[15]} of Fossilize's format, and we read 5 and 6")
            return self._list(stream)

    @functools.cached_property
    def is_readable(self) -> bool:
        try:
            return bool(self.places)
        except InputError:
            return False

    @contextlib.contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as stream:
                yield stream
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None

    def _list(self, stream: IO[bytes]) -> dict[tuple[Tag, str], _Place]:
        places, at, length = dict[tuple[Tag, str], _Place](), 16, stream.seek(0, io.SEEK_END)
        while at + _HEADER.size <= length:
            stream.seek(at)
            tag, name, size, packing, checksum, _ = _HEADER.unpack(stream.read(_HEADER.size))
            if not re.fullmatch(b"[0-9a-fA-F]{40}", tag + name):
                self.damaged_at = at
                break
            at += _HEADER.size + size
            if at <= length and int(tag, 16) in Tag.__members__.values():
                places[Tag(int(tag, 16)), name.decode().lower()] = _Place(at - size, size, packing, checksum)
                limits.check("the number of entries", len(places), _MOST_ENTRIES)
        return places

    def payload(self, tag: Tag, name: str) -> bytes:
        what, place = _title(tag, name), self.places[tag, name.lower()]
        limits.check(f"the size of {what}", place.size, limits.FILE_BYTES)
        with self._opened() as stream:
            stream.seek(place.start)
            data = stream.read(place.size)
        if place.checksum not in (0, zlib.crc32(data)) or place.packing not in (_PLAIN, _DEFLATED):
            raise InputError(f"{what} is damaged")
        try:
            if place.packing == _DEFLATED:
                data = zlib.decompressobj().decompress(data, limits.FILE_BYTES + 1)
        except zlib.error:
            raise InputError(f"{what} is damaged") from None
        limits.check(f"the size of {what}", len(data), limits.FILE_BYTES)
        return data


class Archives:
    """A pipeline's own archive, and then others. A hash is of the content, so it holds in any of them."""

    def __init__(self, own: Container, others: Sequence[Container]) -> None:
        self._own, self._others = own, others
        #: The others that an entry has been taken from.
        self.borrowed = frozenset[Path]()

    def payload(self, tag: Tag, name: str) -> bytes:
        for container in itertools.chain([self._own], self._others):
            if container.is_readable and (tag, name.lower()) in container.places:
                if container is not self._own:
                    self.borrowed |= {container.path}
                return container.payload(tag, name)
        raise InputError(f"{_title(tag, name)} is not in the archive, nor in another beside it")


def _title(tag: Tag, name: str) -> str:
    return f"its {tag.name.lower().replace('_', ' ')}{' pipeline' * (tag == Tag.GRAPHICS)} {name:.16}"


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
