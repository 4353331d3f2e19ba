"""Every target of this machine: the built-in ones that are installed, and those of the config file."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from types import TracebackType
from typing import Self

from fuzzcore import InputError
from fuzzcore.settings import ADDABLE_CAPABILITIES, check_name
from harness.system.config import Config
from harness.system.config_schema import ChainConfig, ProgramConfig, VulkanConfig
from harness.targets import drivers, mesa
from harness.targets.base import Target
from harness.targets.line import Line, Surroundings
from harness.targets.reference import ReferenceTarget
from harness.targets.routes import Route, Toolbox, configure, environments
from harness.targets.vulkan import VulkanTarget
from harness.targets.ways import Ways

#: The interpreter. It has no bugs to hunt, so it is not among the names that a worker announces.
REFERENCE = "reference"
_PACKAGES = {"swiftshader": "chromium-common", "lavapipe": "mesa-vulkan-drivers", "tint": "dawn-tools"}
_PACKAGES |= {"spirv-opt": "spirv-tools", "spirv-cross": "spirv-cross"}
_MISSING = {name: f"is not installed; Debian has it in {package}" for name, package in _PACKAGES.items()}
_MISSING |= {
    "naga": "needs the program naga, or a software driver and, in a checkout, pip install '.[wgpu]'",
    "slang": "needs the program slangc, or, in a checkout, pip install '.[slang]'",
    "dxc": "needs the program dxc, which is in the Vulkan SDK",
}


class Targets:
    def __init__(self, config: Config) -> None:
        self.tools, self._config = config.tools, config
        software = {d.name: d for d in drivers.software_drivers(self.tools, config.mesa)}
        self._made: dict[str, Target] = {n: d for n, d in software.items() if n not in config.targets}
        icds = {name: driver.icd for name, driver in software.items() if name not in config.targets}
        for name, own in config.targets.items():
            if isinstance(own, VulkanConfig) and own.mode == "run" and not own.through:
                icds[name] = own.icd
        #: The drivers that check and give second opinions. The config file may have other builds of them.
        self._software = [name for name in ("swiftshader", "lavapipe") if name in icds]
        self._toolbox = Toolbox(config, icds.get("lavapipe") or icds.get("swiftshader", ""))
        self._configs = self._toolbox.configs
        self._making: list[str] = []
        self._has_looked_for_gpus = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        self._toolbox.close()
        for target in self._made.values():
            target.close()

    def names(self) -> list[str]:
        if not self._has_looked_for_gpus:
            self._has_looked_for_gpus = True
            found = [*drivers.hardware_drivers(self.tools, self._config.mesa), *mesa.offered(self._config)]
            self._made = {d.name: d for d in found if d.name not in self._configs} | self._made
        return sorted({*self._made, *filter(self._can_be_given_modules, self._configs)})

    def _can_be_given_modules(self, name: str) -> bool:
        """A compiler of some text is no target where nothing writes that text, though a chain may use it."""
        config = self._configs[name]
        reads = self._toolbox.routes(name, config)[0].reads if isinstance(config, ProgramConfig) else "spirv"
        return self._toolbox.bridge("spirv", reads) is not None

    def __getitem__(self, name: str) -> Target:
        if name == REFERENCE and name not in self._configs:
            return ReferenceTarget(name)
        if name not in self._made and name not in self._configs:
            if target := mesa.compiler(name, self._config):
                return self._made.setdefault(name, target)
            if name in _MISSING:
                raise InputError(f"the target {name!r} {_MISSING[name]}")
            check_name("target", name, [*self.names(), REFERENCE])
        if name not in self._made:
            config = self._configs[name]
            if isinstance(config, VulkanConfig):
                ways = self._drivers(name, config)
            else:
                with self._while_making(name):
                    ways = {route.way: self._line(name, route) for route in self._routes(name)}
            self._made[name] = Ways(ways) if len(ways) > 1 else _only(ways)
        return self._made[name]

    def common_capabilities(self, names: Sequence[str]) -> tuple[str, ...]:
        """Those that a variant may gain and still suit all these targets."""
        return tuple(c for c in ADDABLE_CAPABILITIES if all(c in self[name].capabilities for name in names))

    def second_opinions(self, target: Target) -> list[Target]:
        """The software drivers that have no part in this target's results."""
        driver = target.ways[0].driver
        own = driver.icd if isinstance(driver, VulkanTarget) else None
        found = (self[name].ways[0] for name in self._software)
        return [d for d in found if isinstance(d, VulkanTarget) and d.icd != own]

    @contextlib.contextmanager
    def _while_making(self, name: str) -> Iterator[None]:
        if name in self._making:
            raise InputError(f"the target {name!r} is part of itself")
        self._making.append(name)
        try:
            yield
        finally:
            self._making.pop()

    def _drivers(self, name: str, config: VulkanConfig) -> dict[str, Target]:
        found: dict[str, Target] = {}
        for way, env in environments(config).items():
            found[way] = VulkanTarget(
                name, config.icd, config.device, env, config.mode, self.tools, config.through
            )
            configure(found[way], config)
        return found

    def _routes(self, name: str) -> list[Route]:
        config = self._configs.get(name)
        if isinstance(config, ProgramConfig):
            return self._toolbox.routes(name, config)
        if not isinstance(config, ChainConfig):
            return [Route(way.way, (), way) for way in self[name].ways]
        if len(config.targets) < 2:
            raise InputError(f"the chain {name!r} needs one or more programs, and then any target")
        parts = []
        for part in config.targets:
            with self._while_making(part) if part in self._configs else contextlib.nullcontext():
                parts.append(self._routes(part))
        return functools.reduce(functools.partial(self._toolbox.joined, name), parts)

    def _line(self, name: str, route: Route) -> Line:
        """What reads a text is given one by a translator, and a text that it writes is compiled."""
        toolbox, config = self._toolbox, self._configs[name]
        before, written = toolbox.bridge("spirv", route.reads), route.steps[-1].writes
        if before is None:
            raise InputError(
                f"the target {name!r} reads {route.reads}, and nothing that is installed writes it"
            )
        steps = (*before, *route.steps, *(toolbox.bridge(written, "spirv") or ()))
        helpers = [step for step in steps if step.reads != "spirv" and step is toolbox.reader(step.reads)]
        named = next(iter(self._software), "") if route.checker is None else route.checker
        checkers = [first := self[named].ways[0], *self.second_opinions(first)] if named else []
        around = Surroundings(self.tools, checkers, toolbox.readers, helpers)
        line = Line(name, config.kind, steps, around, route.last)
        if isinstance(config, ChainConfig):
            configure(line, config)
        return line


def _only(ways: dict[str, Target]) -> Target:
    ((name, target),) = ways.items()
    target.way = name
    return target
