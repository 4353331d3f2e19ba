"""Sharing a GPU between processes."""

import contextlib
import fcntl
import os
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

_SYSTEM_FOLDER = Path("/run/lock")


def lock_folder() -> Path:
    """The same for every user of the machine, whatever their own temporary folders are.

    A container shares it by mounting the host's.
    """
    if named := os.environ.get("SHADEFUZZ_LOCK_FOLDER"):
        return Path(named)
    is_for_all = _SYSTEM_FOLDER.is_dir() and _SYSTEM_FOLDER.stat().st_mode & stat.S_IWOTH
    return _SYSTEM_FOLDER if is_for_all else Path("/tmp")


class DeviceLock:
    """Trials share a device. A failure is confirmed with the device to ourselves."""

    def __init__(self) -> None:
        self._is_held = False

    @contextlib.contextmanager
    def held(self, uuid: str, exclusive: bool) -> Iterator[None]:
        if self._is_held:
            yield
            return
        stem = f"shadefuzz-{uuid}"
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
    """Anyone may read the file, which is all that a lock takes. It appears with those rights, or not at all.

    Linux refuses O_CREAT on another user's file in a shared folder.
    """
    path = lock_folder() / name
    if not path.exists():
        with tempfile.NamedTemporaryFile(dir=path.parent) as new, contextlib.suppress(FileExistsError):
            os.fchmod(new.fileno(), 0o444)
            path.hardlink_to(new.name)
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
