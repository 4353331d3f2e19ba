"""Sharing a GPU between processes."""

import contextlib
import fcntl
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

#: The same for every process of the machine, whatever its own temporary folder is.
_LOCK_FOLDER = Path("/tmp")


class DeviceLock:
    """Trials share a device. A failure is confirmed with the device to ourselves."""

    def __init__(self) -> None:
        self._is_held = False

    @contextlib.contextmanager
    def held(self, device: str, exclusive: bool) -> Iterator[None]:
        if self._is_held:
            yield
            return
        stem = f"shadefuzz-{os.getuid()}-{hashlib.sha256(device.encode()).hexdigest()[:16]}"
        with contextlib.ExitStack() as stack:
            gate, lock = (stack.enter_context(_opened(f"{stem}.{part}")) for part in ("gate", "lock"))
            # Whoever waits for the device holds the gate, or a stream of trials would never let it in.
            fcntl.flock(gate, fcntl.LOCK_EX)
            fcntl.flock(lock, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH)
            fcntl.flock(gate, fcntl.LOCK_UN)
            self._is_held = True
            try:
                yield
            finally:
                self._is_held = False


@contextlib.contextmanager
def _opened(name: str) -> Iterator[int]:
    descriptor = os.open(_LOCK_FOLDER / name, os.O_CREAT | os.O_RDONLY | os.O_NOFOLLOW, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
