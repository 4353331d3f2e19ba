"""What a target did with a shader."""

from dataclasses import dataclass, field
from typing import Literal

#: "error" is a refusal with a message. "invalid_output" is a tool that wrote something invalid.
Status = Literal["ok", "crash", "hang", "error", "unsupported", "invalid_output"]


class UnsupportedError(Exception):
    """The shader needs something that the target lacks. That is nobody's bug."""


class RunnerFaultError(Exception):
    """A bug in our runner, not in the driver."""


@dataclass
class Result:
    status: Status = "ok"
    message: str = ""
    #: The start and the end of what the target printed.
    output: str = ""
    #: What the target was doing when it ended: "compile" or "run".
    phase: str = ""
    #: The buffers that the shader may have changed. None if the target did not run it.
    buffers: dict[str, bytes] | None = None
    passed: int = 0
    #: One message for each expectation that failed.
    failed: list[str] = field(default_factory=list)
    compile_seconds: float = 0.0
    run_seconds: float = 0.0
    #: The driver that this result is from, if it only ran a tool's output to check it.
    checker: str = ""
    #: Whether a stand-in for the usual checker finds that the tool has kept its input's result. Its buffers
    #: then show no wrong result, though they may be rounded unlike the usual checker's.
    is_like_input: bool = False
    #: Why this failure may not be the target's doing, however often it repeats. It is never confirmed.
    doubt: str = ""
    #: The words of the output that the target's own settings pick to tell this failure from others.
    signature: str = ""
    #: The number of the target's step that it ended in, from 0.
    step: int = 0

    @property
    def seconds(self) -> float:
        return self.compile_seconds + self.run_seconds

    @property
    def is_checked(self) -> bool:
        """Whether there are values to hold to an oracle, or some have met their expectations."""
        return self.buffers is not None or bool(self.passed)
