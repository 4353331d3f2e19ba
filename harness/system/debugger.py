"""Backtraces, by gdb."""

import contextlib
import functools
import itertools
import os
import re
import shutil
import signal
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.model.outputs import FRAME
from harness.system import elf, process

_MAPPING = re.compile(r"^\s*(0x\w+)\s+(0x\w+)\s+0x\w+\s+(0x\w+)\s+(?:[rwxps-]{4}\s+)?(/(?!memfd:).+)$", re.M)
_BACKTRACE_MARK = "--- backtrace ---"
_SAMPLES, _SAMPLE_FILE, _SAMPLE_MARK = 24, "samples", "--- sample ---"
_BETWEEN_SAMPLES = 0.007
_DEBUGGER_SECONDS = 30
_WAITING = re.compile(r"futex|_wait|poll|nanosleep|syscall")
#: Where our runner calls the driver. The frames outside it are ours.
_OUR_CALL = re.compile(r"^ffi_call|_cffi_backend|libffi")
_SETTINGS = (
    "auto-load off",
    "debuginfod enabled off",
    "print frame-arguments none",
    "print thread-events off",
    "width 0",
)


def command() -> tuple[str, ...]:
    """The words that run a command under gdb and print where it died, or none if gdb is not installed."""
    return _gdb(("run", f"echo {_BACKTRACE_MARK}\\n", "backtrace 24", "info proc mappings"))


def sampling_command() -> tuple[str, ...]:
    """The words that run a command under gdb for `sample`, or none if gdb is not installed."""
    logging = (f"set logging {how}" for how in (f"file {_SAMPLE_FILE}", "redirect on", "enabled on"))
    sample = (f"echo {_SAMPLE_MARK}\\n", "thread apply all backtrace 200")
    return _gdb(("run", *logging, "info proc mappings", *sample, *("continue", *sample) * (_SAMPLES - 1)))


def _gdb(commands: Sequence[str]) -> tuple[str, ...]:
    if not shutil.which("gdb"):
        return ()
    settings = (word for setting in _SETTINGS for word in ("-iex", f"set {setting}"))
    return ("gdb", "-batch", "-nx", *settings, *(word for c in commands for word in ("-ex", c)), "--args")


def backtrace_in(output: str) -> str:
    """The frames in gdb's output, with a file and an offset in place of each address that has no name."""
    text = output.partition(_BACKTRACE_MARK)[2]
    place_of = _places(text, lambda file, offset: offset)
    return _numbered([_named(frame, place_of) for frame in FRAME.finditer(text)])


def sample(child: process.Child, scratch: Path, seconds: float) -> str:
    """The functions that a program is in each time that it is stopped, once it has run for `seconds`.

    The innermost of them holds the loop, whichever of its callees one backtrace would have caught.
    Gives "" if the program ends.
    """
    due, end = seconds, time.monotonic() + seconds + _DEBUGGER_SECONDS
    while child.is_alive and time.monotonic() < end:
        with contextlib.suppress(process.LimitError):
            child.wait(time.monotonic() + _BETWEEN_SAMPLES)
        for pid in child.descendants():
            with contextlib.suppress(OSError):
                if Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] in "RS":
                    due -= _BETWEEN_SAMPLES
                    if due < 0:
                        os.kill(pid, signal.SIGINT)
                        due = _BETWEEN_SAMPLES
    file = scratch / _SAMPLE_FILE
    return shared_frames(file.read_text(errors="replace")) if file.exists() else ""


def shared_frames(log: str) -> str:
    head, *samples = log.split(_SAMPLE_MARK)
    place_of = _places(head, functools.cache(lambda file, offset: elf.function_start(file, offset - 1)))
    stacks = [
        [_named(frame, place_of).partition(" at ")[0] for frame in _busy_stack(text)] for text in samples
    ]
    shared = []
    for names in zip(*(reversed(stack) for stack in stacks), strict=False):
        if len(set(names)) > 1:
            break
        shared.append(names[0])
    return _numbered(list(dict.fromkeys(reversed(shared))))


def _busy_stack(text: str) -> list[re.Match[str]]:
    """That of the first thread that is not waiting, or else of the first."""
    threads = [list(FRAME.finditer(part)) for part in reversed(re.split(r"^Thread \d+ \(", text, flags=re.M))]
    threads = [frames for frames in threads if frames]
    busy = [frames for frames in threads if not any(_WAITING.search(frame[2]) for frame in frames[:3])]
    return next(iter(busy or threads), [])


def _places(text: str, adjusted: Callable[[Path, int], int]) -> Callable[[int], str]:
    """Names an address by the mappings that gdb lists in the text."""
    mappings = [(int(m[1], 16), int(m[2], 16), int(m[3], 16), Path(m[4])) for m in _MAPPING.finditer(text)]

    def place_of(address: int) -> str:
        for start, end, offset, file in mappings:
            if start <= address < end:
                return f"{file.name}+{adjusted(file, address - start + offset):#x}"
        return "generated-code"

    return place_of


def _named(frame: re.Match[str], place_of: Callable[[int], str]) -> str:
    return place_of(int(frame[1] or "0", 16)) if frame[2].startswith("??") else frame[2]


def _numbered(names: Sequence[str]) -> str:
    own = itertools.takewhile(lambda name: not _OUR_CALL.search(name), names)
    return "\n".join(f"#{n} {name}" for n, name in enumerate(own))
