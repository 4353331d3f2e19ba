"""The Vulkan runner's process: `python -m harness.runner.child DESCRIPTOR DEVICE MODE`."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.model.execution import execute, initial_memory
from harness.model.result import Result, UnsupportedError
from harness.model.shader import Shader
from harness.runner.abilities import Abilities, chosen_from, physical_devices
from harness.runner.api import VulkanError
from harness.runner.device import Device
from harness.runner.engine import Engine
from harness.runner.queue import Queue, WorkLostError
from harness.runner.serving import Handler, serve

#: A little under the shortest watchdog, which is Panfrost's.
_WATCHDOG_SECONDS = 0.4


def start(wanted: str, mode: str) -> tuple[dict[str, Any], Handler | None]:
    """The greeting has "devices" if the driver starts at all, and "error" if this device cannot be used."""
    greeting: dict[str, Any] = {}
    try:
        found = [Abilities(physical) for physical in physical_devices()]
        greeting["devices"] = [[abilities.name, abilities.uuid] for abilities in found]
        if not found:
            raise UnsupportedError("it finds no device")
        device = Device(chosen_from(found, wanted))
        if mode == "run" and not device.has_memory:
            raise UnsupportedError(f'{device.abilities.name} has no memory to run in: set mode = "compile"')
        queue = Queue(device) if mode == "run" else None
    except (VulkanError, UnsupportedError) as error:
        return greeting | {"error": str(error)}, None
    greeting |= device.abilities.describe() | {"libraries": _loaded_libraries()}
    return greeting, functools.partial(_run, device, queue)


def _run(device: Device, queue: Queue | None, shader: Shader, announce: Callable[[str], None]) -> Result:
    result = Result()
    engine = Engine(device, queue, shader, result, announce)
    try:
        if queue:
            execute(shader, engine, result)
        else:
            memory = initial_memory(shader)
            for run in shader.runs:
                engine(run, memory)
    except UnsupportedError as error:
        result.status, result.message = "unsupported", str(error)
    except VulkanError as error:
        _explain(result, error, device)
    return result


def _explain(result: Result, error: VulkanError, device: Device) -> None:
    result.status, result.message = "crash" if "DEVICE_LOST" in error.name else "error", str(error)
    if isinstance(error, WorkLostError):
        result.run_seconds += error.seconds
        if error.seconds >= _WATCHDOG_SECONDS and not device.abilities.is_cpu:
            result.status = "hang"
            result.doubt = "the device was lost late enough for a watchdog to have reset it"
    elif "OUT_OF" in error.name or "TOO_MANY" in error.name:
        if result.phase:
            result.doubt = "the driver ran out of memory, which it may"
        else:
            result.status = "unsupported"


def _loaded_libraries() -> list[str]:
    with contextlib.suppress(OSError):
        rows = [line.split(maxsplit=5) for line in Path("/proc/self/maps").read_text().splitlines()]
        return sorted({row[5] for row in rows if len(row) > 5 and ".so" in row[5]})
    return []


if __name__ == "__main__":
    serve(start)
