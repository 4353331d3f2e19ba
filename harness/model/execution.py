"""Carries out a shader's commands, with any engine that can do a `Run`."""

from collections.abc import Callable

from harness.model import expectations
from harness.model.result import Result
from harness.model.shader import Copy, Run, Shader, Write

Memory = dict[str, bytearray]


def initial_memory(shader: Shader) -> Memory:
    return {name: bytearray(buffer.data) for name, buffer in shader.buffers.items()}


def change(memory: Memory, command: Write | Copy) -> None:
    if isinstance(command, Copy):
        memory[command.buffer] = memory[command.source].copy()
    else:
        data = command.data * command.times
        memory[command.buffer][command.offset : command.offset + len(data)] = data


def execute(shader: Shader, engine: Callable[[Run, Memory], None], result: Result) -> None:
    """Fills in the result's buffers and expectations."""
    memory = initial_memory(shader)
    for command in shader.commands:
        if isinstance(command, Run):
            engine(command, memory)
        elif isinstance(command, Write | Copy):
            change(memory, command)
        elif cause := expectations.complaint(command, shader.buffers, memory):
            result.failed.append(cause)
        else:
            result.passed += 1
    result.buffers = {name: bytes(memory[name]) for name in shader.results}
