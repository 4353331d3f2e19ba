"""Reads any input file, with the files that belong to it."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from fuzzcore import InputError
from harness.model.shader import Shader
from harness.readers import given, modules
from harness.readers.pipeline import build_shader
from harness.system.config import Tools
from harness.system.files import decode_text, read_file
from harness.system.tools import GLSL_STAGES

T = TypeVar("T")

AMBER_SUFFIXES = ("amber",)
VKSCRIPT_SUFFIXES = ("vkscript", "shader_test", "vk_shader_test")
SUFFIXES = ("spv", "spvasm", "shadefuzz", *GLSL_STAGES, *AMBER_SUFFIXES, *VKSCRIPT_SUFFIXES)


def suffix_of(path: Path) -> str:
    return path.suffix[1:].lower()


def read_shader(path: Path, tools: Tools, root: Path | None = None) -> Shader:
    """No file outside `root`, by default the input's own folder, is read on a script's behalf."""
    try:
        return _read(path, tools, root or path.parent)
    except InputError as error:
        raise error.in_file(path) from None


def _read(path: Path, tools: Tools, root: Path) -> Shader:
    suffix = suffix_of(path)
    if path.is_dir():
        raise InputError("it is a folder, and a shader's file is needed")
    data = read_file(path)
    if suffix not in SUFFIXES:
        raise InputError(f"not a kind of shader file that shadefuzz reads: .{', .'.join(SUFFIXES)}")
    if suffix in AMBER_SUFFIXES + VKSCRIPT_SUFFIXES:
        # Most commands meet no script, and start sooner without these.
        from harness.readers.amber.amberscript import read_amberscript
        from harness.readers.amber.sources import Sources
        from harness.readers.amber.vkscript import read_vkscript

        text = decode_text(data)
        # As in Amber, the first line can overrule the suffix.
        is_amber = text.startswith("#!amber") or (suffix in AMBER_SUFFIXES and "\n[test]" not in text)
        return (read_amberscript if is_amber else read_vkscript)(text, Sources(tools, path.parent, root))
    if suffix == "shadefuzz":
        return _stored_shader(data, tools)
    if suffix == "spv":
        found = {"shader": modules.check_module(tools, data)}
    elif suffix == "spvasm":
        found = {"shader": modules.from_assembly(tools, decode_text(data))}
    else:
        found = {"shader": modules.from_glsl(tools, decode_text(data), suffix)}
    job_file, facts_file = companion(path, "json"), companion(path, "facts")
    job = _in(job_file, lambda data: given.read_job(data, str(job_file))) if job_file else None
    facts = _in(facts_file, given.read_facts) if facts_file else []
    if vertex := vertex_of_job(path):
        found = {
            "vertex": _in(vertex, lambda raw: modules.from_glsl(tools, decode_text(raw), "vert", True))
        } | found
    return build_shader(found, "shader", job, facts)


def _stored_shader(data: bytes, tools: Tools) -> Shader:
    """As the service hands out a trial's input."""
    from harness.model import stored

    shader = stored.load(Shader, data)
    for code in shader.codes.values():
        modules.check_module(tools, code.spirv)
    return shader


def _in(path: Path, read: Callable[[bytes], T]) -> T:
    try:
        return read(read_file(path))
    except InputError as error:
        raise error.in_file(path) from None


def companion(path: Path, suffix: str) -> Path | None:
    """The file with the same stem. That of `x.frag.spv` is `x.frag`, or else `x`."""
    stems = [path.stem] + [Path(path.stem).stem] * (suffix_of(Path(path.stem)) in GLSL_STAGES)
    for stem in stems:
        for spelling in _spellings(suffix):
            found = path.with_name(f"{stem}.{spelling}")
            if len(found.name.encode(errors="replace")) < 256 and found.is_file():
                return found
    return None


def vertex_of_job(path: Path) -> Path | None:
    """The vertex shader that a fragment shader's job runs with, if it has one."""
    return companion(path, "vert") if suffix_of(path) == "frag" and companion(path, "json") else None


@functools.cache
def _spellings(suffix: str) -> tuple[str, ...]:
    return (suffix, suffix.upper(), suffix.title())
