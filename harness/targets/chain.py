"""Targets in a row, such as an optimiser and then a driver. A failure of any is the chain's."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from harness.model.result import Result
from harness.model.shader import Shader
from harness.targets.base import Build, Target, digest_of
from harness.targets.programs import ProgramTarget


class ChainTarget(Target):
    kind = "chain"

    def __init__(self, name: str, programs: Sequence[ProgramTarget], last: Target) -> None:
        super().__init__(name)
        self.programs, self.last = programs, last
        self.runs_shaders = last.runs_shaders

    @property
    def build(self) -> Build:
        builds = [target.build for target in (*self.programs, self.last)]
        version = ", then ".join(build.version for build in builds)
        return Build(version, digest_of([], [build.digest for build in builds]), builds[-1].features)

    @property
    def is_gpu(self) -> bool:
        return self.last.is_gpu

    def alone(self) -> AbstractContextManager[None]:
        return self.last.alone()

    def options_for(self, seed: int) -> tuple[str, ...]:
        """Of the first program. The others are used in their usual way."""
        return self.programs[0].options_for(seed)

    def run(self, shader: Shader, seconds: float, options: tuple[str, ...] = ()) -> Result:
        spent = 0.0
        for program in self.programs:
            result, module = program.translate(shader.code.spirv, seconds, options or program.options_for(0))
            if module is None:
                return (
                    Result("unsupported", f"{program.name} makes no module")
                    if result.status == "ok"
                    else result
                )
            shader, options, spent = shader.with_spirv(module), (), spent + result.seconds
        result = self.last.run(shader, seconds)
        result.compile_seconds += spent
        return result

    def close(self) -> None:
        self.last.close()
