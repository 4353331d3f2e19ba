"""Names a failure by what stays the same from one variant, run and machine to the next."""

import dataclasses
import re

from harness.model.result import Result
from harness.model.signature import ABORTS, HEAP_DAMAGE, Frame, Signature

#: A line of a backtrace, ours or a sanitizer's: the address, and the rest.
_FRAME = re.compile(r"^\s*#\d+\s+(?:(0x[0-9a-f]+) )?(?:in )?(.+)$", re.M)
_LONGEST = 200
#: What a terminal takes for a colour or a link.
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\].*?(?:\x07|\x1b\\)|\([0-~])")
#: In order of how much they say. The last group that matched is the signature.
_STATEMENTS = tuple(
    re.compile(pattern, re.M)
    for pattern in (
        r"(Assertion [`'].*' failed)",
        r"(runtime error: .*)",
        r"panicked at (?:'(.*)', .*|.*\n(.*))",
        r"(LLVM ERROR: .*)",
        r"internal compiler error: (?:\s*=+\n.*\n=+\n\S* error: )?(.*\S)",
        r"ACO ERROR:\s+In file .*\n\s*([^:\n]+)",
        r"(NIR validation failed.*)",
        r"^\s*what\(\):\s*(.+)",
        r"(?:ABORT|UNREACHABLE|UNIMPLEMENTED|UNSUPPORTED|FATAL|ASSERT\w*)\b[: ]*(.+)",
        r"(?:There was a compiler error|threw an exception): (.+)",
        r"SPIR-V parsing FAILED:\s+In file .*\n\s*(.+)",
    )
)
#: A place in the target's source. Rust has many files of one name, so those keep their folder.
_SOURCE_LINE = re.compile(
    r"((?:[\w-]+/(?=(?:mod|lib|main)\.rs))?[\w.+-]+\.(?:c|cc|cpp|cxx|h|hh|hpp|inc|inl|rs|go|zig))[:(](\d{1,9})"
)
_ASSERTING_FUNCTION = re.compile(r":\d+: (.+?): Assertion [`']")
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
    r"mem(?:cpy|move|set)|<signal|no-code$)"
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
        return Signature(assertion=picked) if result.status == "crash" else Signature(message=picked)
    if result.status == "invalid_output":
        return Signature(message=_complaint(message))
    if result.status == "crash":
        return _of_crash(output, message)
    stated = _stated(output)
    words = stated.assertion or normalised(_cause_in(output)) or message
    return dataclasses.replace(stated, assertion="", message=words)


def _telling_lines(output: str) -> list[str]:
    """Those that are more than a heading, or else the last. There is always one."""
    lines = [line.strip() for line in output.splitlines() if re.search(r"\w", line)]
    return [line for line in lines if not _HEADING.fullmatch(line)] or lines[-1:] or [""]


def _cause_in(output: str) -> str:
    """The line of a refusal that says most about why."""
    lines, telling = [line.strip() for line in output.splitlines()], _telling_lines(output)
    if _CHAIN_OF_CAUSES.search(output):
        return telling[-1]
    first = next((n for n, line in enumerate(lines) if "error" in line.lower()), len(lines))
    return next((line for line in lines[first:] if line in telling), telling[-1])


def _of_crash(output: str, signal: str) -> Signature:
    if found := _SANITIZER.search(output):
        first_stack = output[found.end() :].partition("\n\n")[0]
        return Signature(f"{found[1]} {found[2]}").with_frames(own_frames(first_stack))
    if _HEAP_DAMAGE.search(output):
        return Signature(signal, HEAP_DAMAGE)
    stated = _stated(output)
    if not stated.assertion and signal in ABORTS:
        # A program that gives up on purpose says why with its last words.
        stated = _placed(normalised(last := _telling_lines(output)[-1]), last)
    return dataclasses.replace(stated, signal=signal)


def _complaint(message: str) -> str:
    """A compiler quotes a name before its complaint, and a validator the instruction after its own."""
    if message.startswith(_COMPILER_SAYS):
        return normalised(_GLSL_TYPES.sub("", re.sub(f"(?<=^{_COMPILER_SAYS})'[^']*' : ", "", message)))
    return normalised(re.sub(r"^instruction \d+: | (?:%\w+ = )?Op[A-Z]\w*(?: [%\w|.-]+)*$", "", message))


def _stated(output: str) -> Signature:
    """An assertion or a fatal error, with the place that its lines give."""
    for pattern in _STATEMENTS:
        if found := pattern.search(output):
            lines = output[output.rfind("\n", 0, found.start()) + 1 : found.end()]
            return _placed(normalised(found[found.lastindex or 0]), lines)
    return Signature()


def _placed(assertion: str, lines: str) -> Signature:
    source, function = _SOURCE_LINE.search(lines), _ASSERTING_FUNCTION.search(lines)
    file, line = (source[1], int(source[2])) if source else ("", 0)
    return Signature(
        "", assertion, function=_bare_name(function[1]) if function else "", file=file, line=line
    )


def _bare_name(text: str) -> str:
    """A function's name, without its type, arguments and templates."""
    name = text.replace("(anonymous namespace)::", "")
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    return re.split(r" ?\(| /| \S+:\d", name, maxsplit=1)[0].rpartition(" ")[2].lstrip("*&")


def own_frames(backtrace: str) -> list[Frame]:
    """Those of the target's own code, without arguments and templates."""
    frames = []
    for line in _FRAME.finditer(backtrace):
        name = _bare_name(line[2])
        if not name or _PLUMBING.match(name) or any(library in line[2] for library in _SYSTEM_LIBRARIES):
            continue
        frames.append(
            Frame() if name == "generated-code" else Frame(offset=name) if "+0x" in name else Frame(name)
        )
    return frames
