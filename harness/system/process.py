"""Child processes that may crash, hang, flood their output or eat memory, and harm nothing by it."""

import contextlib
import functools
import os
import re
import selectors
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fuzzcore import InputError
from harness.model.limits import MIB

MEMORY_LIMIT = 4096 * MIB
_KEPT_OUTPUT = 16_384
_POLL_SECONDS = 0.1
#: All that a child sees of our environment, which may hold a database's password.
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "LANG", "LC_ALL")
_KILL_SECONDS = 5
#: What a program prints when it dies, whatever status it or a shell around it then exits with.
_DIED = re.compile(r"ERROR: \w+Sanitizer|: runtime error: |Assertion .* failed|panicked at|terminate called")
#: No fault in a program raises these. They come from a person, or from a lack of memory or disk.
_FROM_OUTSIDE = {signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGXFSZ}
_FULL_DISK = re.compile("No space left on device|Disk quota exceeded")
#: A shell exits with 128 more than the signal that ended its command.
_THROUGH_A_SHELL = {128 + number for number in (4, 5, 6, 7, 8, 9, 11, 15)}


class LimitError(Exception):
    """A child was killed for its time or its memory."""


class Output:
    """The start and the end of a stream of any length."""

    def __init__(self) -> None:
        self._head = self._tail = b""
        self._length = 0

    def add(self, data: bytes) -> None:
        self._length += len(data)
        room = _KEPT_OUTPUT - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-_KEPT_OUTPUT:]

    def __str__(self) -> str:
        left_out = self._length - len(self._head) - len(self._tail)
        gap = f"\n[{left_out} bytes left out]\n".encode() if left_out else b""
        return (self._head + gap + self._tail).decode(errors="replace").replace("\0", "\ufffd")


@functools.cache
def dies_with_parent(death_signal: str = "KILL") -> tuple[str, ...]:
    """The words to put before a command, so that it does not outlive a parent that is killed."""
    setpriv = shutil.which("setpriv")
    return (setpriv, "--pdeathsig", death_signal, "--") if setpriv else ()


def find_program(name: str) -> str:
    found = shutil.which(name)
    if found is None:
        raise InputError(f"the program {name!r} is not installed, or cannot be run")
    return str(Path(found).absolute())


class Child:
    """It has its own process group and scratch folder. Its stdout and stderr go to `output`."""

    def __init__(
        self, command: Sequence[str], scratch: Path, env: Mapping[str, str], pass_fds: Sequence[int] = ()
    ) -> None:
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment |= dict.fromkeys(("HOME", "TMPDIR", "XDG_RUNTIME_DIR"), str(scratch)) | dict(env)
        self.output = Output()
        self._process = subprocess.Popen(
            [*dies_with_parent(), find_program(command[0]), *command[1:]],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=scratch,
            env=environment,
            pass_fds=pass_fds,
            start_new_session=True,
        )
        assert self._process.stdout is not None
        self._stream = self._process.stdout
        os.set_blocking(self._stream.fileno(), False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._stream, selectors.EVENT_READ)
        self._stream_is_open = True
        self._next_look_at_memory = time.monotonic() + _POLL_SECONDS

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def wait(self, deadline: float, readable: int | None = None) -> bool:
        """Until the descriptor can be read (True) or the child has ended (False)."""
        if readable is not None:
            self._selector.register(readable, selectors.EVENT_READ)
        try:
            while True:
                self._check_limits(deadline)
                pause = min(_POLL_SECONDS, max(0.0, deadline - time.monotonic()))
                if readable is None and not self._stream_is_open:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        self._process.wait(_POLL_SECONDS)
                    ready = []
                else:
                    ready = [key.fd for key, _ in self._selector.select(pause)]
                self._read_output()
                if readable in ready:
                    return True
                if not self.is_alive:
                    self._read_output()
                    return False
        finally:
            if readable is not None:
                self._selector.unregister(readable)

    def stop(self) -> int:
        """Kill what is left of the group. Gives the exit status, negative for a signal."""
        if not self._stream.closed:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            # One that is stuck in the kernel, as in a GPU's driver, cannot be killed.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_KILL_SECONDS)
            self._read_output()
            self._selector.close()
            self._stream.close()
        return -signal.SIGKILL if self._process.returncode is None else self._process.returncode

    def _read_output(self) -> None:
        if self._stream_is_open:
            with contextlib.suppress(BlockingIOError):
                data = os.read(self._stream.fileno(), MIB)
                self.output.add(data)
                if not data:
                    self._stream_is_open = False
                    self._selector.unregister(self._stream)

    def _check_limits(self, deadline: float) -> None:
        now = time.monotonic()
        if now > deadline:
            raise LimitError("it did not finish in time")
        if now > self._next_look_at_memory:
            self._next_look_at_memory = now + _POLL_SECONDS
            if _resident_bytes(self._process.pid) > MEMORY_LIMIT:
                raise LimitError(f"it took more than {MEMORY_LIMIT // MIB} MiB of memory")


def _members(session: int) -> list[int]:
    """A child and all that it started."""
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with contextlib.suppress(OSError):
            if os.getsid(int(name)) == session:
                found.append(int(name))
    return found


def _resident_bytes(session: int) -> int:
    """Drivers and sanitizers reserve far more than they use."""
    pages = 0
    for pid in _members(session):
        with contextlib.suppress(OSError):
            pages += int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE")


class Finished(NamedTuple):
    #: Negative for a signal.
    status: int
    output: str
    seconds: float
    #: Which limit it was killed for, if any.
    over_limit: str = ""

    @property
    def has_died(self) -> bool:
        """As opposed to having said no."""
        return bool(_signal_of(self.status) or (self.status and _DIED.search(self.output)))


def run(command: Sequence[str], scratch: Path, seconds: float, env: Mapping[str, str] = {}) -> Finished:
    start = time.monotonic()
    child = Child(command, scratch, env)
    over_limit = ""
    try:
        child.wait(start + seconds)
    except LimitError as error:
        over_limit = str(error)
    finally:
        status = child.stop()
    return Finished(status, str(child.output), time.monotonic() - start, over_limit)


def _signal_of(status: int) -> int:
    return status - 128 if status in _THROUGH_A_SHELL else max(0, -status)


def describe_exit(status: int) -> str:
    if not (number := _signal_of(status)):
        return f"exit status {status}"
    with contextlib.suppress(ValueError):
        return signal.Signals(number).name
    return f"signal {number}"


def outside_cause(status: int, output: str) -> str:
    """Why an ending is not the program's own doing, or ""."""
    if _signal_of(status) in _FROM_OUTSIDE:
        return f"{describe_exit(status)} comes from outside, as when the machine is out of memory"
    return "it says that a disk is full" if _FULL_DISK.search(output) else ""
