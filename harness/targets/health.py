"""Sharing a GPU between processes, and telling whether it still works."""

import contextlib
import fcntl
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from harness.model import elements
from harness.model.result import Result
from harness.model.shader import Buffer, Draw, ExpectValues, Run, Shader, Stage
from harness.readers import geometry

#: The same for every process of the machine, whatever its own temporary folder is.
_LOCK_FOLDER = Path("/tmp")


class DeviceLock:
    """Trials share a device. A failure is confirmed with the device to ourselves."""

    def __init__(self) -> None:
        self._is_held = False

    @contextlib.contextmanager
    def held(self, device: str, exclusive: bool) -> Iterator[None]:
        if self._is_held:
            yield
            return
        stem = f"shadefuzz-{os.getuid()}-{hashlib.sha256(device.encode()).hexdigest()[:16]}"
        with contextlib.ExitStack() as stack:
            gate, lock = (stack.enter_context(_opened(f"{stem}.{part}")) for part in ("gate", "lock"))
            # Whoever waits for the device holds the gate, or a stream of trials would never let it in.
            fcntl.flock(gate, fcntl.LOCK_EX)
            fcntl.flock(lock, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH)
            fcntl.flock(gate, fcntl.LOCK_UN)
            self._is_held = True
            try:
                yield
            finally:
                self._is_held = False


@contextlib.contextmanager
def _opened(name: str) -> Iterator[int]:
    descriptor = os.open(_LOCK_FOLDER / name, os.O_CREAT | os.O_RDONLY | os.O_NOFOLLOW, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def known_good_shader() -> Shader:
    """Draws a rectangle at depth 0 over a depth of 1."""
    element = elements.texel("D16_UNORM")
    buffers = {
        "corners": geometry.rectangle(-1, -1, 2, 2),
        "depth": Buffer(b"\xff\xff" * 16, element, "D16_UNORM", (4, 4, 1)),
    }
    shape = geometry.draw_of("corners", (1, 1))
    draw = Draw(
        shape.count,
        shape.topology,
        attributes=shape.attributes,
        depth_stencil="depth",
        size=(4, 4),
        state={"depthTestEnable": True, "depthWriteEnable": True, "depthCompareOp": "COMPARE_OP_ALWAYS"},
    )
    commands = (
        Run((Stage("VERTEX", "vertex"),), draw=draw),
        ExpectValues(0, "depth", 0, element, "EQ", (0,) * 16),
    )
    return Shader({"vertex": geometry.passthrough()}, "vertex", buffers, commands)


def is_healthy(result: Result) -> bool:
    return result.status in ("ok", "unsupported") and not result.failed
