"""Names a failure by what stays the same from one variant, run and machine to the next."""

import re
from collections import Counter

from harness.model.result import Result
from harness.system.debugger import FRAME

_LONGEST = 200
_FRAMES = 3
#: In order of how much they say. The last group that matched is the signature.
_STATEMENTS = tuple(
    re.compile(pattern, re.M)
    for pattern in (
        r"(Assertion [`'].*' failed)",
        r"(runtime error: .*)",
        r"panicked at (?:'(.*)', |.*\n(.*))",
        r"(LLVM ERROR: .*)",
        r"^\s*what\(\):\s*(.+)",
        r"(terminate called after throwing .*)",
        r"(?:ABORT|UNREACHABLE|UNIMPLEMENTED|UNSUPPORTED|FATAL|ASSERT\w*)\b[: ]*(.+)",
        r"(?:There was a compiler error|threw an exception): (.+)",
        r"SPIR-V parsing FAILED:\s+In file .*\n\s*(.+)",
    )
)
#: The C library's complaints about the heap come long after the fault, and vary with the heap.
_HEAP_DAMAGE = re.compile(r"^(?:free|malloc|realloc|munmap_chunk)\(\): |^double free|^corrupted ", re.M)
_SANITIZER = re.compile(r"ERROR: (\w+Sanitizer): ([\w-]+)")
_PLUMBING = re.compile(
    r"^(?:__|_?_GI_|abort$|raise$|gsignal$|malloc|free$|_int_|operator (?:new|delete)|std::|"
    r"mem(?:cpy|move|set)|<signal)"
)
_SYSTEM_LIBRARIES = ("libc.so", "libstdc++", "libgcc", "libpthread")
_VOLATILE = (
    (r"(?:[\w.~+-]*/)+(?=[\w.+-])", ""),
    (r"'\d+\[%[^\]]*\]'|\d+\[%[^\]]*\]|%[\w.]+", "ID"),
    (r"\b0x[0-9a-fA-F]+\b", "N"),
    (r"\b_\d+(?:_\w+)?\b", "ID"),
    (r"(?<![A-Za-z\d])-?\d+(?:\.\d+)*", "N"),
    (r"\s+", " "),
)
#: A validator complains of whatever uses a value of the wrong type, so one fault has many such messages.
MISMATCHED_TYPES = "mismatched types"
_MISMATCH = re.compile(r"(?=.*\b[Tt]ypes?\b).*\b(?:match|same|equal to|to be of)\b")
_COMPILER_SAYS = "does not compile: "
#: Where glslang starts to spell out types, which vary with the shader.
_GLSL_TYPES = re.compile(r"(?:(?<=wrong operand types)|(?<=cannot convert)| of type | ' \w| 'layout\().*")


def normalised(text: str) -> str:
    """With addresses, ids, paths and numbers taken out."""
    for pattern, replacement in _VOLATILE:
        text = re.sub(pattern, replacement, text[: 8 * _LONGEST])
    return text.strip()[:_LONGEST]


def signature(result: Result) -> str:
    if result.status == "hang":
        return "out of memory" if "memory" in result.message else "no end"
    if result.signature:
        return normalised(result.signature)
    if result.status == "invalid_output":
        return _complaint(result.message)
    stated = _stated(result.output)
    if result.status == "crash":
        return stated or result.message
    lines = [line for line in result.output.splitlines() if line.strip()]
    complaint = next((line for line in lines if "error" in line.lower()), lines[-1] if lines else "")
    return stated or normalised(complaint) or result.message


def _complaint(message: str) -> str:
    """A compiler quotes a name before its complaint, and a validator the instruction after its own."""
    if message.startswith(_COMPILER_SAYS):
        return normalised(_GLSL_TYPES.sub("", re.sub(f"(?<=^{_COMPILER_SAYS})'[^']*' : ", "", message)))
    if _MISMATCH.match(message):
        return MISMATCHED_TYPES
    return normalised(re.sub(r"^instruction \d+: | (?:%\w+ = )?Op[A-Z]\w*(?: [%\w|.-]+)*$", "", message))


def says_where(result: Result) -> bool:
    """Whether a crash names its own cause. Otherwise it needs a backtrace."""
    return bool(result.signature) or (
        bool(_stated(result.output)) and "terminate called" not in result.output
    )


def _stated(output: str) -> str:
    if found := _SANITIZER.search(output):
        return f"{found[1]} {found[2]} in {top_frames(output[found.end() :].partition(chr(10) * 2)[0])}"
    for pattern in _STATEMENTS:
        if found := pattern.search(output):
            return normalised(found[found.lastindex or 0])
    return "heap damage" if _HEAP_DAMAGE.search(output) else ""


def top_frames(backtrace: str) -> str:
    """A stripped program has no names, so its offsets stand in for them. Those hold for one build only."""
    names = []
    for frame in FRAME.finditer(backtrace):
        name = frame[2].replace("(anonymous namespace)::", "")
        while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
            name = shorter
        name = re.split(r" ?\(| /| \S+:\d", name, maxsplit=1)[0].rpartition(" ")[2]
        if name and not (_PLUMBING.match(name) or any(library in frame[2] for library in _SYSTEM_LIBRARIES)):
            names.append(name)
    repeated = sorted(
        name for name, count in Counter(names).items() if count > 3 and name != "generated-code"
    )
    if repeated:
        return f"endless recursion through {repeated[0]}"
    if names[:1] == ["generated-code"]:
        return "generated code"
    return " < ".join(names[: 1 if names and "+0x" in names[0] else _FRAMES])
