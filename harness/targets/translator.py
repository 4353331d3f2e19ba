"""`spirv-cross` as a target."""

import shutil
from collections.abc import Sequence

from fuzzcore.rng import Rng
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import Op
from harness.model.shader import Shader
from harness.readers.reflection import stage_of
from harness.system.tools import GLSL_SUFFIXES, compile_glsl, glslang_environment
from harness.targets.base import Options
from harness.targets.output_rules import OutputRules
from harness.targets.program import INPUT, OUTPUT, ProgramTarget

_LANGUAGES = {
    "glsl": ("--vulkan-semantics", "--no-es", "--version", "460"),
    "hlsl": ("--hlsl", "--shader-model", "62"),
    "msl": ("--msl", "--msl-version", "20300"),
}
#: How spirv-cross says that a language, or its back end, lacks a feature.
_LACKS = (
    r"(?:not|n't) (?:yet |currently )?support|only supported|[Uu]nsupported|Unimplemented|"
    r"Cannot trivially implement|Invalid group operation"
)


class TranslatorTarget(ProgramTarget):
    """The GLSL that it writes is compiled back."""

    kind = "spirv-cross"
    languages: tuple[str, ...] = tuple(_LANGUAGES)
    rules = OutputRules(unsupported=_LACKS)

    def version_command(self) -> Sequence[str]:
        """Debian's build does not say its version."""
        if shutil.which(self.program) == "/usr/bin/spirv-cross" and shutil.which("dpkg-query"):
            return ("dpkg-query", "--show", "--showformat=spirv-cross ${Version}", "spirv-cross")
        return (self.program, "--revision")

    def options_for(self, seed: int, shader: Shader | None = None) -> tuple[str, ...]:
        return (Rng(seed + 1).choice(self.languages) if seed else self.languages[0],)

    def command(self, spirv: bytes, options: Options) -> list[str]:
        return [self.program, *_LANGUAGES[options[0]], INPUT, "--output", OUTPUT]

    def check_commands(self, spirv: bytes, options: Options) -> list[tuple[str, ...]]:
        suffix = self._glsl_suffix(spirv) if options[0] == "glsl" else None
        if suffix is None:
            return []
        environment = glslang_environment(spirv[5])
        compile_back = ("glslangValidator", "-V", *environment, "-S", suffix, "-o", f"{OUTPUT}.spv", OUTPUT)
        return [compile_back, (*super().check_commands(spirv, options)[0][:-1], f"{OUTPUT}.spv")]

    def _glsl_suffix(self, spirv: bytes) -> str | None:
        """None if the GLSL would not stand for the whole module."""
        entry, *others = read_module(spirv).declared(Op.EntryPoint)
        return None if others or entry.entry_name != "main" else GLSL_SUFFIXES.get(stage_of(entry))

    def module_from(self, output: bytes, spirv: bytes, options: Options) -> bytes | None:
        suffix = self._glsl_suffix(spirv) if options[0] == "glsl" else None
        return compile_glsl(self.tools, output.decode(errors="replace"), suffix, spirv[5]) if suffix else None
