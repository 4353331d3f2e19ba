"""Targets in a row, such as an optimiser and then a driver. A failure of any is the chain's."""

import dataclasses
from collections.abc import Sequence
from contextlib import AbstractContextManager

from harness.model.result import Result
from harness.model.shader import Shader
from harness.targets.base import Blame, Build, FailsOn, Options, Target, Translated, digest_of
from harness.targets.program import INPUT, OUTPUT, ProgramTarget


class ChainTarget(Target):
    """Its options are the first part's. The other parts are used in their usual way."""

    kind = "chain"

    def __init__(self, name: str, parts: Sequence[Target]) -> None:
        super().__init__(name)
        self._parts, self._last = parts, parts[-1]
        self.runs_shaders, self.checker = self._last.runs_shaders, self._last.checker
        self.avoid = tuple(pattern for part in parts for pattern in part.avoid)
        self.env = {name: value for part in parts for name, value in part.env.items()}

    @property
    def build(self) -> Build:
        builds = [part.build for part in self._parts]
        version = ", then ".join(build.version for build in builds)
        return Build(version, digest_of([], [build.digest for build in builds]), builds[-1].features)

    @property
    def driver(self) -> Target | None:
        return self._last.driver

    @property
    def is_gpu(self) -> bool:
        return self._last.is_gpu

    @property
    def capabilities(self) -> tuple[str, ...]:
        return self._last.capabilities

    @property
    def features(self) -> tuple[str, ...]:
        return self._last.features

    def alone(self) -> AbstractContextManager[None]:
        return self._last.alone()

    def options_for(self, seed: int, shader: Shader | None = None) -> Options:
        return self._parts[0].options_for(seed, shader)

    def passes_in(self, options: Options) -> Options:
        return self._parts[0].passes_in(options)

    def run(self, shader: Shader, seconds: float, options: Options = ()) -> Result:
        part, spirv, result = self._reached(shader.code.spirv, seconds, options)
        if part is not self._last:
            return Result("unsupported", f"{part.name} makes no module") if result.status == "ok" else result
        if isinstance(part, ProgramTarget):
            last = self.rules.applied(part.run_after(shader, spirv, seconds))
        else:
            last = self.rules.applied(part.run(shader.with_spirv(spirv), seconds))
        return dataclasses.replace(last, compile_seconds=last.compile_seconds + result.seconds)

    def translate(self, spirv: bytes, seconds: float, options: Options) -> Translated:
        """What its last program makes."""
        part, spirv, result = self._reached(spirv, seconds, options)
        if part is not self._last:
            return Translated(result)
        if part.driver is part:
            return Translated(result, spirv)
        return part.translate(spirv, seconds, part.options_for(0))

    def backtrace(self, shader: Shader, seconds: float, options: Options) -> str:
        part, spirv, _ = self._reached(shader.code.spirv, seconds, options)
        return part.backtrace(shader.with_spirv(spirv), seconds, self._options_of(part, options))

    def hang_backtrace(self, shader: Shader, seconds: float, options: Options) -> str:
        part, spirv, _ = self._reached(shader.code.spirv, seconds, options)
        return part.hang_backtrace(shader.with_spirv(spirv), seconds, self._options_of(part, options))

    def describe(self) -> dict[str, str]:
        return {"parts": ", then ".join(part.name for part in self._parts)} | self._last.describe()

    def blame(self, spirv: bytes, seconds: float, options: Options, fails: FailsOn) -> Blame | None:
        """That of the first part that fails by itself on what it is given."""
        for part in self._parts:
            own = self._options_of(part, options)
            made = part.translate(spirv, seconds, own).spirv
            if made is None or part is self._last or fails(part, spirv, own):
                found = part.blame(spirv, seconds, own, fails)
                return found and Blame(found.stage, found.options if part is self._parts[0] else options)
            spirv = made
        return None

    def commands(self, spirv: bytes, options: Options) -> tuple[tuple[str, ...], ...]:
        found: list[tuple[str, ...]] = []
        for n, part in enumerate(self._parts):
            own = part.commands(spirv, self._options_of(part, options))
            if n and own:
                found.append(("mv", OUTPUT, given := f"step-{n}.spv"))
                own = tuple(tuple(word.replace(INPUT, given) for word in command) for command in own)
            found += own
        return tuple(found)

    def close(self) -> None:
        for part in self._parts:
            part.close()

    def _options_of(self, part: Target, options: Options) -> Options:
        return options if options and part is self._parts[0] else part.options_for(0)

    def _reached(self, spirv: bytes, seconds: float, options: Options) -> tuple[Target, bytes, Result]:
        """The part that makes no module, or else the last; that part's input; and the result so far."""
        spent = 0.0
        for part in self._parts[:-1]:
            result, made = part.translate(spirv, seconds, self._options_of(part, options))
            result = self.rules.applied(result)
            if made is None or result.status != "ok":
                return part, spirv, result
            spirv, spent = made, spent + result.seconds
        return self._last, spirv, Result(compile_seconds=spent)
