"""The loop of a process that holds a compiler for its parent. Its first argument is its socket.

It has a socket of its own, because drivers print to stdout.
"""

import contextlib
import os
import resource
import socket
import sys
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from harness.model.result import Result
from harness.runner.protocol import frame, read_frame

#: Is given a request, and a function that tells the parent which phase has begun.
Handler = Callable[[Any, Callable[[str], None]], Result]


def serve(start: Callable[..., tuple[dict[str, Any], Handler | None]]) -> NoReturn:
    """Answers once with `start`'s greeting, and then once for each request, until the socket closes."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    channel = socket.socket(fileno=int(sys.argv[1]))
    greeting, handler = start(*sys.argv[2:])
    channel.sendall(frame(greeting))
    stream = channel.makefile("rb")

    def announce(phase: str) -> None:
        channel.sendall(frame({"phase": phase}))

    with contextlib.suppress(EOFError):
        while handler:
            request = read_frame(stream.read)
            try:
                answer: object = handler(request, announce)
            except Exception:
                answer = {"fault": traceback.format_exc()}
            sys.stdout.flush()
            channel.sendall(frame(answer))
    # A driver's exit handlers are not under test, and some hang.
    os._exit(0)
