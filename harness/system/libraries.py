"""The shared libraries that programs are linked to. One that is rebuilt makes another build."""

import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from fuzzcore import InputError
from harness.system import process
from harness.system.files import Stamps, stamps_of
from harness.system.tools import scratch_folder

_LISTED = re.compile(r"^\t(?:.* => )?(/.*) \(0x\w+\)$", re.M)
_LDD_SECONDS = 60
#: The loader's answer can change while no file that we watch does, as when a library is installed.
_KEPT_SECONDS = 60
_answers: dict[str, tuple[list[str], Stamps, float]] = {}


def linked_libraries(files: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """Those that the loader finds with `env`, preloaded ones included. Files that are not ELF have none.

    `ldd` is run again only when a file, a library or a folder of `LD_LIBRARY_PATH` has changed.
    """
    loader = {name: env[name] for name in ("LD_LIBRARY_PATH", "LD_PRELOAD") if name in env}
    key = repr((files, loader))
    libraries, stamps, expires = _answers.get(key, ([], [], 0.0))
    if time.monotonic() > expires or stamps != _watched(files, libraries, loader):
        programs = [file for file, _, _ in stamps_of(files) if _is_elf(file)]
        libraries = _asked(programs, loader) if programs else []
        _answers[key] = libraries, _watched(files, libraries, loader), time.monotonic() + _KEPT_SECONDS
    return libraries


def _watched(files: Sequence[str], libraries: Sequence[str], loader: Mapping[str, str]) -> Stamps:
    folders = filter(None, loader.get("LD_LIBRARY_PATH", "").split(":"))
    rivals = [f"{folder}/{Path(library).name}" for folder in folders for library in libraries]
    return stamps_of([*files, *libraries, *rivals])


def _is_elf(file: str) -> bool:
    with Path(file).open("rb") as stream:
        return stream.read(4) == b"\x7fELF"


def _asked(programs: Sequence[str], loader: Mapping[str, str]) -> list[str]:
    with scratch_folder() as scratch:
        done = process.run(
            ["ldd", *(str(Path(p).absolute()) for p in programs)], scratch, _LDD_SECONDS, loader
        )
    if done.over_limit or process.outside_cause(done.status, done.output):
        raise InputError(f"ldd cannot list its libraries: {done.over_limit or done.output.strip()}")
    return sorted(set(_LISTED.findall(done.output)), key=lambda library: (Path(library).name, library))
