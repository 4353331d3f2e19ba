"""Names a failure by what stays the same from one variant, run and machine to the next."""

import re

from harness.model.result import Result
from harness.model.signature import MISMATCHED_TYPES, Frame, Signature
from harness.system.debugger import FRAME

_LONGEST = 200
#: What a terminal takes for a colour or a link.
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\].*?(?:\x07|\x1b\\)|\([0-~])")
#: In order of how much they say. The last group that matched is the signature.
_STATEMENTS = tuple(
    re.compile(pattern, re.M)
    for pattern in (
        r"(Assertion [`'].*' failed)",
        r"(runtime error: .*)",
        r"panicked at (?:'(.*)', |.*\n(.*))",
        r"(LLVM ERROR: .*)",
        r"ACO ERROR:\s+In file .*\n\s*([^:\n]+)",
        r"(NIR validation failed.*)",
        r"^\s*what\(\):\s*(.+)",
        r"(?:ABORT|UNREACHABLE|UNIMPLEMENTED|UNSUPPORTED|FATAL|ASSERT\w*)\b[: ]*(.+)",
        r"(?:There was a compiler error|threw an exception): (.+)",
        r"SPIR-V parsing FAILED:\s+In file .*\n\s*(.+)",
    )
)
#: The C library's complaints about the heap come long after the fault, and vary with the heap.
_HEAP_DAMAGE = re.compile(r"^(?:free|malloc|realloc|munmap_chunk)\(\): |^double free|^corrupted ", re.M)
#: Rust's and Python's reports end with the first cause.
_CHAIN_OF_CAUSES = re.compile(r"^\s*(?:Caused by|Traceback \(most recent)", re.M)
#: A line that says only that something failed, or where, or that introduces the next.
_HEADING = re.compile(
    r"(?:\W|\d|\b(?:errors?|fatal|failed|failure|validation|compil\w+|shader|generated|internal|aborting)\b)*"
    r"|.*:|In file \S+",
    re.I,
)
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
    (r"\bBB\d+\b", "a block"),
    (r"\b_\d+(?:_\w+)?\b", "ID"),
    (r"(?<![A-Za-z\d])-?\d+(?:\.\d+)*", "N"),
    (r"\s+", " "),
)
#: A validator complains of whatever uses a value of the wrong type, so one fault has many such messages.
_MISMATCH = re.compile(r"(?=.*\b[Tt]ypes?\b).*\b(?:match|same|equal to|to be of)\b")
_COMPILER_SAYS = "does not compile: "
#: Where glslang starts to spell out types, which vary with the shader.
_GLSL_TYPES = re.compile(r"(?:(?<=wrong operand types)|(?<=cannot convert)| of type | ' \w| 'layout\().*")


def normalised(text: str) -> str:
    """With addresses, ids, paths and numbers taken out."""
    for pattern, replacement in _VOLATILE:
        text = re.sub(pattern, replacement, text[: 8 * _LONGEST])
    return text.strip()[:_LONGEST]


def signature(result: Result) -> Signature:
    """Without the frames that only a debugger can give."""
    output, message = _ESCAPES.sub("", result.output), _ESCAPES.sub("", result.message)
    if result.status == "hang":
        return Signature(message="out of memory" if "memory" in message else "no end")
    if picked := normalised(_ESCAPES.sub("", result.signature)):
        return Signature(message, picked) if result.status == "crash" else Signature(message=picked)
    if result.status == "invalid_output":
        return Signature(message=_complaint(message))
    if result.status == "crash":
        return _of_crash(output, message)
    return Signature(message=_stated(output) or normalised(_cause_in(output)) or message)


def _cause_in(output: str) -> str:
    """The line of a refusal that says most about why."""
    lines = [line.strip() for line in output.splitlines() if re.search(r"\w", line)]
    telling = [line for line in lines if not _HEADING.fullmatch(line)]
    if not telling or _CHAIN_OF_CAUSES.search(output):
        return (telling or lines or [""])[-1]
    first = next((n for n, line in enumerate(lines) if "error" in line.lower()), len(lines))
    return next((line for line in lines[first:] if line in telling), telling[-1])


def _of_crash(output: str, signal: str) -> Signature:
    if found := _SANITIZER.search(output):
        first_stack = output[found.end() :].partition("\n\n")[0]
        return Signature(f"{found[1]} {found[2]}").with_frames(own_frames(first_stack))
    if _HEAP_DAMAGE.search(output):
        return Signature(signal, "heap damage")
    # An uncaught exception's text, such as "vector::at", is the same wherever it is thrown.
    return Signature(signal, "" if "terminate called" in output else _stated(output))


def _complaint(message: str) -> str:
    """A compiler quotes a name before its complaint, and a validator the instruction after its own."""
    if message.startswith(_COMPILER_SAYS):
        return normalised(_GLSL_TYPES.sub("", re.sub(f"(?<=^{_COMPILER_SAYS})'[^']*' : ", "", message)))
    if _MISMATCH.match(message):
        return MISMATCHED_TYPES
    return normalised(re.sub(r"^instruction \d+: | (?:%\w+ = )?Op[A-Z]\w*(?: [%\w|.-]+)*$", "", message))


def _stated(output: str) -> str:
    for pattern in _STATEMENTS:
        if found := pattern.search(output):
            return normalised(found[found.lastindex or 0])
    return ""


def own_frames(backtrace: str) -> list[Frame]:
    """Those of the target's own code, without arguments and templates."""
    frames = []
    for line in FRAME.finditer(backtrace):
        name = line[2].replace("(anonymous namespace)::", "")
        while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
            name = shorter
        name = re.split(r" ?\(| /| \S+:\d", name, maxsplit=1)[0].rpartition(" ")[2]
        if not name or _PLUMBING.match(name) or any(library in line[2] for library in _SYSTEM_LIBRARIES):
            continue
        frames.append(
            Frame() if name == "generated-code" else Frame(offset=name) if "+0x" in name else Frame(name)
        )
    return frames
