"""The steps of each kind of target, and those that are put before and after them to make a whole line."""

import dataclasses
import itertools
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fuzzcore import InputError
from fuzzcore.settings import check_name
from harness.model.languages import Language
from harness.system import environment
from harness.system.config import Config
from harness.system.config_schema import (
    CommandConfig,
    CompilerConfig,
    OptimiserConfig,
    ProgramConfig,
    TargetConfig,
    TranslatorConfig,
    VulkanConfig,
)
from harness.targets.base import Configured, Target
from harness.targets.steps import translators
from harness.targets.steps.libraries import library_in
from harness.targets.steps.optimiser import Optimiser
from harness.targets.steps.program import ProgramStep
from harness.targets.steps.step import Step

#: The built-in targets that compile each language, as glslang does GLSL, and those that write it.
_READERS: dict[Language, tuple[str, ...]] = {"hlsl": ("slang", "dxc"), "wgsl": ("tint", "naga")}
_WRITERS: dict[Language, str] = {
    "glsl": "spirv-cross",
    "hlsl": "spirv-cross",
    "msl": "spirv-cross",
    "wgsl": "tint",
}
_FAMILIES = {"glslangValidator": "glslang", "glslc": "glslang", "slangc": "slang"}
_FAMILIES |= {name: name for name in ("glslang", "dxc", "tint", "naga")}


class Route(NamedTuple):
    """One way of a target, before any step is added to it."""

    way: str
    steps: tuple[Step, ...]
    #: The driver under test that it ends with.
    last: Target | None = None
    #: The name of the driver that runs its output. None picks one, and "" is none.
    checker: str | None = None

    @property
    def reads(self) -> Language:
        return self.steps[0].reads if self.steps else "spirv"


def environments(config: ProgramConfig | VulkanConfig) -> dict[str, Mapping[str, str]]:
    """Each by a name that says how it differs from the others."""
    listed, found = config.env, dict[str, Mapping[str, str]]()
    for number, env in enumerate(listed, 1):
        own = {name: value for name, value in env.items() if any(e.get(name) != value for e in listed)}
        shown = environment.assignments(environment.shown(own))
        name = shlex.join(shown) or "default" * (len(listed) > 1)
        found[f"environment {number}" if len(shown) < len(own) or name in found else name] = env
    return found


def configure(part: Configured, config: TargetConfig) -> None:
    given = config.model_dump(include={"fail_on", "unsupported", "signature"}, exclude_unset=True)
    part.rules, part.avoid = dataclasses.replace(part.rules, **given), part.avoid + config.avoid


def way_of(*names: str) -> str:
    return ", ".join(filter(None, names))


class Toolbox:
    """Makes steps, of the programs that are installed and those that the config file names."""

    def __init__(self, config: Config, software_icd: str) -> None:
        self._tools, self._icd = config.tools, software_icd
        built_in: list[ProgramConfig] = [OptimiserConfig(), TranslatorConfig(), TranslatorConfig(kind="tint")]
        built_in = [found for found in built_in if shutil.which(found.kind)]
        built_in += [CompilerConfig(kind=kind) for kind in ("naga", "slang", "dxc") if self._has(kind)]
        self.configs: dict[str, TargetConfig] = {found.kind: found for found in built_in}
        self.configs |= config.targets
        self._readers: dict[Language, list[Step]] = {}

    def _has(self, kind: str) -> bool:
        is_library = {"naga": self._icd and library_in("wgpu"), "slang": library_in("slangpy")}.get(kind)
        return bool(is_library or shutil.which("slangc" if kind == "slang" else kind))

    def routes(self, name: str, config: ProgramConfig) -> list[Route]:
        found = []
        for setting, env in environments(config).items():
            for language, steps in self._steps(name, config, env).items():
                for step in steps:
                    configure(step, config)
                found.append(Route(way_of(language, setting), steps, None, config.driver))
        return found

    def _steps(self, name: str, config: ProgramConfig, env: Mapping[str, str]) -> dict[str, tuple[Step, ...]]:
        """By the language that they go through, for a kind that has several."""
        if isinstance(config, CommandConfig):
            step = ProgramStep(name, config.command, config.version_command, env)
            step.reads, step.writes = config.input, config.output
            step.family = _FAMILIES.get(Path(step.program).name, name)
            return {"": (step,)}
        program = config.program or config.kind
        if isinstance(config, OptimiserConfig):
            return {"": (Optimiser(name, program, config.passes, env),)}
        if isinstance(config, CompilerConfig):
            return {"": (self._compiler(name, config, "spirv" if config.kind == "naga" else "hlsl", env),)}
        known: dict[str, tuple[Step, ...]] = {
            language: (translators.spirv_cross(name, program, language, env),)
            for language in translators.CROSS_LANGUAGES
        }
        if config.kind == "tint":
            writer = translators.tint(f"{name} to WGSL", program, "spirv", "wgsl", env)
            reader = translators.tint(f"{name} from WGSL", program, "wgsl", "spirv", env)
            known = {
                "spirv": (translators.tint(name, program, "spirv", "spirv", env),),
                "wgsl": (writer, reader),
            }
        for language in config.languages:
            check_name("language", language, known)
        return {language: known[language] for language in config.languages or known}

    def _compiler(self, name: str, config: CompilerConfig, reads: Language, env: Mapping[str, str]) -> Step:
        usual = "slangc" if config.kind == "slang" else config.kind
        is_library = config.kind != "dxc" and not shutil.which(usual) and self._has(config.kind)
        program = config.program or usual * (not is_library)
        if config.kind == "slang":
            return translators.slang(name, program, reads, env)
        if config.kind == "naga":
            return translators.naga(name, program, self._icd, reads, env)
        return translators.dxc(name, program, env)

    def _steps_from(self, name: str, reads: Language, writes: Language) -> Iterator[Step]:
        """That of the target of this name, if it has one."""
        config = self.configs.get(name)
        if isinstance(config, CompilerConfig) and (config.kind, reads) in (
            ("naga", "wgsl"),
            ("slang", "glsl"),
        ):
            yield self._compiler(name, config, reads, config.env[0])
        elif isinstance(config, ProgramConfig):
            steps = (step for route in self.routes(name, config) for step in route.steps)
            yield from itertools.islice((s for s in steps if (s.reads, s.writes) == (reads, writes)), 1)

    def readers(self, language: Language) -> list[Step]:
        """All that make SPIR-V of it. The usual one comes first. glslang knows only a part of HLSL."""
        if language not in self._readers:
            names = dict.fromkeys([*_READERS.get(language, ()), *self.configs])
            found = [step for name in names for step in self._steps_from(name, language, "spirv")]
            glslang = [translators.glslang(self._tools.glslang, language)] * (language in ("glsl", "hlsl"))
            self._readers[language] = [*glslang, *found] if language == "glsl" else [*found, *glslang]
        return self._readers[language]

    def reader(self, language: Language) -> Step | None:
        """The one that compiles a target's text, so that its results can be checked."""
        usual = ("glslang",) if language == "glsl" else _READERS.get(language, ())
        return next((step for step in self.readers(language) if step.name.partition(" ")[0] in usual), None)

    def bridge(self, written: Language | None, wanted: Language) -> tuple[Step, ...] | None:
        """The steps that make one of the other, through SPIR-V. None if there are none."""
        if written is None or written == wanted:
            return () if written else None
        steps = [self.reader(written)] if written != "spirv" else []
        if wanted != "spirv":
            steps.append(next(self._steps_from(_WRITERS[wanted], "spirv", wanted), None))
        return tuple(filter(None, steps)) if all(steps) else None

    def joined(self, name: str, firsts: Sequence[Route], seconds: Sequence[Route]) -> list[Route]:
        """Each of the first with each of the second. Steps go between only if no pair fits as it is."""
        pairs = [(a, b) for a in firsts for b in seconds if not a.last]
        pairs = [(a, b) for a, b in pairs if a.steps[-1].writes == b.reads] or pairs
        found = [
            b._replace(way=way_of(a.way, b.way), steps=(*a.steps, *between, *b.steps))
            for a, b in pairs
            if (between := self.bridge(a.steps[-1].writes, b.reads)) is not None
        ]
        if not found:
            before, after = firsts[0].last or firsts[0].steps[-1], (*seconds[0].steps, seconds[0].last)[0]
            written = None if firsts[0].last else firsts[0].steps[-1].writes
            raise InputError(
                f"in the chain {name!r}, {before.name} writes {written or 'nothing'}, "
                f"and {after and after.name} reads {seconds[0].reads}"
            )
        return found

    def close(self) -> None:
        for step in itertools.chain(*self._readers.values()):
            step.close()
