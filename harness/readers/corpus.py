"""Reads a folder or an archive of shaders, and says what became of each file."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from fuzzcore import InputError
from harness.model import limits
from harness.model.shader import Shader
from harness.readers import archives
from harness.readers.inputs import SUFFIXES, companion, read_shader, suffix_of, vertex_of_job
from harness.system.config import Tools
from harness.system.tools import scratch_folder


@dataclass(frozen=True)
class Entry:
    """One file. Without a shader, it is either refused or not a shader's file at all."""

    name: str
    shader: Shader | None = None
    refusal: str = ""
    remark: str = ""


def is_clutter(name: str) -> bool:
    """What an operating system or version control leaves in a folder."""
    return any(part == "__MACOSX" or part.startswith(".") for part in name.split("/"))


def files_in(folder: Path) -> dict[str, Path]:
    """By their paths within the folder, in order."""
    found: dict[str, Path] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not is_clutter(name)]
        for path in (Path(parent, name) for name in names if not is_clutter(name)):
            if path.is_file():
                found[path.relative_to(folder).as_posix().encode(errors="replace").decode()] = path
        limits.check("the number of files", len(found), limits.FILE_COUNT)
    return dict(sorted(found.items()))


def read_corpus(path: Path, tools: Tools) -> list[Entry]:
    """A folder, an archive or one shader. Archives in a folder are read too."""
    try:
        if path.is_dir():
            return list(read_folder(path, tools))
        if archives.is_archive(path.name):
            return _read_archive(path, "", tools)
    except InputError as error:
        raise error.in_file(path) from None
    return [Entry(path.name, read_shader(path, tools))]


def _read_archive(path: Path, prefix: str, tools: Tools) -> list[Entry]:
    with scratch_folder() as scratch:
        unpacker = archives.Unpacker(scratch)
        try:
            with path.open("rb") as stream:
                unpacker.add_archive(path.name, stream, prefix)
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None
        return list(read_unpacked(unpacker, tools))


def read_unpacked(unpacker: archives.Unpacker, tools: Tools) -> Iterator[Entry]:
    yield from (Entry(name, refusal=cause) for name, cause in unpacker.refused)
    yield from read_folder(unpacker.folder, tools, with_archives=False)


def read_folder(folder: Path, tools: Tools, with_archives: bool = True) -> Iterator[Entry]:
    files = files_in(folder)
    owners = {
        part: name
        for name, path in files.items()
        if suffix_of(path) in SUFFIXES
        for part in (companion(path, "json"), companion(path, "facts"), vertex_of_job(path))
    }

    def read(name: str) -> list[Entry]:
        path = files[name]
        try:
            if archives.is_archive(name):
                if not with_archives:
                    raise InputError("an archive inside an archive is not unpacked")
                return _read_archive(path, f"{name}/", tools)
            if path in owners:
                return [Entry(name, remark=f"part of {owners[path]}")]
            if suffix_of(path) not in SUFFIXES:
                return [Entry(name, remark="not a shader")]
            return [Entry(name, read_shader(path, tools, folder))]
        except InputError as error:
            other = Path(error.file).name if error.file and Path(error.file) != path else ""
            return [Entry(name, refusal=str(InputError(error.cause, file=other, place=error.place)))]

    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        names, held = list(files), 0
        # A few at a time, so that a caller who stores each one never holds them all.
        for start in range(0, len(names), 8):
            for entries in pool.map(read, names[start : start + 8]):
                held += sum(entry.shader.size for entry in entries if entry.shader)
                limits.check("the size of the corpus's modules and buffers", held, limits.CORPUS_BYTES)
                yield from entries
