"""Lists the files of a folder, and says why it passes over anything else."""

import os
from pathlib import Path
from typing import NamedTuple

from harness.model import limits
from harness.system.files import describe_os_error

LEADS_OUTSIDE = "it is a link that leads outside the folder; copy it in to have it read"


class Listing(NamedTuple):
    """Both are by paths within the folder, in order."""

    files: dict[str, Path]
    passed_over: dict[str, str]


def leads_outside(path: Path, folder: Path) -> bool:
    return not Path(os.path.realpath(path)).is_relative_to(folder.resolve())


def list_folder(folder: Path, stays_inside: bool = False) -> Listing:
    """A link to a folder is followed, once. If it `stays_inside`, a link that leads outside is not."""
    files, passed_over, seen = dict[str, Path](), dict[str, str](), {folder.resolve(): "."}

    def name_of(path: Path) -> str:
        return path.relative_to(folder).as_posix().encode(errors="replace").decode()

    def on_error(error: OSError) -> None:
        passed_over[name_of(Path(error.filename))] = f"cannot be read: {describe_os_error(error)}"

    for parent, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        paths = sorted((Path(parent, name) for name in folders + names), key=lambda p: (p.is_symlink(), p))
        folders.clear()
        for path in paths:
            name = name_of(path)
            if path.name == "__MACOSX" or path.name.startswith("."):
                passed_over[name] = "it is hidden, or left by a system; rename it to have it read"
            elif stays_inside and leads_outside(path, folder):
                passed_over[name] = LEADS_OUTSIDE
            elif os.path.isfile(path):  # noqa: PTH113 (it raises nothing)
                files[name] = path
            elif not os.path.isdir(path):  # noqa: PTH112
                passed_over[name] = "it is a link that leads nowhere, or is no plain file"
            elif seen.setdefault(path.resolve(), name) != name:
                passed_over[name] = f"it is the same folder as {seen[path.resolve()]}"
            else:
                folders.append(path.name)
        limits.check("the number of files", len(files) + len(passed_over), limits.FILE_COUNT)
    return Listing(dict(sorted(files.items())), dict(sorted(passed_over.items())))
