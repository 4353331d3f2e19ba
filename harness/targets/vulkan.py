"""A Vulkan driver, which runs shaders or only compiles them."""

import contextlib
import dataclasses
import json
import os
import shlex
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from fuzzcore import InputError
from harness.model.control import complaint_about, known_answer_shader
from harness.model.result import Result, UnsupportedError
from harness.model.shader import Shader
from harness.runner.host import START_SECONDS, Host
from harness.runner.protocol import NOT_DONE
from harness.system.config import Tools
from harness.system.environment import HIDDEN
from harness.system.files import Stamps
from harness.targets import device_limits, subgroup_sizes
from harness.targets.base import Build, Options, Target, TargetError, digest_of
from harness.targets.consuming import with_outputs_consumed
from harness.targets.device_lock import DeviceLock, lock_folder
from harness.targets.remote import RemoteHost
from harness.targets.requirements import addable_capabilities, lacking
from harness.targets.served import Served

_RECOVERY_PAUSES: tuple[float, ...] = (0, 2, 10)
_RUNS_NOTHING = 'it accepts work and runs none, as under a drm-shim: set mode = "compile"'
#: What each compile-only driver said, and its files then. It has no device to lose, so only they can change.
_known_compilers: dict[str, tuple[dict[str, Any], list[str], Stamps]] = {}
RENDER_NODES = Path("/dev/dri")


def closed_render_nodes() -> list[str]:
    """A driver that may not open its GPU just finds none."""
    return [str(node) for node in RENDER_NODES.glob("renderD*") if not os.access(node, os.R_OK | os.W_OK)]


class VulkanTarget(Served, Target):
    kind = "vulkan"

    def __init__(
        self,
        name: str,
        icd: str,
        device: str = "",
        env: Mapping[str, str] = {},
        mode: Literal["run", "compile"] = "run",
        tools: Tools = Tools(),  # noqa: B008
        through: Sequence[str] = (),
    ) -> None:
        """`through` is a command that runs another on the driver's machine, if that is not this one."""
        super().__init__(name, env)
        self.icd, self.device, self.mode, self._tools, self._through = icd, device, mode, tools, through
        self._host = RemoteHost(name, through) if through else Host()
        self._key = repr((icd, device, mode, sorted(env.items()), through))
        #: With the driver's files, and their stamps when the latest runner started.
        self._greeting, self._files, self._stamps = _known_compilers.get(self._key, ({}, [], []))
        #: Those when it last computed a known answer.
        self._checked_stamps: Stamps = []
        self._lock = DeviceLock()
        self._was_lost = False
        #: The name and the UUID of each of the driver's devices. None until the driver has started.
        self.devices: list[list[str]] | None = None

    @property
    def greeting(self) -> dict[str, Any]:
        """What the runner said about its driver. A driver that has been replaced gets a new runner."""
        if not self._greeting or self._host.stamps(self._files) != self._stamps:
            self.close()
            self._start()
        return self._greeting

    @property
    def runs_shaders(self) -> bool:
        return self.mode == "run"

    @property
    def driver(self) -> Target:
        return self

    @property
    def is_gpu(self) -> bool:
        return not self.greeting["is_cpu"] and self.runs_shaders

    @property
    def capabilities(self) -> tuple[str, ...]:
        return addable_capabilities(self.greeting["features"])

    def alone(self) -> contextlib.AbstractContextManager[None]:
        return self._locked(exclusive=True)

    @property
    def own_build(self) -> Build:
        greeting = self.greeting
        version = f"{greeting['device']}, {greeting['driver']}"
        settings = sorted(self._whole_env.items())
        if not self.runs_shaders:
            settings.append(("mode", self.mode))
        return Build(
            version, digest_of(greeting["digests"], (version, settings)), tuple(greeting["features"])
        )

    @property
    def family(self) -> str:
        return str(self.greeting["driver"]).partition(" ")[0]

    @property
    def libraries(self) -> list[str]:
        return list(self.greeting["libraries"])

    def describe(self) -> dict[str, str]:
        greeting = self.greeting
        found = {"through": shlex.join(self._through), "driver": self.icd}
        found |= {"libraries": " ".join(greeting["own_libraries"]), "UUID": greeting["uuid"]}
        if self.is_gpu:
            found["locked in"] = str(lock_folder())
        limits = greeting["limits"]
        return found | {"limits": " ".join(f"{name}={_word(limits[name])}" for name in device_limits.SHOWN)}

    def config_text(self) -> str:
        settings = {"kind": self.kind, "icd": self.icd, "device": self.device, "mode": self.mode}
        settings |= dataclasses.asdict(self.rules)
        lines = [f"[targets.{_quoted(self.name)}]"]
        lines += [f"{name} = {_quoted(value)}" for name, value in settings.items() if value]
        lines += [f"through = [{', '.join(map(_quoted, self._through))}]"] * bool(self._through)
        for name, value in self.env.items():
            line = f"env.{_quoted(name)} = {_quoted(value)}"
            lines.append(f"# Fill in your own value: {line}" if value == HIDDEN else line)
        return "\n".join(lines) + "\n"

    def run(self, shader: Shader, seconds: float, options: Options = ()) -> Result:
        if shader.cannot_run:
            return Result("unsupported", shader.cannot_run)
        greeting = self.greeting
        try:
            if missing := lacking(shader, frozenset(greeting["features"]), self._tools):
                return Result("unsupported", f"the device lacks {missing}")
            if excess := device_limits.exceeded(shader, greeting["limits"]):
                return Result("unsupported", excess)
        except UnsupportedError as error:
            return Result("unsupported", str(error))
        if self._checked_stamps != self._stamps and (shader.mode == "run" or not self.runs_shaders):
            self.check_health()
        with self._locked(exclusive=False):
            if self._was_lost:
                self.check_health()
            result = self._run(shader, seconds)
        self._was_lost = self.is_gpu and result.status in ("crash", "hang")
        return result

    def check_health(self) -> None:
        """No result counts until the device has computed a known answer.

        One hang can leave a GPU broken for a while, and every later shader would then look like a bug.
        """
        for pause in _RECOVERY_PAUSES if self.is_gpu and self._was_lost else (0,):
            time.sleep(pause)
            try:
                with self._locked(exclusive=False):
                    result = self._run(known_answer_shader(), START_SECONDS)
            except TargetError as error:
                result = Result("crash", str(error))
            complaint = complaint_about(result) or (result.message if result.status != "ok" else "")
            if not complaint:
                self._checked_stamps, self._was_lost = self._stamps, False
                return
            if result.message == NOT_DONE and not self._was_lost:
                complaint = _RUNS_NOTHING
            self.close()
        self._checked_stamps = []
        raise TargetError(self.name, f"it is unwell: {complaint}")

    def backtrace(self, shader: Shader, seconds: float, options: Options, step: int, is_hang: bool) -> str:
        self.greeting  # noqa: B018
        return self._frames(self._prepared(shader), seconds, is_hang)

    def _locked(self, exclusive: bool) -> contextlib.AbstractContextManager[None]:
        if not self.is_gpu:
            return contextlib.nullcontext()
        return self._lock.held(shlex.join([*self._through, self._greeting["uuid"]]), exclusive)

    def _run(self, shader: Shader, seconds: float) -> Result:
        result = self._ask(self._prepared(shader), seconds)
        if result.status == "error":
            self.close()
        return result

    def _arguments(self) -> tuple[str, ...]:
        return ("harness.runner.child", self.device, self.mode)

    def _prepared(self, shader: Shader) -> Shader:
        shader = subgroup_sizes.settled(shader, self._greeting["limits"], self._greeting["features"])
        return shader if self.runs_shaders else with_outputs_consumed(shader)

    def _greeted(self, greeting: dict[str, Any]) -> None:
        self.devices = greeting.get("devices")
        if self.devices == [] and not self._through and (closed := closed_render_nodes()):
            greeting["error"] += f"; this user is not in the group that may open {', '.join(closed)}"
        if "error" in greeting:
            return
        try:
            own, linked = self._host.driver_files(self.icd, greeting["libraries"], dict(self._whole_env))
        except InputError as error:
            greeting["error"] = error.cause
            return
        self._files = [self.icd, *dict.fromkeys([*own, *linked])]
        self._stamps = self._host.stamps(self._files)
        self._greeting = greeting | {"own_libraries": own, "digests": self._host.digests(self._files[1:])}
        if not self.runs_shaders:
            _known_compilers[self._key] = (self._greeting, self._files, self._stamps)


def _quoted(text: str) -> str:
    """TOML's strings are JSON's, but for DEL."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _word(limit: int | list[int]) -> str:
    return "x".join(map(str, limit)) if isinstance(limit, list) else str(limit)
