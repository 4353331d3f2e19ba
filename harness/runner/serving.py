"""The loop of a process that holds a compiler for its parent. Its first argument is its socket."""

import os
import pickle
import resource
import socket
import sys
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from harness.model.result import Result
from harness.model.shader import Shader
from harness.runner import protocol

#: Is given a shader, and a function that tells the parent which phase has begun.
Handler = Callable[[Shader, Callable[[str], None]], Result]


def serve(start: Callable[..., tuple[dict[str, Any], Handler | None]]) -> NoReturn:
    """Answers once with `start`'s greeting, and then once for each shader, until the socket closes."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    channel = socket.socket(fileno=int(sys.argv[1]))
    greeting, handler = start(*sys.argv[2:])
    channel.sendall(protocol.answer(greeting))
    stream = channel.makefile("rb")

    def announce(phase: str) -> None:
        channel.sendall(protocol.answer({"phase": phase}))

    while handler and (payload := protocol.read_request(stream.read)):
        try:
            fields = vars(handler(pickle.loads(payload), announce))
        except Exception:
            fields = {"fault": traceback.format_exc()}
        sys.stdout.flush()
        channel.sendall(protocol.answer(fields, fields.get("buffers")))
    # A driver's exit handlers are not under test, and some hang.
    os._exit(0)
