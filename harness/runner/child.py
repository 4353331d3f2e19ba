"""The runner's process: `python -m harness.runner.child DESCRIPTOR DEVICE`.

It answers once with what the driver offers, and then once for each shader, until its socket closes.
"""

import contextlib
import os
import pickle
import resource
import socket
import sys
import traceback
from pathlib import Path
from typing import Any

from harness.model.execution import execute
from harness.model.result import Result, UnsupportedError
from harness.model.shader import Shader
from harness.runner import protocol
from harness.runner.api import VulkanError
from harness.runner.device import Abilities, Device, physical_devices
from harness.runner.engine import Engine


def serve(channel: socket.socket, wanted: str) -> None:
    try:
        found = [Abilities(physical) for physical in physical_devices()]
        chosen = next((abilities for abilities in found if wanted.lower() in abilities.name.lower()), None)
        if chosen is None:
            names = ", ".join(abilities.name for abilities in found) or "none"
            raise UnsupportedError(f"the driver has no device named {wanted!r}; it has {names}")
        device = Device(chosen)
    except (VulkanError, UnsupportedError) as error:
        channel.sendall(protocol.answer({"error": str(error)}))
        return
    greeting = {"devices": [abilities.name for abilities in found], "libraries": _loaded_libraries()}
    channel.sendall(protocol.answer(chosen.describe() | greeting))
    stream = channel.makefile("rb")
    while payload := protocol.read_request(stream.read):
        fields = _run(device, pickle.loads(payload), channel)
        sys.stdout.flush()
        channel.sendall(protocol.answer(fields, fields.get("buffers")))


def _run(device: Device, shader: Shader, channel: socket.socket) -> dict[str, Any]:
    result = Result()
    engine = Engine(device, shader, result, lambda phase: channel.sendall(protocol.answer({"phase": phase})))
    try:
        execute(shader, engine, result)
    except UnsupportedError as error:
        result.status, result.message = "unsupported", str(error)
    except VulkanError as error:
        result.status, result.message = "crash" if "DEVICE_LOST" in error.name else "error", str(error)
    except Exception:
        return {"fault": traceback.format_exc()}
    return vars(result)


def _loaded_libraries() -> list[str]:
    with contextlib.suppress(OSError):
        rows = [line.split(maxsplit=5) for line in Path("/proc/self/maps").read_text().splitlines()]
        return sorted({row[5] for row in rows if len(row) > 5 and ".so" in row[5]})
    return []


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2])
    # A driver's exit handlers are not under test, and some hang.
    os._exit(0)
