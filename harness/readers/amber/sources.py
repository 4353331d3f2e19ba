"""Compiles the shaders in a script, and reads the files that a script names."""

import re
from collections.abc import Mapping

from fuzzcore import InputError
from harness.readers.includes import with_headers
from harness.readers.modules import Checked, check_module, in_version
from harness.readers.surroundings import Surroundings
from harness.system import tools
from harness.system.config import Tools

LANGUAGES = ("GLSL", "HLSL", "SPIRV-ASM", "SPIRV-HEX", "SPIRV-BIN")


class Sources:
    def __init__(self, programs: Tools, surroundings: Surroundings) -> None:
        self._programs, self._surroundings, self.file = programs, surroundings, surroundings.file

    def binary(self, data: bytes) -> Checked:
        return check_module(self._programs, data)

    def compile(self, text: str, language: str, stage: str, version: int | None, first_line: int) -> Checked:
        """The conformance suite gives many scripts their version on its command line, so we find it."""
        programs = self._programs
        if language == "SPIRV-ASM":
            return in_version(programs, version, lambda n: tools.assemble(programs, text, n, first_line))
        if language in ("SPIRV-HEX", "SPIRV-WORDS"):
            return self.binary(_from_hex(text, 1 if language == "SPIRV-HEX" else 4))
        return self.linked({first_line: text}, language, stage, version)

    def linked(self, texts: Mapping[int, str], language: str, stage: str, version: int | None) -> Checked:
        """Makes one module of GLSL or HLSL texts, which are given by their first lines."""
        if stage not in tools.GLSL_SUFFIXES:
            raise InputError("a multi shader has to be SPIR-V")
        programs, suffix, sources = self._programs, tools.GLSL_SUFFIXES[stage], []
        options = ("-D", "-e", "main") if language == "HLSL" else ()
        for line, text in texts.items():
            head = "#version 450\n" if language == "GLSL" and "#version" not in text.replace(" ", "") else ""
            sources.append(with_headers(head + text, self._surroundings, line - bool(head)))
        return in_version(
            programs, version, lambda n: tools.compile_glsl(programs, sources, suffix, n, options)
        )


def _from_hex(text: str, size: int) -> bytes:
    try:
        return b"".join(int(word, 16).to_bytes(size, "little") for word in re.sub("#.*", "", text).split())
    except (OverflowError, ValueError):
        raise InputError(f"the module has to be {'bytes' if size == 1 else 'words'} in hexadecimal") from None
