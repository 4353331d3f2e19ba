"""naga, the shader translator of wgpu and Firefox, as the `wgpu` package holds it."""

import functools
import importlib.util
import re
from pathlib import Path

from harness.model.result import Result
from harness.model.shader import Shader
from harness.targets.base import Build, Options, TargetError, digest_of, stamps_of
from harness.targets.program import INPUT
from harness.targets.served import ServedTarget


def library() -> Path | None:
    """None without the `wgpu` extra. Nothing is imported, since that takes long."""
    package = importlib.util.find_spec("wgpu")
    if not (package and package.origin):
        return None
    return next(Path(package.origin).with_name("resources").glob("libwgpu_native*"), None)


class NagaTarget(ServedTarget):
    """wgpu needs a device before it reads a module, so `icd` is a software driver."""

    kind = "naga"

    def __init__(self, name: str, icd: str) -> None:
        super().__init__(name, icd, {})

    @property
    def build(self) -> Build:
        if not (stamps := stamps_of([str(library())])):
            raise TargetError(self.name, "the package wgpu is no longer installed")
        return Build(_version(*stamps[0]), digest_of([stamps[0][0]]))

    def describe(self) -> dict[str, str]:
        return {"library": str(library()), "stages": "the SPIR-V reader and the validator, and no back end"}

    def run(self, shader: Shader, seconds: float, options: Options = ()) -> Result:
        return self._run(shader, seconds)

    def commands(self, spirv: bytes, options: Options) -> tuple[tuple[str, ...], ...]:
        return (("naga", INPUT),)

    def _arguments(self) -> tuple[str, ...]:
        return ("harness.runner.naga",)


@functools.lru_cache(4)
def _version(file: str, inode: int, changed: int) -> str:
    """The paths of its source files are all that name it."""
    found = re.search(rb"/naga-(\d+\.\d+\.\d+)/", Path(file).read_bytes())
    return f"naga {found[1].decode()}" if found else "naga"
