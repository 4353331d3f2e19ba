"""Compiles the shaders in a script, and reads the files that a script names."""

import re

from fuzzcore import InputError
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
        if stage not in tools.GLSL_SUFFIXES:
            raise InputError("a multi shader has to be SPIR-V")
        options = ("-D", "-e", "main") if language == "HLSL" else ()
        if language == "GLSL" and "#version" not in text.replace(" ", ""):
            text, first_line = "#version 450\n" + text, first_line - 1
        suffix = tools.GLSL_SUFFIXES[stage]
        with self._surroundings.with_includes(text, first_line) as whole:
            return in_version(
                programs,
                version,
                lambda n: tools.compile_glsl(programs, whole, suffix, n, options, first_line),
            )


def _from_hex(text: str, size: int) -> bytes:
    try:
        return b"".join(int(word, 16).to_bytes(size, "little") for word in re.sub("#.*", "", text).split())
    except (OverflowError, ValueError):
        raise InputError(f"the module has to be {'bytes' if size == 1 else 'words'} in hexadecimal") from None
