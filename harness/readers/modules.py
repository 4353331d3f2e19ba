"""Turns a user's SPIR-V, assembly, GLSL or HLSL into a checked, little-endian module."""

import contextlib
import functools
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
from harness.readers import hlsl
from harness.readers.includes import VERSION_LINE
from harness.system import tools
from harness.system.config import Tools
from harness.system.tools import Source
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


def from_glsl(programs: Tools, source: str | Source, suffix: str, beside_fragment: bool = False) -> Checked:
    """Takes OpenGL's GLSL too, at a second try: those options crash glslang on some newer GLSL."""
    modern = _modernised(Source(source) if isinstance(source, str) else source, suffix)
    stated = re.search(r"^// SPIR-V: 1\.([0-6])\s*$", modern.whole, re.M)
    version = int(stated[1]) if stated else None

    def compiled(*options: str) -> Checked:
        return in_version(
            programs, version, lambda n: tools.compile_glsl(programs, [modern], suffix, n, options)
        )

    with contextlib.suppress(InputError):
        return compiled()
    return compiled(*_FROM_OPENGL, *_VERTEX_SHIFT * beside_fragment)


def from_hlsl(programs: Tools, source: Source, suffix: str) -> Checked:
    entry = hlsl.entry_point(tools.preprocess_hlsl(programs, source, suffix), suffix)
    options = ("-D", "--source-entrypoint", entry, "-e", "main", *_FROM_DIRECT3D)
    return in_version(programs, None, lambda n: tools.compile_glsl(programs, [source], suffix, n, options))


def in_version(programs: Tools, version: int | None, make: Callable[[int], bytes]) -> Checked:
    """With no version given, the oldest in which the source makes a valid module."""
    errors = []
    for minor in (0, 3, 4, 5, 6) if version is None else (version,):
        try:
            return check_module(programs, make(minor))
        except InputError as error:
            errors.append(error)
            if "does not compile" in error.cause and not re.search(r"SPIR-V 1\.", error.cause):
                break
    raise next((error for error in errors if not _NEEDS_NEWER.search(error.cause)), errors[-1])


def _modernised(source: Source, suffix: str) -> Source:
    """Vulkan needs GLSL ES 3.10 or later. Lines keep their numbers."""
    found = VERSION_LINE.search(source.text)
    if found and found[1] not in ("100", "300"):
        return source
    head = ["#version 320 es"]
    if not found or found[1] == "100":
        names = _ES2_NAMES | {"varying": "in" if suffix == "frag" else "out"}
        renamed = functools.partial(re.compile(rf"\b({'|'.join(names)})\b").sub, lambda old: names[old[0]])
        source = Source(renamed(source.text), {name: renamed(text) for name, text in source.headers.items()})
        found = VERSION_LINE.search(source.text)
        if suffix == "frag" and "_GLF_color" in source.whole:
            head.append("layout(location = 0) out highp vec4 _GLF_color;")
    end = found.end() + 1 if found else 0
    line = source.text.count("\n", 0, end) + 1
    return Source("\n".join([*head, f"#line {line}", source.text[end:]]), source.headers)
