"""Sharing a GPU between processes.

The locks are bytes of a folder, and all of them are read locks. So they take no right to write and no file,
and hold for every user and every container that sees the folder. A process sets its mark first, and then
looks for the marks of others.
"""

import contextlib
import fcntl
import hashlib
import os
import random
import struct
import time
from collections.abc import Iterator
from pathlib import Path

_SYSTEM_FOLDER = Path("/run/lock")
_FLOCK = struct.Struct("hhqqi4x")
_POLL_SECONDS = 0.02


def lock_folder() -> Path:
    """The same for every user of the machine, whatever their own temporary folders are.

    A container shares it by mounting the host's.
    """
    if named := os.environ.get("SHADEFUZZ_LOCK_FOLDER"):
        return Path(named)
    return _SYSTEM_FOLDER if os.access(_SYSTEM_FOLDER, os.R_OK) else Path("/tmp")


class DeviceLock:
    """Trials share a device. A failure is confirmed with the device to ourselves."""

    def __init__(self) -> None:
        self._is_held = False

    @contextlib.contextmanager
    def held(self, device: str, exclusive: bool) -> Iterator[None]:
        if self._is_held:
            yield
            return
        shared = 2 * int.from_bytes(hashlib.sha256(device.encode()).digest()[:7])
        alone, folder = shared + 1, os.open(lock_folder(), os.O_RDONLY)
        own = alone if exclusive else shared
        try:
            # Whoever waits to be alone keeps its mark, or a stream of trials would never let it in.
            _mark(folder, fcntl.F_RDLCK, own)
            while _is_marked(folder, alone):
                _mark(folder, fcntl.F_UNLCK, own)
                _wait_for(folder, alone)
                _mark(folder, fcntl.F_RDLCK, own)
            if exclusive:
                _wait_for(folder, shared)
            self._is_held = True
            yield
        finally:
            self._is_held = False
            os.close(folder)


def _mark(folder: int, kind: int, byte: int) -> None:
    fcntl.fcntl(folder, fcntl.F_OFD_SETLK, _FLOCK.pack(kind, os.SEEK_SET, byte, 1, 0))


def _is_marked(folder: int, byte: int) -> bool:
    """By anyone else."""
    found = fcntl.fcntl(folder, fcntl.F_OFD_GETLK, _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, byte, 1, 0))
    return bool(_FLOCK.unpack(found)[0] != fcntl.F_UNLCK)


def _wait_for(folder: int, byte: int) -> None:
    """The pauses vary, so that two who gave way to each other do not meet again."""
    while True:
        time.sleep(random.uniform(0, _POLL_SECONDS))
        if not _is_marked(folder, byte):
            return
