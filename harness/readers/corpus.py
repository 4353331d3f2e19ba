"""Reads a folder or an archive of shaders, and says what became of each file."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fuzzcore import InputError
from harness.model import limits
from harness.readers import archives, kinds
from harness.readers.entries import PART_OF, Entry
from harness.readers.folders import list_folder
from harness.readers.fossilize.archive import Fossil, archives_beside
from harness.readers.fossilize.container import Container
from harness.readers.inputs import Reader
from harness.system.config import Tools
from harness.system.parallel import in_parallel
from harness.system.tools import scratch_folder

_ADVICE = {
    **dict.fromkeys(
        ("dxil", "dxbc", "cso", "wgsl", "metal", "slang", "fx", "cl"), "compile it to SPIR-V first"
    ),
    **dict.fromkeys(("7z", "rar", "zst", "gz", "xz", "bz2"), "unpack it, or use .zip or .tar.gz"),
    **dict.fromkeys(("json", "facts"), "there is no shader of the same name beside it"),
    **dict.fromkeys(("h", "inc", "hlsli", "glslh"), "no shader includes it"),
    **dict.fromkeys(
        ("vs", "fs", "ps", "cs", "vsh", "fsh"), "if it is GLSL or HLSL, add .glsl or .hlsl to its name"
    ),
}


@dataclass(frozen=True)
class Reading:
    tools: Tools
    #: Without, a bare module is as its file has it, and is only good as a donor.
    makes_up_inputs: bool = True
    #: Takes how many files and pipelines have been read, and how many are known of.
    on_progress: Callable[[int, int], None] = lambda done, total: None


def read_corpus(path: Path, reading: Reading) -> list[Entry]:
    """A folder, an archive or one shader. Archives in a folder are read too."""
    try:
        if path.is_dir():
            return list(_read_folder(path, reading, with_archives=True))
        if archives.is_archive(path.name):
            return _read_archive(path, "", reading)
        if kinds.kind_of(path) == "fossilize":
            return list(_read_files({path.name: path}, path.parent, reading, archives_beside(path)))
    except InputError as error:
        raise error.in_file(path) from None
    return [Entry(path.name, Reader(path, reading.tools).shader(reading.makes_up_inputs))]


def _read_archive(path: Path, prefix: str, reading: Reading) -> list[Entry]:
    with scratch_folder() as scratch:
        unpacker = archives.Unpacker(scratch)
        try:
            with path.open("rb") as stream:
                unpacker.add_archive(path.name, stream, prefix)
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None
        return list(read_unpacked(unpacker, reading)) or [
            Entry(prefix[:-1] or path.name, remark="it is empty")
        ]


def read_unpacked(unpacker: archives.Unpacker, reading: Reading) -> Iterator[Entry]:
    yield from (Entry(name, refusal=cause) for name, cause in unpacker.refused)
    yield from _read_folder(unpacker.folder, reading, with_archives=False)


def _read_folder(folder: Path, reading: Reading, with_archives: bool) -> Iterator[Entry]:
    files, passed_over = list_folder(folder)
    yield from _read_files(
        {n: path for n, path in files.items() if not archives.is_archive(n)}, folder, reading
    )
    for name in filter(archives.is_archive, files):
        try:
            if not with_archives:
                raise InputError("an archive inside an archive is not unpacked")
            yield from _read_archive(files[name], f"{name}/", reading)
        except InputError as error:
            yield Entry(name, refusal=error.cause)
    yield from (Entry(name, remark=reason) for name, reason in passed_over.items())


def _read_files(
    files: Mapping[str, Path], root: Path, reading: Reading, beside: Sequence[Container] = ()
) -> Iterator[Entry]:
    """Those with no shader come last, when it is known which of them are parts of others."""
    kind_of = {name: kinds.kind_of(path) for name, path in files.items()}
    owners = {part.resolve(): n for n, path in files.items() if (part := kinds.vertex_of_job(path))}
    shaders = [n for n in files if kind_of[n] not in (None, "fossilize") and files[n].resolve() not in owners]
    containers = {name: Container(files[name]) for name in files if kind_of[name] == "fossilize"}
    others = [*containers.values(), *beside]
    fossils = {name: Fossil(name, own, others) for name, own in containers.items()}
    count, held = len(shaders) + sum(fossil.count for fossil in fossils.values()), 0
    limits.check("the number of shaders and pipelines", count, limits.FILE_COUNT)
    how = (reading.tools, reading.makes_up_inputs)

    def tasks() -> Iterator[Callable[[], Entry]]:
        yield from (functools.partial(_read_file, name, files[name], root, *how) for name in shaders)
        for fossil in fossils.values():
            yield from fossil.tasks(*how)

    rest = [entry for fossil in fossils.values() for entry in fossil.remarks]
    for done, entry in enumerate(in_parallel(tasks(), count), 1):
        reading.on_progress(done, count)
        owners.update((path, entry.name) for path in map(Path.resolve, entry.used) if path not in owners)
        held += entry.shader.size if entry.shader else 0
        limits.check("the size of the corpus's modules and buffers", held, limits.CORPUS_BYTES)
        if entry.shader:
            yield entry
        else:
            rest.append(entry)
    rest += [
        Entry(name, remark=_not_a_shader(files[name])) for name in files.keys() - shaders - fossils.keys()
    ]
    for entry in sorted(rest, key=lambda entry: entry.name):
        is_part = entry.name in files and not (entry.name in fossils and fossils[entry.name].count)
        owner = owners.get(files[entry.name].resolve()) if is_part else None
        yield Entry(entry.name, remark=PART_OF + owner) if owner and owner != entry.name else entry


def _not_a_shader(path: Path) -> str:
    advice = _ADVICE.get(kinds.suffix_of(path))
    return f"not a shader: {advice}" if advice else "not a shader"


def _read_file(name: str, path: Path, root: Path, tools: Tools, makes_up_inputs: bool) -> Entry:
    reader = Reader(path, tools, root)
    try:
        shader, refusal = reader.shader(makes_up_inputs), ""
    except InputError as error:
        other = Path(error.file).name if error.file and Path(error.file) != path else ""
        shader, refusal = None, str(InputError(error.cause, file=other, place=error.place))
    return Entry(name, shader, refusal, used=frozenset(reader.surroundings.used))
