"""Reads any input file, with the files that belong to it."""

import contextlib
import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from fuzzcore import InputError
from harness.model.result import UnsupportedError
from harness.model.shader import Shader
from harness.readers import given, kinds, modules
from harness.readers.includes import with_headers, without_comments
from harness.readers.modules import Checked
from harness.readers.pipelines.building import build_shader
from harness.readers.pipelines.parts import Part, Parts
from harness.readers.surroundings import Surroundings
from harness.system.config import Tools
from harness.system.files import decode_text, read_file
from harness.system.tools import GLSL_STAGES

T = TypeVar("T")

#: For each stage, the siblings that could come before it, the nearest first, and those that could come after.
_NEIGHBOURS = {
    "FRAGMENT": (("vert",), ()),
    "GEOMETRY": (("vert",), ("frag",)),
    "TESSELLATION_CONTROL": (("vert",), ("tese", "frag")),
    "TESSELLATION_EVALUATION": (("tesc", "vert"), ("frag",)),
    "MESH": ((), ("frag",)),
}


def read_shader(path: Path, tools: Tools, root: Path | None = None) -> Shader:
    """The modules are as the file has them, and inputs that no file gives are zeros.

    No file outside `root`, by default the input's own folder, is read on its behalf.
    """
    return Reader(path, tools, root).shader(makes_up_inputs=False)


class Reader:
    def __init__(self, path: Path, tools: Tools, root: Path | None = None) -> None:
        self._path, self._tools = path, tools
        self.surroundings = Surroundings(path.parent, root or path.parent)

    def shader(self, makes_up_inputs: bool) -> Shader:
        """If it `makes_up_inputs`, siblings are linked too, and a vertex shader is pinned."""
        try:
            return self._read(makes_up_inputs)
        except InputError as error:
            raise error.in_file(self._path) from None

    def _read(self, makes_up_inputs: bool) -> Shader:
        if self._path.is_dir():
            raise InputError("it is a folder, and a shader's file is needed")
        kind = kinds.kind_of(self._path)
        if kind == "fossilize":
            raise InputError("a Fossilize archive holds many pipelines: give it to hunt, inspect or submit")
        data = read_file(self._path)
        if kind is None:
            raise InputError(f"not a kind of shader file that shadefuzz reads: .{', .'.join(kinds.SUFFIXES)}")
        if kind in ("amber", "vkscript", "vkrunner"):
            return self._script(kind, decode_text(data))
        if kind == "stored":
            return _stored_shader(data, self._tools)
        parts = self._parts()
        if not makes_up_inputs:
            return build_shader(parts)
        from harness.readers.pipelines.searching import runnable_shader

        return runnable_shader(*self._linked(parts), parts)

    def _script(self, kind: str, text: str) -> Shader:
        # Most commands meet no script, and start sooner without these.
        from harness.readers.amber.amberscript import read_amberscript
        from harness.readers.amber.sources import Sources
        from harness.readers.amber.vkrunner import read_vkrunner
        from harness.readers.amber.vkscript import read_vkscript

        read = read_vkrunner if kind == "vkrunner" else read_vkscript
        # As in Amber, the first line can overrule the suffix.
        if text.startswith("#!amber") or (kind == "amber" and "\n[test]" not in text):
            read = read_amberscript
        return read(text, Sources(self._tools, self.surroundings))

    def _module(self, path: Path, beside_fragment: bool = False) -> Checked:
        kind, data = kinds.kind_of(path), read_file(path)
        if kind == "spirv":
            return modules.check_module(self._tools, data)
        if kind == "assembly":
            return modules.from_assembly(self._tools, decode_text(data))
        source = with_headers(decode_text(data), self.surroundings)
        text = without_comments(source.whole)
        if not (stage := kinds.stage_of_source(path, text)):
            example = f"{path.stem}.frag{path.suffix}"
            raise InputError(f"its stage cannot be told: put that in its name, as in {example}")
        if kinds.is_hlsl(path, text):
            return modules.from_hlsl(self._tools, source, stage)
        return modules.from_glsl(self._tools, source, stage, beside_fragment)

    def _parts(self) -> Parts:
        path = self._path
        named = {"shader": Part.of(self._module(path))}
        job_file, facts_file = kinds.companion(path, "json"), kinds.companion(path, "facts")
        job = self._part(job_file, lambda p: given.read_job(read_file(p), str(p)))
        facts = self._part(facts_file, lambda p: given.read_facts(read_file(p)))
        if vertex := self._part(kinds.vertex_of_job(path), lambda p: self._module(p, beside_fragment=True)):
            named = {"vertex": Part.of(vertex)} | named
        return Parts(self._tools, named, "shader", job, facts or ())

    def _part(self, path: Path | None, read: Callable[[Path], T]) -> T | None:
        if path is None:
            return None
        self.surroundings.used.add(path)
        try:
            return read(path)
        except InputError as error:
            raise error.in_file(path) from None

    def _linked(self, parts: Parts) -> list[Parts]:
        """With the siblings whose interfaces match, if there are any. A broken one has its own entry."""
        own, found = parts.named["shader"], dict[str, Part]()
        for is_later, suffixes in enumerate(_NEIGHBOURS.get(own.stage, ()) if len(parts.named) == 1 else ()):
            last = own
            for suffix in suffixes:
                other = self._sibling(suffix)
                with contextlib.suppress(UnsupportedError):
                    if other and (last.feeds(other) if is_later else other.feeds(last) and last.inputs):
                        found[other.stage.lower()] = last = other
                if last is not other:
                    break
        return [dataclasses.replace(parts, named=found | {"shader": own})] if found else []

    def _sibling(self, suffix: str) -> Part | None:
        with contextlib.suppress(InputError):
            if path := kinds.sibling(self._path, suffix):
                part = Part.of(self._module(path, beside_fragment=suffix == "vert"))
                return part if part.stage == GLSL_STAGES[suffix] else None
        return None


def _stored_shader(data: bytes, tools: Tools) -> Shader:
    """As the service hands out a trial's input."""
    from harness.model import stored

    shader = stored.load(Shader, data)
    for code in shader.codes.values():
        modules.check_module(tools, code.spirv)
    return shader
