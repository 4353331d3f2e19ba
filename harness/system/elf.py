"""Where the functions of a stripped library start, by the table that it keeps for unwinding."""

import bisect
import mmap
import struct
from pathlib import Path

_MAGIC = b"\x7fELF\x02\x01"
_LOAD, _UNWIND_TABLE = 1, 0x6474E550
#: The version and the encodings that linkers write: a 32-bit count, and 32-bit offsets from the table.
_TABLE_HEAD = b"\x01\x1b\x03\x3b"


def function_start(file: Path, offset: int) -> int:
    """The offset in the file of the function that holds `offset`, or that itself if there is no table."""
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[: len(_MAGIC)] != _MAGIC:
            return offset
        first, size, count = struct.unpack_from("<Q14xHH", data, 32)
        segments = [struct.unpack_from("<I4xQQ8xQ", data, first + n * size) for n in range(count)]
        shifts = [at - start for kind, start, at, n in segments if kind == _LOAD and 0 <= offset - start < n]
        tables = [(start, at) for kind, start, at, _ in segments if kind == _UNWIND_TABLE]
        if not shifts or not tables or data[tables[0][0] : tables[0][0] + 4] != _TABLE_HEAD:
            return offset
        table, address = tables[0]
        (entries,) = struct.unpack_from("<I", data, table + 8)
        starts: tuple[int, ...] = struct.unpack_from(f"<{2 * entries}i", data, table + 12)[::2]
    shift: int = shifts[0] - address
    before = bisect.bisect_right(starts, offset + shift)
    return starts[before - 1] - shift if before else offset
