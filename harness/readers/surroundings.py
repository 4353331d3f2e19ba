"""The other files that a shader's file names. None outside the corpus is read."""

import os
from collections.abc import Sequence
from pathlib import Path

from fuzzcore import InputError
from harness.system.files import read_file


class Surroundings:
    def __init__(self, folder: Path, root: Path) -> None:
        self._folder, self._root = _normal(folder), _normal(root)
        #: A folder that the user has linked into the corpus is part of it.
        self._allowed = [path.resolve() for path in (*self._up_from(self._folder), root)]
        #: Those that have been read, by the paths that led to them.
        self.used: set[Path] = set()

    def file(self, name: str, folder: Path | None = None) -> bytes:
        path = (folder or self._folder) / name
        try:
            real = path.resolve()
        except (OSError, RuntimeError, ValueError):
            raise InputError(f"the file {name!r:.80} cannot be read") from None
        if not any(map(real.is_relative_to, self._allowed)):
            raise InputError(f"the file {name!r:.80} lies outside the corpus")
        try:
            data = read_file(real)
        except InputError as error:
            raise InputError(f"the file {name!r:.80}: {error.cause}") from None
        self.used.add(path)
        return data

    def header(self, name: str, within: Sequence[Path]) -> tuple[Path, bytes]:
        """Looks beside each including file, in each folder above, and in an `include` folder in any of those.

        `within` has the headers through which it is included, the innermost first.
        """
        folders = [*(path.parent for path in within), self._folder]
        above = (up for folder in folders for up in (folder, *self._up_from(_normal(folder))))
        errors = []
        for place in dict.fromkeys(place for up in above for place in (up, up / "include")):
            try:
                return place / name, self.file(name, place)
            except InputError as error:
                errors.append(error)
        raise errors[0]

    def _up_from(self, folder: Path) -> list[Path]:
        return [path for path in (folder, *folder.parents) if path.is_relative_to(self._root)]


def _normal(path: Path) -> Path:
    """Absolute and with no "..", but with its links as they are."""
    return Path(os.path.abspath(path))  # noqa: PTH100
