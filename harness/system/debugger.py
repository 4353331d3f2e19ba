"""Backtraces, by gdb. Frames come from its machine interface, and mappings from /proc."""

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

from harness.system import elf, process

#: A frame's fields, such as "addr" and "func".
Frame = dict[str, str]
#: `crash_frames` or `sample`.
Read = Callable[[process.Child, Path, float], str]

#: Files in the scratch folder.
_PID, _MAPS, _STACKS = "gdb-pid", "gdb-maps", "gdb-stacks"
_MAPPING = re.compile(r"^(\w+)-(\w+) ..x. (\w+) \S+ \d+ *(/(?!memfd:).*)?", re.M)
_FIELD = re.compile(r'(frame=\{)?(\w+)="((?:[^"\\]|\\.)*)"')
_SAMPLES, _SAMPLE_MARK = 24, "--- sample ---"
_BETWEEN_SAMPLES = 0.007
_DEEPEST = 200
_DEBUGGER_SECONDS = 30
_WAITING = re.compile(r"futex|_wait|poll|nanosleep|syscall")
#: Where our runner calls the driver. The frames outside it are ours.
_OUR_CALL = re.compile(r"^ffi_call|_cffi_backend|libffi")
_SETTINGS = (
    "auto-load off",
    "debuginfod enabled off",
    "print thread-events off",
    f"""exec-wrapper sh -c 'echo $$ > {_PID}; exec "$@"' sh""",
)


def command() -> tuple[str, ...]:
    """The words that run a command under gdb for `crash_frames`, or none if gdb is not installed."""
    return _gdb([_stack(24)])


def sampling_command() -> tuple[str, ...]:
    """The words that run a command under gdb for `sample`, or none if gdb is not installed."""
    sample = (f"echo {_SAMPLE_MARK}\\n", f"thread apply all -ascending -q {_stack(_DEEPEST)}")
    return _gdb((*sample, *("continue", *sample) * (_SAMPLES - 1)))


def watching(is_hang: bool) -> tuple[tuple[str, ...], Read]:
    """The words to put before a command, and the function that then reads its frames."""
    return (sampling_command(), sample) if is_hang else (command(), crash_frames)


def _stack(frames: int) -> str:
    return f'interpreter-exec mi "-stack-list-frames 0 {frames - 1}"'


def _gdb(once_stopped: Sequence[str]) -> tuple[str, ...]:
    if not shutil.which("gdb"):
        return ()
    logging = (f"set logging {how}" for how in (f"file {_STACKS}", "redirect on", "enabled on"))
    commands = ("run", f"shell cat /proc/$(cat {_PID})/maps > {_MAPS}", *logging, *once_stopped)
    settings = (word for setting in _SETTINGS for word in ("-iex", f"set {setting}"))
    return ("gdb", "-batch", "-nx", *settings, *(word for c in commands for word in ("-ex", c)), "--args")


def crash_frames(child: process.Child, scratch: Path, seconds: float) -> str:
    """The frames in which a program dies within that time, or "" if it does not."""
    with contextlib.suppress(process.LimitError):
        child.wait(time.monotonic() + seconds)
    return backtrace_in(*_written(scratch))


def backtrace_in(stacks: str, maps: str) -> str:
    """With a file and an offset in place of each address that has no name."""
    place_of = _places(maps, lambda file, offset: offset)
    return _numbered(
        [_named(frame, place_of, with_line=True) for stack in _stacks(stacks) for frame in stack]
    )


def sample(child: process.Child, scratch: Path, seconds: float) -> str:
    """The functions that a program is in each time that it is stopped, once it has run for `seconds`.

    The innermost of them holds the loop, whichever of its callees one backtrace would have caught.
    Gives "" if the program ends.
    """
    due, now = seconds, time.monotonic()
    end = now + seconds + _DEBUGGER_SECONDS
    while child.is_alive and now < end:
        with contextlib.suppress(process.LimitError):
            child.wait(now + _BETWEEN_SAMPLES)
        before, now = now, time.monotonic()
        with contextlib.suppress(OSError, ValueError):
            pid = int((scratch / _PID).read_text())
            # Only the time counts in which gdb lets it run.
            if Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] in "RS":
                due -= now - before
                if due < 0:
                    os.kill(pid, signal.SIGINT)
                    due = 1.5 * _BETWEEN_SAMPLES
    return shared_frames(*_written(scratch))


def shared_frames(samples: str, maps: str) -> str:
    place_of = _places(maps, functools.cache(lambda file, offset: elf.function_start(file, offset - 1)))
    busy = list(filter(None, map(_busy_stack, samples.split(_SAMPLE_MARK))))
    busy = [
        frames for frames in busy if len(frames) < _DEEPEST
    ] or busy  # The others lack their outer frames.
    shared: list[str] = []
    for frames in zip(*map(reversed, busy), strict=False):
        names = {_named(frame, place_of) for frame in frames}
        if len(names) > 1:
            break
        shared += names
    return _numbered(list(dict.fromkeys(reversed(shared))))


def _written(scratch: Path) -> tuple[str, str]:
    stacks, maps = (
        f.read_text(errors="replace") if f.exists() else "" for f in (scratch / _STACKS, scratch / _MAPS)
    )
    return stacks, maps


def _stacks(text: str) -> list[list[Frame]]:
    """One for each thread that was asked, with its innermost frame first."""
    found: list[list[Frame]] = []
    for line in (line for line in text.splitlines() if line.startswith("^done,stack=[")):
        found.append([])
        for is_new, name, value in _FIELD.findall(line):
            found[-1] += [{}] * bool(is_new)
            found[-1][-1][name] = re.sub(r"\\(.)", r"\1", value)
    return found


def _busy_stack(text: str) -> list[Frame]:
    """That of the first thread that is not waiting, or else of the first."""
    threads = _stacks(text)
    busy = [frames for frames in threads if not any(_WAITING.search(f.get("func", "")) for f in frames[:3])]
    return next(iter(busy or threads), [])


def _places(maps: str, adjusted: Callable[[Path, int], int]) -> Callable[[int], str]:
    """Names an address by the file that is mapped there. A call through a bad pointer reaches no code."""
    mappings = [(int(m[1], 16), int(m[2], 16), int(m[3], 16), m[4]) for m in _MAPPING.finditer(maps)]

    def place_of(address: int) -> str:
        for start, end, offset, file in mappings:
            if start <= address < end:
                if not file:
                    return "generated-code"
                return f"{Path(file).name}+{adjusted(Path(file), address - start + offset):#x}"
        return "no-code"

    return place_of


def _named(frame: Frame, place_of: Callable[[int], str], with_line: bool = False) -> str:
    name = frame.get("func", "??")
    if name == "??":
        return place_of(int(frame["addr"], 16))
    if "from" in frame:
        return f"{name} () from {frame['from']}"
    return (
        f"{name} () at {frame['file']}:{frame.get('line', 0)}"
        if with_line and "file" in frame
        else f"{name} ()"
    )


def _numbered(names: Sequence[str]) -> str:
    own = itertools.takewhile(lambda name: not _OUR_CALL.search(name), names)
    return "\n".join(f"#{n} {name}" for n, name in enumerate(own))
