"""The translators and compilers that are built in: how each is called, and how it says what it lacks."""

import shutil
from collections.abc import Mapping, Sequence

from fuzzcore.spirv.enums import StorageClass
from harness.model.declarations import declarations, variables
from harness.model.languages import Language
from harness.system.tools import glslang_environment
from harness.targets.base import Command
from harness.targets.output_rules import OutputRules
from harness.targets.steps import libraries
from harness.targets.steps.program import ProgramStep, filled
from harness.targets.steps.step import Call, Step

CROSS_LANGUAGES: dict[Language, Command] = {
    "glsl": ("--vulkan-semantics", "--no-es", "--version", "460"),
    "hlsl": ("--hlsl", "--shader-model", "60"),
    "msl": ("--msl", "--msl-version", "20300"),
}
#: For numbers that are not of 32 bits. Without these, glslang can read the HLSL too, as a second opinion.
_NEWER_HLSL = ("--shader-model", "62", "--hlsl-enable-16bit-types")
_CROSS_LACKS = (
    r"(?:not|n't) (?:yet |currently )?support|only support|[Uu]nsupported|Unimplemented|"
    r"Cannot trivially implement|Invalid group operation|cannot be expressed (?:as|in|with)|"
    r"requires SM |Only Logical addressing|Cannot pack on tighter bounds|Cannot use \d+-bit switch"
)
#: SPIRV-Cross leaves the push constants as the one buffer with no register, but for some of its own.
_MARK_PUSH_CONSTANTS = r"/SPIRV_Cross/!s/^cbuffer [^:]*$/[[vk::push_constant]] &/"
#: It validates by the rules of Vulkan 1.1 with no features.
_TINT_LACKS = (
    r"Failed to parse SPIR-V: (?:unhandled|unsupported|spirv error: SPIR-V failed validation)|"
    r"TINT_UNIMPLEMENTED|(?:not|n't) (?:yet |currently )?support|"
    r"must only be called from (?:subgroup )?uniform control flow"
)
#: Makes Vulkan's bindings of the registers, and gives HLSL's meaning to the position's last part.
_FOR_VULKAN = (
    *(word for kind in "btus" for word in (f"-fvk-{kind}-shift", "0", "all")),
    "-fvk-use-dx-position-w",
)
_SLANG_STAGES = {"comp": "compute", "vert": "vertex", "frag": "fragment", "geom": "geometry", "tesc": "hull"}
_SLANG_STAGES |= {"tese": "domain", "mesh": "mesh", "task": "amplification", "rgen": "raygeneration"}
_SLANG_STAGES |= {"rint": "intersection", "rahit": "anyhit", "rchit": "closesthit", "rmiss": "miss"}
_SLANG_RULES = OutputRules(signature=r"^error\[\w+\]: (.*)(?:\n.*){1,6}?\^ (.*)|^error\[\w+\]: (.*)")
#: WebGPU has no infinite literal or `Component`, and few scans.
_NAGA_LACKS = (
    r"^\s+(?:unsupported |unknown (?:capability|relational))|Capability \S+ is (?:required|not supported)|"
    r"(?:is|are) not supported|requires? (?:the )?\S*[Cc]apabilit|Float literal is (?:infinite|NaN)|"
    r"Multiple bindings at location|^\s+Unknown operation$|invalid type width"
)


def _version_words(program: str, package: str, *own: str) -> Command:
    """Debian's builds do not say their versions."""
    if shutil.which(program) == f"/usr/bin/{program}" and shutil.which("dpkg-query"):
        return ("dpkg-query", "--show", f"--showformat={program} ${{Version}}", package)
    return (program, *own) if own else ()


def _of(step: Step, family: str, reads: Language, writes: Language, rules: OutputRules) -> Step:
    step.family, step.reads, step.writes, step.rules = family, reads, writes, rules
    return step


class _SpirvCross(ProgramStep):
    def _own_commands(self, call: Call) -> list[Command]:
        entry = ("--entry", call.entry.name, "--stage", call.stage) if call.has_other_entries else ()
        words = (*filled(self._words, call), *entry)
        if self.writes != "hlsl":
            return [words]
        index = declarations(call.spirv)
        if any(type_.is_scalar and type_.width not in (0, 32) for type_ in index.types.values()):
            words = (*words[:2], *_NEWER_HLSL, *words[4:])
        mending = ("sed", "-i", _MARK_PUSH_CONSTANTS, call.output)
        return [words, mending] if variables(index, StorageClass.PushConstant) else [words]


def spirv_cross(name: str, program: str, language: Language, env: Mapping[str, str] = {}) -> Step:
    words = (program, *CROSS_LANGUAGES[language], "{input}", "--output", "{output}")
    step = _SpirvCross(name, words, _version_words(program, "spirv-cross", "--revision"), env)
    return _of(step, "spirv-cross", "spirv", language, OutputRules(unsupported=_CROSS_LACKS))


class _Glslang(ProgramStep):
    def _own_commands(self, call: Call) -> list[Command]:
        program, *rest = filled(self._words, call)
        return [(program, *glslang_environment(call.spirv[5]), *rest)]


def glslang(program: str, language: Language) -> Step:
    entry = ("-D", "-e", "{entry}", "--hlsl-enable-16bit-types", "--hlsl-dx-position-w") * (
        language == "hlsl"
    )
    words = (program, "-V", *entry, "-S", "{stage}", "-o", "{output}", "{input}")
    rules = OutputRules(signature=r"ERROR: (?:\S*?:\d+: )?(.*)")
    step = _Glslang("glslang", words, (program, "--version"))
    step.is_lenient = language == "hlsl"  # Its `sign` gives a float, for one.
    return _of(step, "glslang", language, "spirv", rules)


class _Tint(ProgramStep):
    def _own_commands(self, call: Call) -> list[Command]:
        entry = (f"--entry-point={call.entry.name}",) * (call.has_other_entries and self.reads == "spirv")
        return [(*filled(self._words, call), *entry)]


def tint(name: str, program: str, reads: Language, writes: Language, env: Mapping[str, str] = {}) -> Step:
    words = (program, "--input-format", reads, "{input}", "--format", writes, "-o", "{output}")
    lenient = ("--allow-non-uniform-derivatives", "true") * (reads == "spirv")
    step = _Tint(name, (*words, *lenient), _version_words(program, "dawn-tools"), env)
    step.is_for_one_entry = True
    return _of(step, "tint", reads, writes, OutputRules(unsupported=_TINT_LACKS))


def dxc(name: str, program: str, env: Mapping[str, str] = {}) -> Step:
    options = ("-spirv", "-fspv-target-env=vulkan1.1", "-enable-16bit-types", *_FOR_VULKAN)
    words = (program, *options, "-T", "{profile}", "-E", "{entry}", "{input}", "-Fo", "{output}")
    rules = OutputRules(unsupported="unimplemented|not supported|unsupported", signature="error: (.*)")
    return _of(ProgramStep(name, words, (program, "--version"), env), "dxc", "hlsl", "spirv", rules)


def _slang_words(program: str, language: Language, call: Call) -> Command:
    entry = ("-entry", call.entry_name, "-stage", _SLANG_STAGES.get(call.stage, "callable"))
    own = ("-allow-glsl", "-lang", "glsl") if language == "glsl" else _FOR_VULKAN
    return (program, *own, call.input, "-target", "spirv", *entry, "-o", call.output)


class _Slangc(ProgramStep):
    def _own_commands(self, call: Call) -> list[Command]:
        return [_slang_words(self.program, self.reads, call)]


def slang(name: str, program: str, language: Language, env: Mapping[str, str] = {}) -> Step:
    """With no program, it is the library in the `slangpy` package."""
    step: Step = _Slangc(name, (program,), (program, "-version"), env)
    if not program:
        step = libraries.SlangLibrary(name, lambda call: _slang_words("slangc", language, call), env)
    step.is_lenient = language == "glsl"  # It converts between any two types.
    return _of(step, "slang", language, "spirv", _SLANG_RULES)


def naga(name: str, program: str, icd: str, language: Language, env: Mapping[str, str] = {}) -> Step:
    """With no program, it is the one in the `wgpu` package, on that driver."""
    words: Sequence[str] = (program or "naga", "--keep-coordinate-space", "{input}", "{output}")
    step: Step = ProgramStep(name, words, (program, "--version"), env)
    if not program:
        step = libraries.NagaLibrary(name, lambda call: filled(words, call), icd, env)
    return _of(step, "naga", language, "spirv", OutputRules(unsupported=_NAGA_LACKS))
