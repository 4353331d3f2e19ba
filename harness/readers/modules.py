"""Turns a user's SPIR-V, assembly, GLSL or HLSL into a checked, little-endian module."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass

from fuzzcore import InputError
from fuzzcore.analysis.index import Index
from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.module import Module
from fuzzcore.spirv.opcodes import TYPES
from harness.model import limits
from harness.system import tools
from harness.system.config import Tools
from harness.system.validator import validate

_STATED_VERSION = re.compile(r"^\s*;\s*(?:Target:\s*(\S+)|Version:\s*1\.([0-6]))", re.M)
#: Gather OpenGL's loose uniforms into a block, and give out bindings and locations where there are none.
_FROM_OPENGL = ("-R", "--auto-map-bindings", "--auto-map-locations")
#: Keeps the bindings that a vertex shader is given clear of its fragment shader's.
_VERTEX_SHIFT = ("--shift-ubo-binding", "64", "--shift-texture-binding", "64")
#: Direct3D numbers each kind of register from 0, and Vulkan has one row of bindings.
_FROM_DIRECT3D = (
    *("--auto-map-bindings", "--auto-map-locations", "--hlsl-iomap", "--shift-texture-binding", "32"),
    *("--shift-sampler-binding", "160", "--shift-UAV-binding", "192"),
)
_NEEDS_NEWER = re.compile("SPIR-V|requires|Vulkan 1|Invalid Opcode name|operand '|interfaces must")
_VERSION_LINE = re.compile(r"^[ \t]*#[ \t]*version[ \t]+(\d+)[^\n]*", re.M)
_ES2_NAMES = {
    "gl_FragColor": "_GLF_color",
    "texture2D": "texture",
    "textureCube": "texture",
    "attribute": "in",
}


@dataclass(frozen=True)
class Checked:
    spirv: bytes
    index: Index
    notes: tuple[str, ...]


def check_module(programs: Tools, data: bytes) -> Checked:
    module = read_module(data)
    _check_nesting(module)
    module.big_endian = False
    spirv = write_module(module)
    validity = validate(programs, spirv)
    if validity.error:
        raise InputError(f"the module is invalid: {validity.error}")
    try:
        index = Index(module)
    except (LookupError, ValueError):
        raise InputError("the module is invalid: it uses a type that it does not declare") from None
    if not index.entry_points:
        raise InputError("the module has no entry point")
    notes = []
    if validity.unchecked:
        notes.append(f"{validity.unchecked}, so neither it nor its variants can be validated")
    return Checked(spirv, index, tuple(notes))


def _check_nesting(module: Module) -> None:
    depths: dict[int, int] = {}
    for declaration in module.globals:
        if declaration.opcode in TYPES and declaration.opcode != Op.TypePointer:
            depth = depths[declaration.result] = 1 + max(
                (depths.get(n, 0) for n in declaration.ids), default=0
            )
            limits.check("the nesting of types", depth, limits.TYPE_NESTING)


def from_assembly(programs: Tools, text: str) -> Checked:
    """For the version in a `; Version:` or `; Target:` comment, or else the oldest in which it is valid."""
    stated = _STATED_VERSION.search(text)
    version = (tools.spirv_version(stated[1]) if stated[1] else int(stated[2])) if stated else None
    return in_version(programs, version, lambda minor: tools.assemble(programs, text, minor))


def from_glsl(programs: Tools, text: str, suffix: str, beside_fragment: bool = False) -> Checked:
    """Takes OpenGL's GLSL too, at a second try: those options crash glslang on some newer GLSL."""
    text, stated = _modernised(text, suffix), re.search(r"^// SPIR-V: 1\.([0-6])\s*$", text, re.M)
    version = int(stated[1]) if stated else None

    def compiled(*options: str) -> Checked:
        return in_version(programs, version, lambda n: tools.compile_glsl(programs, text, suffix, n, options))

    with contextlib.suppress(InputError):
        return compiled()
    return compiled(*_FROM_OPENGL, *_VERTEX_SHIFT * beside_fragment)


def from_hlsl(programs: Tools, text: str, suffix: str) -> Checked:
    """Its entry point is `main`, or else its only function with "main" in its name."""
    names = set(re.findall(r"\b(\w*main\w*)\s*\(", text, re.I))
    if "main" not in names and len(names) != 1:
        found = f"it could be any of {', '.join(sorted(names))}" if names else "it has no main"
        raise InputError(f"its entry point cannot be told: {found}; name one function main")
    entry = "main" if "main" in names else names.pop()
    options = ("-D", "--source-entrypoint", entry, "-e", "main", *_FROM_DIRECT3D)
    return in_version(programs, None, lambda n: tools.compile_glsl(programs, text, suffix, n, options))


def in_version(programs: Tools, version: int | None, make: Callable[[int], bytes]) -> Checked:
    """With no version given, the oldest in which the source makes a valid module."""
    errors = []
    for minor in (0, 3, 4, 5, 6) if version is None else (version,):
        try:
            return check_module(programs, make(minor))
        except InputError as error:
            errors.append(error)
            if error.cause.startswith("does not compile") and not re.search(r"SPIR-V 1\.", error.cause):
                break
    raise next((error for error in errors if not _NEEDS_NEWER.search(error.cause)), errors[-1])


def _modernised(text: str, suffix: str) -> str:
    """Vulkan needs GLSL ES 3.10 or later. Lines keep their numbers."""
    found = _VERSION_LINE.search(text)
    if found and found[1] not in ("100", "300"):
        return text
    head = ["#version 320 es"]
    if not found or found[1] == "100":
        for old, new in (_ES2_NAMES | {"varying": "in" if suffix == "frag" else "out"}).items():
            text = re.sub(rf"\b{old}\b", new, text)
        found = _VERSION_LINE.search(text)
        if suffix == "frag" and "_GLF_color" in text:
            head.append("layout(location = 0) out highp vec4 _GLF_color;")
    if not found:
        return "\n".join([*head, "#line 1", text])
    line = text.count("\n", 0, found.end()) + 2
    return "\n".join([*head, f"#line {line}"]) + text[found.end() :]
