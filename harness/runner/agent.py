"""Serves a `Host` to another machine, with frames on standard input and output, until the link ends."""

import contextlib
import sys
import traceback

from fuzzcore import InputError
from harness.model.result import RunnerFaultError
from harness.runner.host import Host
from harness.runner.protocol import frame, read_frame


def main() -> None:
    with contextlib.closing(Host()) as host, contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            method, arguments = read_frame(sys.stdin.buffer.read)
            try:
                answer = "done", getattr(host, method)(*arguments)
            except RunnerFaultError as error:
                answer = "fault", str(error)
            except (InputError, OSError) as error:
                answer = "outage", str(error)
            except Exception:
                answer = "fault", traceback.format_exc()
            sys.stdout.buffer.write(frame(answer))
            sys.stdout.buffer.flush()
