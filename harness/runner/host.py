"""The machine that a runner is on: it starts and watches the runner, and looks at the compiler's files."""

import contextlib
import json
import socket
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.model.result import Result, RunnerFaultError
from harness.runner.protocol import frame, read_frame
from harness.system import debugger, process
from harness.system.files import Stamps, digests_of, stamps_of
from harness.system.libraries import linked_libraries
from harness.system.tools import scratch_folder

START_SECONDS = 60
#: A runner is replaced after this many requests, since drivers leak.
_RUNS_PER_PROCESS = 500
_ENVIRONMENT = {
    # A cached shader would skip the compiler.
    "MESA_SHADER_CACHE_DISABLE": "true",
    "__GL_SHADER_DISK_CACHE": "0",
    "NODEVICE_SELECT": "1",
    # Only then does the loader say why it could not load a driver.
    "VK_LOADER_DEBUG": "error",
    "PYTHONPATH": str(Path(__file__).parents[2]),
}
#: The compilers that drivers load.
_COMPILERS = ("libLLVM", "libnvidia-glvkspirv", "libnvidia-gpucomp")


class _Runner:
    def __init__(self, arguments: Sequence[str], env: Mapping[str, str], wrapper: Sequence[str]) -> None:
        self._stack = contextlib.ExitStack()
        self.scratch = scratch = self._stack.enter_context(scratch_folder())
        self._channel, theirs = socket.socketpair()
        self._stack.enter_context(self._channel)
        with theirs:
            command = [*wrapper, sys.executable, "-m", arguments[0], str(theirs.fileno()), *arguments[1:]]
            self.child = process.Child(command, scratch, _ENVIRONMENT | dict(env), [theirs.fileno()])
        self._stack.callback(self.child.stop)
        self.runs = 0

    def send(self, request: object) -> None:
        self._channel.settimeout(START_SECONDS)
        self._channel.sendall(frame(request))

    def hang_up(self) -> None:
        """It ends when it has done what it was sent."""
        self._channel.shutdown(socket.SHUT_WR)

    def receive(self, deadline: float) -> Any:
        def read(size: int) -> bytes:
            data = bytearray()
            while len(data) < size and self.child.wait(deadline, self._channel.fileno()):
                if not (more := self._channel.recv(size - len(data))):
                    break
                data += more
            return bytes(data)

        return read_frame(read)

    def exit_status(self) -> int:
        with contextlib.suppress(process.LimitError):
            self.child.wait(time.monotonic() + 5)
        return self.child.stop()

    def close(self) -> None:
        self._stack.close()


class Host:
    """This machine. All that its methods take and give fits a frame, so they can be called from another.

    `arguments` are a module that calls `harness.runner.serving.serve`, and the words for it.
    """

    #: Whether its runners can share memory with the caller.
    is_here = True

    def __init__(self) -> None:
        self._runner: _Runner | None = None

    def start(
        self, arguments: Sequence[str], env: dict[str, str], wrapper: Sequence[str] = ()
    ) -> dict[str, Any]:
        """A new runner's greeting. One that cannot start has "error" in it, and what it "said"."""
        self.close()
        runner = _Runner(arguments, env, wrapper)
        try:
            greeting: dict[str, Any] = runner.receive(time.monotonic() + START_SECONDS)
        except (process.LimitError, EOFError, OSError):
            greeting = {"error": f"the runner ended with {process.describe_exit(runner.exit_status())}"}
        if "error" in greeting:
            runner.close()
            return greeting | {"said": str(runner.child.output)}
        self._runner = runner
        return greeting

    def run(self, request: object, seconds: float) -> Result | None:
        """None if a runner has to be started first."""
        runner = self._runner
        if runner is None or runner.runs >= _RUNS_PER_PROCESS or not runner.child.is_alive:
            return None
        runner.runs += 1
        runner.child.output = process.Output()
        try:
            result = _exchange(runner, request, seconds)
        except BaseException:
            self.close()
            raise
        if result.status in ("crash", "hang"):
            self.close()
        result.output = str(runner.child.output).replace(f"{runner.scratch}/", "")
        return result

    def frames(
        self, arguments: Sequence[str], env: dict[str, str], request: object, seconds: float, is_hang: bool
    ) -> str:
        """Empty where gdb is not installed, or is not allowed to trace."""
        words, read = debugger.watching(is_hang)
        try:
            if not words or "error" in self.start(arguments, env, words):
                return ""
            assert self._runner
            self._runner.send(request)
            self._runner.hang_up()
            return read(self._runner.child, self._runner.scratch, seconds)
        finally:
            self.close()

    def close(self) -> None:
        if self._runner:
            self._runner.close()
            self._runner = None

    def stamps(self, files: Sequence[str]) -> Stamps:
        return stamps_of(files)

    def digests(self, files: Sequence[str]) -> list[str]:
        return digests_of(files)

    def driver_files(
        self, icd: str, loaded: Sequence[str], env: dict[str, str]
    ) -> tuple[list[str], list[str]]:
        """Of the libraries that a runner has loaded: the driver and its compiler, and those they link to."""
        library = Path(json.loads(Path(icd).read_bytes())["ICD"]["library_path"]).name.partition(".so")[0]
        own = [file for file in loaded if Path(file).name.startswith((library, *_COMPILERS))]
        return own, linked_libraries(own, env)


def _exchange(runner: _Runner, request: object, seconds: float) -> Result:
    start, phase = time.monotonic(), ""
    try:
        runner.send(request)
        while not isinstance(answer := runner.receive(start + seconds), Result):
            if "fault" in answer:
                raise RunnerFaultError(answer["fault"])
            phase = answer["phase"]
        return answer
    except process.LimitError as error:
        return Result("hang", str(error), phase=phase, run_seconds=time.monotonic() - start)
    except (EOFError, OSError):
        status = runner.exit_status()
        result = Result("crash", process.describe_exit(status), phase=phase)
        result.run_seconds = time.monotonic() - start
        result.doubt = process.outside_cause(status, str(runner.child.output))
        return result
