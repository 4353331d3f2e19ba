"""Every target of this machine: the built-in ones that are installed, and those of the config file."""

import dataclasses
import shutil
from collections.abc import Sequence
from types import TracebackType
from typing import Self

from fuzzcore import InputError
from fuzzcore.settings import ADDABLE_CAPABILITIES, check_name
from harness.system.config import Config
from harness.system.config_schema import OptimiserConfig, TargetConfig, TranslatorConfig
from harness.targets import drivers, mesa, naga
from harness.targets.base import Target
from harness.targets.chain import ChainTarget
from harness.targets.command import CommandTarget
from harness.targets.optimiser import OptimiserTarget
from harness.targets.program import ProgramTarget
from harness.targets.reference import ReferenceTarget
from harness.targets.translator import TranslatorTarget
from harness.targets.vulkan import VulkanTarget

#: The interpreter. It has no bugs to hunt, so it is not among the names that a worker announces.
REFERENCE = "reference"
_PACKAGES = {"swiftshader": "chromium-common", "lavapipe": "mesa-vulkan-drivers"}
_PACKAGES |= {"spirv-opt": "spirv-tools", "spirv-cross": "spirv-cross"}


class Targets:
    def __init__(self, config: Config) -> None:
        self.tools, self._config = config.tools, config
        built_in: tuple[TargetConfig, ...] = (OptimiserConfig(), TranslatorConfig())
        self._configs: dict[str, TargetConfig] = {c.kind: c for c in built_in if shutil.which(c.kind)}
        self._configs |= config.targets
        self._made: dict[str, Target] = {
            d.name: d
            for d in drivers.software_drivers(self.tools, config.mesa)
            if d.name not in config.targets
        }
        software = [
            d for name in ("lavapipe", "swiftshader") if isinstance(d := self._made.get(name), VulkanTarget)
        ]
        if software and naga.library() and "naga" not in config.targets:
            self._made["naga"] = naga.NagaTarget("naga", software[0].icd)
        self._making: list[str] = []
        self._has_looked_for_gpus = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        for target in self._made.values():
            target.close()

    def names(self) -> list[str]:
        if not self._has_looked_for_gpus:
            self._has_looked_for_gpus = True
            found = [*drivers.hardware_drivers(self.tools, self._config.mesa), *mesa.offered(self._config)]
            self._made = {d.name: d for d in found if d.name not in self._configs} | self._made
        return sorted({*self._made, *self._configs})

    def __getitem__(self, name: str) -> Target:
        if name == REFERENCE and name not in self._configs:
            return ReferenceTarget(name)
        if name not in self._made and name not in self._configs:
            if target := mesa.compiler(name, self._config):
                return self._made.setdefault(name, target)
            if name == "naga":
                raise InputError(
                    "the target 'naga' needs a software driver, and the wgpu extra: "
                    "pip install '.[wgpu]' in a checkout"
                )
            if name in _PACKAGES:
                raise InputError(f"the target {name!r} is not installed; Debian has it in {_PACKAGES[name]}")
            check_name("target", name, [*self.names(), REFERENCE])
        if name not in self._made:
            if name in self._making:
                raise InputError(f"the target {name!r} is part of itself")
            self._making.append(name)
            try:
                config = self._configs[name]
                made = self._made[name] = self._make(name, config)
                given = config.model_dump(include={"fail_on", "unsupported", "signature"}, exclude_unset=True)
                made.rules = dataclasses.replace(made.rules, **given)
                made.avoid += config.avoid
            finally:
                self._making.pop()
            if isinstance(made := self._made[name], ProgramTarget):
                made.second_checkers = self.second_opinions(made)
        return self._made[name]

    def common_capabilities(self, names: Sequence[str]) -> tuple[str, ...]:
        """Those that a variant may gain and still suit all these targets."""
        return tuple(c for c in ADDABLE_CAPABILITIES if all(c in self[name].capabilities for name in names))

    def second_opinions(self, target: Target) -> list[Target]:
        """The software drivers that have no part in this target's results."""
        own = target.driver.icd if isinstance(target.driver, VulkanTarget) else None
        found = [self._made.get(name) for name in ("swiftshader", "lavapipe")]
        return [d for d in found if isinstance(d, VulkanTarget) and d.icd != own]

    def _make(self, name: str, config: TargetConfig) -> Target:
        if config.kind == "vulkan":
            return VulkanTarget(name, config.icd, config.device, config.env, config.mode, self.tools)
        if config.kind == "chain":
            *first, last = (self[part] for part in config.targets)
            if not first or not all(isinstance(target, ProgramTarget) for target in first):
                raise InputError(f"the chain {name!r} needs one or more programs, and then any target")
            return ChainTarget(name, [*first, last])
        default = next((driver for driver in ("swiftshader", "lavapipe") if driver in self._made), "")
        driver = default if config.driver is None else config.driver
        checker = self[driver] if driver else None
        if config.kind == "command":
            makes_spirv = config.output == "spirv"
            return CommandTarget(
                name, self.tools, config.command, config.version_command, config.env, checker, makes_spirv
            )
        if config.kind == "spirv-opt":
            optimiser = OptimiserTarget(name, self.tools, config.program or config.kind, config.env, checker)
            optimiser.passes = config.passes
            return optimiser
        translator = TranslatorTarget(name, self.tools, config.program or config.kind, config.env, checker)
        for language in config.languages:
            check_name("language", language, translator.languages)
        translator.languages = config.languages or translator.languages
        return translator
