"""A Vulkan driver, in a long-lived runner process that this one supervises."""

import contextlib
import json
import pickle
import socket
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.model.result import Result
from harness.model.shader import Shader
from harness.runner import protocol
from harness.system import debugger, process
from harness.system.tools import scratch_folder
from harness.targets.base import Build, Options, Target, TargetError, digest_of, stamps_of
from harness.targets.control import complaint_about, known_answer_shader
from harness.targets.device_lock import DeviceLock
from harness.targets.requirements import addable_capabilities, lacking

_START_SECONDS = 60
#: A runner is replaced after this many shaders, since drivers leak.
_RUNS_PER_PROCESS = 500
_RECOVERY_PAUSES: tuple[float, ...] = (0, 2, 10)
_SOFTWARE = ("llvmpipe", "swiftshader")
_ENVIRONMENT = {
    # A cached shader would skip the compiler.
    "MESA_SHADER_CACHE_DISABLE": "true",
    "__GL_SHADER_DISK_CACHE": "0",
    "NODEVICE_SELECT": "1",
    "PYTHONPATH": str(Path(__file__).parents[2]),
}


class RunnerFaultError(Exception):
    """A bug in our runner, not in the driver."""


class _Runner:
    def __init__(self, icd: str, device: str, env: Mapping[str, str], wrapper: tuple[str, ...]) -> None:
        self._stack = contextlib.ExitStack()
        scratch = self._stack.enter_context(scratch_folder())
        self._channel, theirs = socket.socketpair()
        self._stack.enter_context(self._channel)
        environment = _ENVIRONMENT | dict.fromkeys(("VK_DRIVER_FILES", "VK_ICD_FILENAMES"), icd) | dict(env)
        with theirs:
            command = [*wrapper, sys.executable, "-m", "harness.runner.child", str(theirs.fileno()), device]
            self.child = process.Child(command, scratch, environment, [theirs.fileno()])
        self._stack.callback(self.child.stop)
        self.runs = 0

    def send(self, shader: Shader) -> None:
        self._channel.settimeout(_START_SECONDS)
        self._channel.sendall(protocol.request(pickle.dumps(shader)))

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


class VulkanTarget(Target):
    kind = "vulkan"
    runs_shaders = True

    def __init__(self, name: str, icd: str, device: str = "", env: Mapping[str, str] = {}) -> None:
        super().__init__(name)
        self.icd, self.device, self.env = icd, device, env
        self._runner: _Runner | None = None
        self._greeting: dict[str, Any] = {}
        self._lock = DeviceLock()
        self._was_lost = False
        #: Of the driver's files, when the latest runner started and when it last computed a known answer.
        self._stamps: list[tuple[str, int, int]] = []
        self._checked_stamps: list[tuple[str, int, int]] = []
        self._files: list[str] = []

    @property
    def greeting(self) -> dict[str, Any]:
        """What the runner said about its driver. A driver that has been replaced gets a new runner."""
        if not self._greeting or stamps_of(self._files) != self._stamps:
            self.close()
            self._start()
        return self._greeting

    @property
    def driver(self) -> Target:
        return self

    @property
    def is_gpu(self) -> bool:
        return not str(self.greeting["device"]).lower().startswith(_SOFTWARE)

    @property
    def capabilities(self) -> tuple[str, ...]:
        return addable_capabilities(self.greeting["features"])

    def alone(self) -> contextlib.AbstractContextManager[None]:
        return self._lock.held(self.greeting["device"], exclusive=True) if self.is_gpu else super().alone()

    @property
    def build(self) -> Build:
        greeting = self.greeting
        version = f"{greeting['device']}, {greeting['driver']}"
        digest = digest_of(self._files[1:], version, sorted(self.env.items()))
        return Build(version, digest, tuple(greeting["features"]))

    def run(self, shader: Shader, seconds: float, options: Options = ()) -> Result:
        if shader.cannot_run:
            return Result("unsupported", shader.cannot_run)
        if missing := lacking(shader, frozenset(self.greeting["features"])):
            return Result("unsupported", f"the device lacks {missing}")
        if shader.mode == "run" and self._checked_stamps != self._stamps:
            self.check_health()
        if not self.is_gpu:
            return self._run(shader, seconds)
        with self._lock.held(self.greeting["device"], exclusive=False):
            if self._was_lost:
                self.check_health()
            result = self._run(shader, seconds)
        self._was_lost = result.status in ("crash", "hang")
        return result

    def check_health(self) -> None:
        """No result counts until the device has computed a known answer.

        One hang can leave a GPU broken for a while, and every later shader would then look like a bug.
        """
        for pause in _RECOVERY_PAUSES if self._was_lost else (0,):
            time.sleep(pause)
            try:
                result = self._run(known_answer_shader(), _START_SECONDS)
            except TargetError as error:
                result = Result("crash", str(error))
            complaint = complaint_about(result) or (result.message if result.status != "ok" else "")
            if not complaint:
                self._checked_stamps, self._was_lost = self._stamps, False
                return
            self.close()
        self._checked_stamps = []
        raise TargetError(self.name, f"it is unwell: {complaint}")

    def backtrace(self, shader: Shader, seconds: float, options: Options) -> str:
        if not (words := debugger.command()):
            return ""
        self.close()
        try:
            self._start(words)
            return debugger.backtrace_in(self._run(shader, seconds).output)
        except TargetError:
            return ""  # gdb may not be allowed to trace here.
        finally:
            self.close()

    def _run(self, shader: Shader, seconds: float) -> Result:
        if self._runner and (self._runner.runs >= _RUNS_PER_PROCESS or not self._runner.child.is_alive):
            self.close()
        runner = self._runner or self._start()
        runner.runs += 1
        runner.child.output = process.Output()
        try:
            result = self._exchange(runner, shader, seconds)
        except BaseException:
            self.close()
            raise
        if result.status not in ("ok", "unsupported"):
            self.close()
        result.output = str(runner.child.output)
        return result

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
            result.doubt = process.outside_cause(status)
            return result

    def _start(self, wrapper: tuple[str, ...] = ()) -> _Runner:
        if not Path(self.icd).is_file():
            raise TargetError(self.name, f"the driver's file {self.icd} does not exist")
        runner = _Runner(self.icd, self.device, self.env, wrapper)
        try:
            greeting = runner.receive(time.monotonic() + _START_SECONDS)
        except (process.LimitError, EOFError, OSError):
            greeting = {"error": f"the runner ended: {str(runner.child.output).strip()[-400:]}"}
        if "error" in greeting:
            runner.close()
            raise TargetError(self.name, f"the driver {self.icd} cannot be used: {greeting['error']}")
        self._runner, self._greeting = runner, greeting
        self._files = [self.icd, *self._driver_libraries()]
        self._stamps = stamps_of(self._files)
        return runner

    def _driver_libraries(self) -> list[str]:
        """The driver's own library, and the compiler that it has loaded."""
        library = Path(json.loads(Path(self.icd).read_bytes())["ICD"]["library_path"]).name.partition(".so")[
            0
        ]
        names = (library, "libLLVM", "libnvidia-glvkspirv", "libnvidia-gpucomp")
        return [file for file in self._greeting["libraries"] if Path(file).name.startswith(names)]
