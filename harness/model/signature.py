"""What stays the same about a failure from one variant, run and machine to the next."""

import dataclasses
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

_FRAMES_SHOWN = 3
_RECURSION = 4
#: C++ methods that only fetch or visit. Many bugs die in these, so the function that called one is the place.
_ACCESSOR = re.compile(
    r"::(?:[gsGS]et\w*|operator.*|begin|end|size|opcode|\w+_id|As[A-Z]\w*|(?:For|While)Each\w*)$"
)
MISMATCHED_TYPES = "mismatched types"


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

    @property
    def place(self) -> str:
        """Where in its source the target failed, whoever called that code."""
        return self.assertion or self.function

    @property
    def without_stage(self) -> "Signature":
        return dataclasses.replace(self, stage="")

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
        own = next((frame for frame in frames if not _ACCESSOR.search(frame.function)), frames[0])
        if own.offset:
            return dataclasses.replace(self, offset=own.offset)
        if not own.function:
            return dataclasses.replace(self, frames=("generated code",))
        shown = [frame.function for frame in frames[frames.index(own) :] if frame.function]
        return dataclasses.replace(self, frames=tuple(shown[:_FRAMES_SHOWN]), function=own.function)

    def __str__(self) -> str:
        if self.assertion:
            return self.assertion
        where = (
            " < ".join(self.frames) if self.function else self.stage or self.offset or "".join(self.frames)
        )
        what = self.message or self.signal
        return f"{what} in {where}" if where else what
