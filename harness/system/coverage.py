"""Reads which edges of its own code a compiler has run, if it was built with AFL++'s compilers.

A set of edges is an integer, with a bit for each.
"""

import ctypes
import weakref
import zlib

#: One byte for each edge. Only the pages that a compiler writes to take memory.
MAP_BYTES = 1 << 23
_IPC_PRIVATE = _IPC_RMID = 0
_DIGITS = b"0" + b"1" * 255
_libc = ctypes.CDLL(None)
_libc.shmget.argtypes = (ctypes.c_int, ctypes.c_size_t, ctypes.c_int)
_libc.shmat.restype = ctypes.c_ssize_t
_libc.shmdt.argtypes = (ctypes.c_void_p,)


class EdgeMap:
    """The shared memory that AFL++'s runtime counts in. Any other program ignores it."""

    def __init__(self) -> None:
        id_ = _libc.shmget(_IPC_PRIVATE, MAP_BYTES, 0o600)
        self._address: int = _libc.shmat(id_, None, 0)
        # Linux lets others attach to it still, and frees it however we end.
        _libc.shmctl(id_, _IPC_RMID, None)
        #: What a program needs in order to find it. Empty where the system gives no shared memory.
        self.env: dict[str, str] = {}
        if self._address != -1:
            self.env = {"__AFL_SHM_ID": str(id_), "AFL_MAP_SIZE": str(MAP_BYTES)}
            weakref.finalize(self, _libc.shmdt, self._address)

    def take(self) -> int:
        """The edges that have run since it was last asked. The runtime sets the first byte, which is none."""
        if not (self.env and any(ctypes.string_at(self._address, 1))):
            return 0
        counts = ctypes.string_at(self._address + 1, MAP_BYTES - 1).rstrip(b"\0")
        ctypes.memset(self._address + 1, 0, len(counts))
        return int(counts.translate(_DIGITS)[::-1] or b"0", 2)


def packed(edges: int) -> bytes:
    return zlib.compress(edges.to_bytes(-(-edges.bit_length() // 8), "little"))


def unpacked(data: bytes | None) -> int:
    return int.from_bytes(zlib.decompress(data), "little") if data else 0
