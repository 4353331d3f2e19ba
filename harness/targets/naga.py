"""naga, the shader translator of wgpu and Firefox, as the `wgpu` package holds it."""

import functools
import importlib.util
import re
from pathlib import Path

from harness.model.result import Result
from harness.model.shader import Shader
from harness.system.files import stamps_of
from harness.targets.base import Build, Options, TargetError, digest_of
from harness.targets.output_rules import OutputRules
from harness.targets.program import INPUT
from harness.targets.served import ServedTarget

#: How it says that it lacks something. WebGPU has no infinite literal or `Component`, and few scans.
_LACKS = (
    r"^\s+(?:unsupported |unknown (?:capability|relational))|Capability \S+ is (?:required|not supported)|"
    r"(?:is|are) not supported|requires? (?:the )?\S*[Cc]apabilit|Float literal is (?:infinite|NaN)|"
    r"Multiple bindings at location|^\s+Unknown operation$"
)
#: One fault each, whatever the operation and the types that the message goes on to name.
_ALIKE = {
    r"Operation \w+ can't work with .* and .*": "a binary operation can't work with its operands' types",
    r"Incompatible operands: Logical.*": "Incompatible operands of a logical operation",
    r"Call to builtin \w+ has incorrect .*": "a call to a builtin has incorrect or ambiguous arguments",
}
_CAPABILITIES = (
    *(
        f"GroupNonUniform{name}"
        for name in ("", "Vote", "Arithmetic", "Ballot", "Shuffle", "ShuffleRelative")
    ),
    *("Int64", "Float64"),
)


def library() -> Path | None:
    """None without the `wgpu` extra. Nothing is imported, since that takes long."""
    package = importlib.util.find_spec("wgpu")
    if not (package and package.origin):
        return None
    return next(Path(package.origin).with_name("resources").glob("libwgpu_native*"), None)


class NagaTarget(ServedTarget):
    """wgpu needs a device before it reads a module, so `icd` is a software driver."""

    kind = "naga"
    rules = OutputRules(unsupported=_LACKS)

    def __init__(self, name: str, icd: str) -> None:
        super().__init__(name, icd, {})

    @property
    def build(self) -> Build:
        if not (stamps := stamps_of([str(library())])):
            raise TargetError(self.name, "the package wgpu is no longer installed")
        return Build(_version(*stamps[0]), digest_of([stamps[0][0]]))

    @property
    def capabilities(self) -> tuple[str, ...]:
        return _CAPABILITIES

    def describe(self) -> dict[str, str]:
        return {"library": str(library()), "stages": "the SPIR-V reader and the validator, and no back end"}

    def run(self, shader: Shader, seconds: float, options: Options = ()) -> Result:
        result = self._run(shader, seconds)
        if result.status == "error":
            result.signature = next(
                (name for text, name in _ALIKE.items() if re.search(text, result.output)), ""
            )
        return result

    def commands(self, spirv: bytes, options: Options) -> tuple[tuple[str, ...], ...]:
        return (("naga", INPUT),)

    def _arguments(self) -> tuple[str, ...]:
        return ("harness.runner.naga",)


@functools.lru_cache(4)
def _version(file: str, inode: int, changed: int) -> str:
    """The paths of its source files are all that name it."""
    found = re.search(rb"/naga-(\d+\.\d+\.\d+)/", Path(file).read_bytes())
    return f"naga {found[1].decode()}" if found else "naga"
