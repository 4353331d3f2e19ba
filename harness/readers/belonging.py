"""The files that have to go along with a shader's file. It takes no compiler to find them."""

import contextlib
import os
import re
from pathlib import Path

from fuzzcore import InputError
from harness.readers import kinds
from harness.readers.fossilize.archive import Fossil, archives_beside
from harness.readers.fossilize.container import Container
from harness.readers.includes import with_headers
from harness.readers.surroundings import Surroundings
from harness.system.files import decode_text, read_file

_AMBER_FILE = re.compile(r'^[^#\n]*\bFILE[ \t]+(?:(BINARY|TEXT|PNG)[ \t]+)?"?([^\s"]+)', re.M)


def files_of(path: Path) -> dict[str, Path]:
    """Returns the file, its job, its headers and the like, by their paths within its folder.

    What cannot be found is left out, so that the reader says so when it gets there.
    """
    kind, surroundings = kinds.kind_of(path), Surroundings(path.parent, path.parent)
    vertex = kinds.vertex_of_job(path)
    beside = [path, kinds.companion(path, "json"), kinds.companion(path, "facts"), vertex]
    if kind == "fossilize":
        beside += Fossil(path.name, Container(path), archives_beside(path)).borrowed()
    elif kind in ("source", "amber", "vkscript", "vkrunner"):
        with contextlib.suppress(InputError):
            text = decode_text(read_file(path))
            for data_type, name in _AMBER_FILE.findall(text) if kind == "amber" else ():
                with contextlib.suppress(InputError):
                    data = surroundings.file(name)
                    with_headers("" if data_type else decode_text(data), surroundings)
            with_headers(text, surroundings)
            if vertex:
                with_headers(decode_text(read_file(vertex)), surroundings)
    found = (*filter(None, beside), *sorted(surroundings.used))
    return {Path(os.path.relpath(file, path.parent)).as_posix(): file for file in found}
