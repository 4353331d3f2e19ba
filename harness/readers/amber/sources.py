"""Compiles the shaders in a script, and reads the files that a script names."""

from pathlib import Path

from fuzzcore import InputError
from harness.readers.modules import Checked, check_module, in_version
from harness.system import tools
from harness.system.config import Tools
from harness.system.files import read_file

LANGUAGES = ("GLSL", "HLSL", "SPIRV-ASM", "SPIRV-HEX", "SPIRV-BIN")


class Sources:
    def __init__(self, programs: Tools, folder: Path, root: Path) -> None:
        self._programs, self._folder, self._root = programs, folder, root.resolve()

    def file(self, name: str) -> bytes:
        try:
            path = (self._folder / name).resolve()
        except (OSError, RuntimeError):
            raise InputError(f"the file {name!r:.80} cannot be read") from None
        if not path.is_relative_to(self._root):
            raise InputError(f"the file {name!r:.80} lies outside the corpus")
        try:
            return read_file(path)
        except InputError as error:
            raise InputError(f"the file {name!r:.80}: {error.cause}") from None

    def binary(self, data: bytes) -> Checked:
        return check_module(self._programs, data)

    def compile(self, text: str, language: str, stage: str, version: int | None, first_line: int) -> Checked:
        """The conformance suite gives many scripts their version on its command line, so we find it."""
        programs = self._programs
        if language == "SPIRV-ASM":
            return in_version(programs, version, lambda n: tools.assemble(programs, text, n, first_line))
        if language == "SPIRV-HEX":
            return self.binary(_from_hex(text))
        if stage not in tools.GLSL_SUFFIXES:
            raise InputError("a multi shader has to be SPIR-V")
        options = ("-D", "-e", "main") if language == "HLSL" else ()
        if language == "GLSL" and "#version" not in text.replace(" ", ""):
            text, first_line = "#version 450\n" + text, first_line - 1
        suffix = tools.GLSL_SUFFIXES[stage]
        return in_version(
            programs, version, lambda n: tools.compile_glsl(programs, text, suffix, n, options, first_line)
        )


def _from_hex(text: str) -> bytes:
    try:
        return bytes(int(word, 16) for word in text.split())
    except ValueError:
        raise InputError("SPIRV-HEX has to be bytes in hexadecimal") from None
