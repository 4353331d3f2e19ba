"""A compiler in a long-lived runner process, which this one supervises."""

import abc
import contextlib
import pickle
import socket
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.model.result import Result, RunnerFaultError
from harness.model.shader import Shader
from harness.runner import protocol
from harness.system import debugger, process
from harness.system.tools import scratch_folder
from harness.targets.base import Options, Target, TargetError

START_SECONDS = 60
#: A runner is replaced after this many shaders, since drivers leak.
_RUNS_PER_PROCESS = 500
#: How much of each end of a failed start's output goes into the error.
_SAID = 300
_ENVIRONMENT = {
    # A cached shader would skip the compiler.
    "MESA_SHADER_CACHE_DISABLE": "true",
    "__GL_SHADER_DISK_CACHE": "0",
    "NODEVICE_SELECT": "1",
    # Only then does the loader say why it could not load a driver.
    "VK_LOADER_DEBUG": "error",
    "PYTHONPATH": str(Path(__file__).parents[2]),
}


class _Runner:
    def __init__(
        self, icd: str, arguments: Sequence[str], env: Mapping[str, str], wrapper: Sequence[str]
    ) -> None:
        self._stack = contextlib.ExitStack()
        self.scratch = scratch = self._stack.enter_context(scratch_folder())
        self._channel, theirs = socket.socketpair()
        self._stack.enter_context(self._channel)
        environment = _ENVIRONMENT | dict.fromkeys(("VK_DRIVER_FILES", "VK_ICD_FILENAMES"), icd) | dict(env)
        with theirs:
            command = [*wrapper, sys.executable, "-m", arguments[0], str(theirs.fileno()), *arguments[1:]]
            self.child = process.Child(command, scratch, environment, [theirs.fileno()])
        self._stack.callback(self.child.stop)
        self.runs = 0

    def send(self, shader: Shader) -> None:
        self._channel.settimeout(START_SECONDS)
        self._channel.sendall(protocol.request(pickle.dumps(shader)))

    def hang_up(self) -> None:
        """It ends when it has done what it was sent."""
        self._channel.shutdown(socket.SHUT_WR)

    def receive(self, deadline: float) -> dict[str, Any]:
        def read(size: int) -> bytes:
            data = bytearray()
            while len(data) < size:
                more = self.child.wait(deadline, self._channel.fileno()) and self._channel.recv(
                    size - len(data)
                )
                if not more:
                    raise EOFError
                data += more
            return bytes(data)

        return protocol.read_answer(read)

    def exit_status(self) -> int:
        with contextlib.suppress(process.LimitError):
            self.child.wait(time.monotonic() + 5)
        return self.child.stop()

    def close(self) -> None:
        self._stack.close()


class ServedTarget(Target):
    """`icd` is the one Vulkan driver that its process sees."""

    def __init__(self, name: str, icd: str, env: Mapping[str, str]) -> None:
        super().__init__(name, env)
        self.icd = icd
        self._runner: _Runner | None = None

    @abc.abstractmethod
    def _arguments(self) -> tuple[str, ...]:
        """The module that calls `harness.runner.serving.serve`, and the words for it."""

    def _greeted(self, greeting: dict[str, Any]) -> None:
        """Is told what each new runner says of itself, even if that is an error."""

    def _prepared(self, shader: Shader) -> Shader:
        """What the runner is given."""
        return shader

    def backtrace(self, shader: Shader, seconds: float, options: Options) -> str:
        return self._frames(debugger.command(), debugger.crash_frames, shader, seconds)

    def hang_backtrace(self, shader: Shader, seconds: float, options: Options) -> str:
        return self._frames(debugger.sampling_command(), debugger.sample, shader, seconds)

    def _frames(self, words: tuple[str, ...], read: debugger.Read, shader: Shader, seconds: float) -> str:
        with self._debugged(words) as runner:
            if runner is None:
                return ""
            runner.send(self._prepared(shader))
            runner.hang_up()
            return self._masked(read(runner.child, runner.scratch, seconds))

    @contextlib.contextmanager
    def _debugged(self, words: tuple[str, ...]) -> Iterator[_Runner | None]:
        """None where gdb is not installed, or is not allowed to trace."""
        self.close()
        runner = None
        with contextlib.suppress(TargetError):
            runner = self._start(words) if words else None
        try:
            yield runner
        finally:
            self.close()

    def _run(self, shader: Shader, seconds: float) -> Result:
        if self._runner and (self._runner.runs >= _RUNS_PER_PROCESS or not self._runner.child.is_alive):
            self.close()
        runner = self._runner or self._start()
        runner.runs += 1
        runner.child.output = process.Output()
        try:
            result = self._exchange(runner, self._prepared(shader), seconds)
        except BaseException:
            self.close()
            raise
        if result.status in ("crash", "hang") or (result.status == "error" and self.driver is self):
            self.close()
        result.output = str(runner.child.output)
        return self._reported(result)

    def close(self) -> None:
        if self._runner:
            self._runner.close()
            self._runner = None

    def _exchange(self, runner: _Runner, shader: Shader, seconds: float) -> Result:
        start, phase = time.monotonic(), ""
        try:
            runner.send(shader)
            while "status" not in (fields := runner.receive(start + seconds)):
                if "fault" in fields:
                    raise RunnerFaultError(fields["fault"])
                phase = fields["phase"]
            return Result(**fields)
        except process.LimitError as error:
            return Result("hang", str(error), phase=phase, run_seconds=time.monotonic() - start)
        except (EOFError, OSError, ValueError):
            status = runner.exit_status()
            result = Result(
                "crash", process.describe_exit(status), phase=phase, run_seconds=time.monotonic() - start
            )
            result.doubt = process.outside_cause(status, str(runner.child.output))
            return result

    def _start(self, wrapper: tuple[str, ...] = ()) -> _Runner:
        if not Path(self.icd).is_file():
            raise TargetError(self.name, f"the driver's file {self.icd} does not exist")
        runner = _Runner(self.icd, self._arguments(), self._whole_env, wrapper)
        try:
            greeting = runner.receive(time.monotonic() + START_SECONDS)
        except (process.LimitError, EOFError, OSError):
            greeting = {"error": f"the runner ended with {process.describe_exit(runner.exit_status())}"}
        self._greeted(greeting)
        if "error" in greeting:
            runner.close()
            said = self._masked(str(runner.child.output))
            lines = dict.fromkeys(" ".join(line.split()) for line in said.splitlines())
            cause = "; ".join([self._masked(greeting["error"]), *filter(None, lines)])
            if len(cause) > 2 * _SAID:
                cause = f"{cause[:_SAID]} … {cause[-_SAID:]}"
            raise TargetError(self.name, f"the driver {self.icd} cannot be used: {cause}")
        self._runner = runner
        return runner
