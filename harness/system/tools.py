"""The assembler, the disassembler, the linker and the GLSL compiler."""

import contextlib
import errno
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fuzzcore import InputError
from fuzzcore.spirv.binary import scan
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.opcodes import TYPES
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
#: glslang would read any file of this machine, and quote it in its errors. So the word gets another spelling
#: wherever it might start a directive, even split over lines, unless a name with no folder follows.
_OTHER_INCLUDE = re.compile(
    r"""(?<!["'])(?<![\w.]/)\b""" + r"(?:\\[\r\n]+)*".join("include") + r'\b(?! "\w+")', re.A
)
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
    patched = bytearray(spirv)
    for at, opcode, words in scan(spirv):
        if opcode in TYPES:
            break
        if opcode == Op.Source and words and words[0] > _LAST_COMMON_LANGUAGE:
            patched[at + 4 : at + 8] = bytes(4)
    return bytes(patched)


def glslang_environment(version: int) -> tuple[str, ...]:
    return ("--target-env", ENVIRONMENTS[version].removesuffix("spv1.4"), "--target-env", f"spirv1.{version}")


@dataclass(frozen=True)
class Source:
    """GLSL or HLSL, with all that it may include."""

    text: str
    #: By their names, each of which is one word.
    headers: Mapping[str, str] = field(default_factory=dict)
    #: The line of its file at which it starts.
    first_line: int = 1

    @property
    def whole(self) -> str:
        return "\n".join([self.text, *self.headers.values()])


def compile_glsl(
    tools: Tools, sources: str | Sequence[Source], suffix: str, version: int, options: Sequence[str] = ()
) -> bytes:
    """Several sources are linked into one stage."""
    command = [tools.glslang, "-V", *glslang_environment(version), *options, "-o", "out"]
    return _glslang(command, [Source(sources)] if isinstance(sources, str) else sources, suffix)


def preprocess_hlsl(tools: Tools, source: Source, suffix: str) -> str:
    command = ["sh", "-c", 'exec "$@" > out', "sh", process.find_program(tools.glslang), "-E", "-D"]
    return _glslang(command, [source], suffix).decode(errors="replace")


def _glslang(command: Sequence[str], sources: Sequence[Source], suffix: str) -> bytes:
    named = {f"source-{n}.{suffix}": source for n, source in enumerate(sources)}
    files = {name: text for source in sources for name, text in source.headers.items()}
    files |= {name: source.text for name, source in named.items()}
    confined = {name: _OTHER_INCLUDE.sub(r"\g<0>_", text).encode() for name, text in files.items()}
    made, output = convert([*command, *named], confined)
    if made is not None:
        return made
    found = re.search(r"ERROR: (?:([^:\n]*):(\d+): )?(?:'#error' : )?(.*)", output)
    cause = f"does not compile: {(found[3] if found else output).strip()}"
    if not (found and found[2]):
        raise InputError(cause)
    if found[1] not in named and not found[1].isdigit():
        raise InputError(f"in {found[1]}, line {found[2]}: {cause}")
    raise InputError(cause, place=f"line {int(found[2]) + named.get(found[1], sources[0]).first_line - 1}")
