"""What stays the same about a failure from one variant, run and machine to the next."""

import dataclasses
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

_FRAMES_SHOWN = 3
_RECURSION = 4
#: The signals by which a program ends itself on purpose.
ABORTS = ("SIGABRT", "SIGILL", "SIGTRAP")
#: C++ methods that only fetch or visit. Many bugs die in these, so the function that called one is the place.
_ACCESSOR = re.compile(
    r"::(?:[gsGS]et\w*|operator.*|begin|end|size|opcode|\w+_id|As[A-Z]\w*|(?:For|While)Each\w*)$"
)
#: Functions whose job is to give up, or to say so. The one that called such a helper is the place.
_HELPER = re.compile(
    r"(?:^|::|_)(?:die|bail|bug|ice|abort|panic\w*|fatal|fail(?:ed|ure)?|assert\w*|unreachable|unwind|throw|trap"
    r"|crash|terminate|err(?:or)?|log[vf]?|unimplemented|unsupported)v?(?:_|::|$)"
    r"|(?:^|::)(?:Die|Abort|Panic|Fatal|Fail|Assert|Unreachable|ReportFatal|InternalCompilerError)\w*(?:::|$)"
)
#: The C library's complaints about the heap come long after the fault, so they do not say which it is.
HEAP_DAMAGE = "heap damage"


class Frame(NamedTuple):
    """A function's name; or, in a stripped program, a file and an offset; or neither, in generated code."""

    function: str = ""
    offset: str = ""


@dataclass(frozen=True)
class Signature:
    """Text is made from these parts, and is never searched."""

    #: How it died: a signal, an exit status, a lost device or a sanitizer's verdict.
    signal: str = ""
    #: The assertion or the fatal error that it stated.
    assertion: str = ""
    #: The innermost functions of the target's own code.
    frames: tuple[str, ...] = ()
    #: The innermost of them that is more than an accessor.
    function: str = ""
    #: Where it died, if that place has no name. It holds for one build only.
    offset: str = ""
    #: The target's pass at which the failure first shows.
    stage: str = ""
    #: A refusal or a validator's complaint; or "wrong result", "no end" or "out of memory".
    message: str = ""
    #: The source file and the line that it stated. A line holds for one build only.
    file: str = ""
    line: int = 0

    @property
    def is_placed(self) -> bool:
        """Whether it says where in its own code the target failed."""
        return bool(self.function or self.file or self.offset)

    def is_like(self, other: "Signature", is_same_build: bool = True) -> bool:
        """Whether nothing tells them apart. One with no backtrace is like any other with its words."""
        if (self.assertion, self.message, self.file) != (other.assertion, other.message, other.file):
            return False
        parts: list[tuple[object, object]] = [(self.function, other.function)]
        parts += [(self.offset, other.offset), (self.line, other.line)] if is_same_build else []
        if not (self.assertion or (self.function and other.function)):
            parts.append((self.signal, other.signal))
        return all(ours == theirs for ours, theirs in parts if ours and theirs)

    def with_frames(self, frames: Sequence[Frame]) -> "Signature":
        """`frames` has only the target's own, innermost first."""
        counts = Counter(frame.function or frame.offset for frame in frames if any(frame))
        if repeated := sorted(name for name, count in counts.items() if count >= _RECURSION):
            place = f"endless recursion through {repeated[0]}"
            if any(frame.offset == repeated[0] for frame in frames):
                return dataclasses.replace(self, offset=place)
            return dataclasses.replace(self, frames=(place,), function=place)
        if not frames:
            return self
        is_abort = self.signal in ABORTS
        telling = (f for f in frames if not _ACCESSOR.search(f.function))
        own = next((f for f in telling if not (is_abort and _HELPER.search(f.function))), frames[0])
        if own.offset:
            # With no names, the frame that aborts may be a helper's, so its caller counts too.
            callers = frames[frames.index(own) :][: 1 + is_abort]
            return dataclasses.replace(self, offset=" < ".join(f.offset for f in callers if f.offset))
        if not own.function:
            return dataclasses.replace(self, frames=("generated code",))
        shown = [frame.function for frame in frames[frames.index(own) :] if frame.function]
        return dataclasses.replace(self, frames=tuple(shown[:_FRAMES_SHOWN]), function=own.function)

    def __str__(self) -> str:
        if self.assertion:
            what, where = self.assertion, self.function or self.file
        else:
            what = self.message or self.signal
            frames = " < ".join(self.frames)
            where = frames if self.function else self.file or self.stage or self.offset or frames
        return f"{what} in {where}" if where else what
