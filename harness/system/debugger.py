"""Backtraces, by gdb."""

import re
import shutil
from pathlib import PurePath

#: A line of gdb's or of a sanitizer's: the address, and the rest.
FRAME = re.compile(r"^\s*#\d+\s+(?:(0x[0-9a-f]+) )?(?:in )?(.+)$", re.M)
_MAPPING = re.compile(r"^\s*(0x\w+)\s+(0x\w+)\s+0x\w+\s+(0x\w+)\s+(?:[rwxps-]{4}\s+)?(/(?!memfd:).+)$", re.M)
_BACKTRACE_MARK = "--- backtrace ---"


def command() -> tuple[str, ...]:
    """The words that run a command under gdb and print where it died, or none if gdb is not installed."""
    if not shutil.which("gdb"):
        return ()
    settings = (
        "auto-load off",
        "debuginfod enabled off",
        "print frame-arguments none",
        "print thread-events off",
        "width 0",
    )
    commands = ("run", f"echo {_BACKTRACE_MARK}\\n", "backtrace 24", "info proc mappings")
    words = [word for setting in settings for word in ("-iex", f"set {setting}")]
    return (
        "gdb",
        "-batch",
        "-nx",
        *words,
        *(word for command in commands for word in ("-ex", command)),
        "--args",
    )


def backtrace_in(output: str) -> str:
    """The frames in gdb's output, with a file and an offset in place of each address that has no name."""
    text = output.partition(_BACKTRACE_MARK)[2]
    mappings = [
        (int(m[1], 16), int(m[2], 16), int(m[3], 16), PurePath(m[4]).name) for m in _MAPPING.finditer(text)
    ]
    lines = []
    for n, frame in enumerate(FRAME.finditer(text)):
        name = frame[2]
        if name.startswith("??"):
            address = int(frame[1] or "0", 16)
            places = (
                f"{file}+{address - start + offset:#x}"
                for start, end, offset, file in mappings
                if start <= address < end
            )
            name = next(places, "generated-code")
        lines.append(f"#{n} {name}")
    return "\n".join(lines)
