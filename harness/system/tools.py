"""The assembler, the disassembler, the linker and the GLSL compiler."""

import contextlib
import errno
import os
import re
import shutil
import struct
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from fuzzcore import InputError
from fuzzcore.spirv.binary import HEADER_WORDS
from fuzzcore.spirv.enums import Op
from harness.system import process
from harness.system.config import Tools

_LAST_COMMON_LANGUAGE = 5
TOOL_SECONDS = 60
_LEAST_SCRATCH_BYTES = 256 * 1024
GLSL_STAGES = {
    "vert": "VERTEX",
    "tesc": "TESSELLATION_CONTROL",
    "tese": "TESSELLATION_EVALUATION",
    "geom": "GEOMETRY",
    "frag": "FRAGMENT",
    "comp": "COMPUTE",
    **{
        suffix: suffix.upper()
        for suffix in ("mesh", "task", "rgen", "rint", "rahit", "rchit", "rmiss", "rcall")
    },
}
GLSL_SUFFIXES = {stage: suffix for suffix, stage in GLSL_STAGES.items()}
#: The Vulkan version that each minor version of SPIR-V needs.
ENVIRONMENTS = ("vulkan1.0", *["vulkan1.1"] * 3, "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3")
_SPIRV_VERSIONS = {name: minor for minor, name in enumerate(ENVIRONMENTS)} | {
    f"{prefix}1.{minor}": minor for minor in range(7) for prefix in ("spv", "spirv")
}


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="shadefuzz-", ignore_cleanup_errors=True) as name:
        yield Path(name)


def check_scratch_space() -> None:
    """A program that cannot write its output fails in ways that look like its own bugs."""
    if shutil.disk_usage(tempfile.gettempdir()).free < _LEAST_SCRATCH_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), tempfile.gettempdir())


def spirv_version(environment: str) -> int:
    """The minor version of SPIR-V that a name such as "vulkan1.1" or "spv1.3" asks for."""
    if environment not in _SPIRV_VERSIONS:
        raise InputError(f"the target environment {environment!r} is not supported")
    return _SPIRV_VERSIONS[environment]


class ToolFailedError(InputError):
    """It died, or ran over a limit. That does not show its input to be wrong."""


def convert(command: Sequence[str], files: Mapping[str, bytes]) -> tuple[bytes | None, str]:
    """Run a tool that reads these files and writes "out". Gives that, or None, and what it printed."""
    with scratch_folder() as scratch:
        for name, data in files.items():
            (scratch / name).write_bytes(data)
        done = process.run(command, scratch, TOOL_SECONDS)
        if done.over_limit or done.has_died:
            raise ToolFailedError(
                f"{command[0]} failed: {done.over_limit or process.describe_exit(done.status)}"
            )
        made = scratch / "out"
        if done.status or not made.exists():
            check_scratch_space()
        return made.read_bytes() if not done.status and made.exists() else None, done.output


def assemble(tools: Tools, text: str, version: int, first_line: int = 1) -> bytes:
    command = [
        tools.assembler,
        "--preserve-numeric-ids",
        "--target-env",
        f"spv1.{version}",
        "-o",
        "out",
        "in",
    ]
    spirv, output = convert(command, {"in": text.encode()})
    if spirv is None:
        found = re.search(r"error: (\d+): \d+: (.*)", output)
        place = f"line {int(found[1]) + first_line - 1}" if found else ""
        raise InputError(f"does not assemble: {found[2] if found else output.strip()}", place=place)
    return spirv


def disassemble(tools: Tools, spirv: bytes, *options: str) -> str:
    text, output = convert(
        [tools.disassembler, *options, "-o", "out", "in"], {"in": without_source_language(spirv)}
    )
    if text is None:
        raise InputError(f"does not disassemble: {output.strip()}")
    return text.decode(errors="replace")


def link(tools: Tools, modules: Sequence[bytes]) -> bytes:
    files = {f"{n}.spv": without_source_language(spirv) for n, spirv in enumerate(modules)}
    spirv, output = convert([tools.linker, "--target-env", "spv1.6", *files, "-o", "out"], files)
    if spirv is None:
        raise InputError(output.strip())
    return spirv


def without_source_language(spirv: bytes) -> bytes:
    """With a recent language in `OpSource`, such as Slang, made "Unknown". Older tools stop at it."""
    patched, at = bytearray(spirv), 4 * HEADER_WORDS
    while at + 8 <= len(spirv):
        opcode, length, language = struct.unpack_from("<HHI", spirv, at)
        if not length or opcode == Op.Function:
            break
        if opcode == Op.Source and language > _LAST_COMMON_LANGUAGE:
            patched[at + 4 : at + 8] = bytes(4)
        at += 4 * length
    return bytes(patched)


def glslang_environment(version: int) -> tuple[str, ...]:
    return ("--target-env", ENVIRONMENTS[version].removesuffix("spv1.4"), "--target-env", f"spirv1.{version}")


def compile_glsl(
    tools: Tools, text: str, suffix: str, version: int, options: Sequence[str] = (), first_line: int = 1
) -> bytes:
    _refuse_includes(text, first_line, is_hlsl="-D" in options)
    environment = glslang_environment(version)
    name = f"in.{suffix}"
    spirv, output = convert(
        [tools.glslang, "-V", *environment, *options, "-o", "out", name], {name: text.encode()}
    )
    if spirv is None:
        found = re.search(r"ERROR: (?:\S*?:(\d+): )?(.*)", output)
        place = f"line {int(found[1]) + first_line - 1}" if found and found[1] else ""
        raise InputError(f"does not compile: {(found[2] if found else output).strip()}", place=place)
    return spirv


def _refuse_includes(text: str, first_line: int, is_hlsl: bool) -> None:
    """The compiler would read any file of this machine, and quote it in its errors.

    The word is refused wherever it stands outside a comment, so that no trick of the preprocessor hides it.
    """
    joined = text.replace("\\\n", "")
    if not is_hlsl and not re.search("include_directive|language_include", joined):
        return
    # A comment can hide from this search only inside a string, so text with a string is searched whole.
    code = re.sub(r"//[^\n]*|/\*.*?\*/", lambda found: "\n" * found[0].count("\n"), joined, flags=re.S)
    searched = joined if '"' in code or "'" in code or re.search("<[^>\n]*/[/*]", joined) else code
    found = re.search(r"\binclude\b", searched)
    if found:
        line = first_line + searched.count("\n", 0, found.start())
        raise InputError("an #include has to name its file outright, on one line", place=f"line {line}")
