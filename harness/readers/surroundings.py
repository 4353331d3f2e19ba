"""The other files that a shader's file names. None outside the corpus is read."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from fuzzcore import InputError
from harness.model import limits
from harness.system.files import decode_text, read_file

_INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
_ENABLES = re.compile(r"\s*#\s*(extension\s+GL_(GOOGLE_include_directive|ARB_shading_language_include)\b)")
_ONCE = re.compile(r"\s*#\s*pragma\s+once\b")
_COMMENT = re.compile(r'"[^"\n]*"|//[^\n]*|/\*.*?(?:\*/|\Z)', re.S)
_MOST_INCLUDES, _DEEPEST_INCLUDE = 1000, 32


class Surroundings:
    def __init__(self, folder: Path, root: Path) -> None:
        self._folder, self._root = folder.absolute(), root.absolute()
        #: A folder that the user has linked into the corpus is part of it.
        self._allowed = [path.resolve() for path in (*self._up_from(self._folder), root)]
        #: Those that have been read, resolved.
        self.used: set[Path] = set()

    def file(self, name: str, folder: Path | None = None) -> bytes:
        try:
            path = ((folder or self._folder) / name).resolve()
        except (OSError, RuntimeError, ValueError):
            raise InputError(f"the file {name!r:.80} cannot be read") from None
        if not any(map(path.is_relative_to, self._allowed)):
            raise InputError(f"the file {name!r:.80} lies outside the corpus")
        try:
            data = read_file(path)
        except InputError as error:
            raise InputError(f"the file {name!r:.80}: {error.cause}") from None
        self.used.add(path)
        return data

    @contextlib.contextmanager
    def with_includes(self, text: str, first_line: int = 1) -> Iterator[str]:
        """Gives the text with each `#include` written out. An error within gets its own file and line back.

        We do it ourselves, since the compiler would read any file of this machine.
        """
        expansion = _Expansion(self)
        lines = list(expansion.of(text, "", self._folder, ())) if "include" in text else []
        try:
            yield "\n".join(line for line, _, _ in lines) or text
        except InputError as error:
            found = re.fullmatch(r"line (\d+)", error.place)
            if not (found and 0 <= int(found[1]) - first_line < len(lines)):
                raise
            _, name, number = lines[int(found[1]) - first_line]
            cause = expansion.missing.get((name, number), error.cause)
            if name:
                raise InputError(f"in {name}, line {number + 1}: {cause}") from None
            raise InputError(cause, place=f"line {first_line + number}") from None

    def find(self, name: str, folder: Path) -> tuple[Path, bytes]:
        """From the including file's folder, each one above it, and an `include` folder in any of those."""
        errors = []
        for place in (p for up in self._up_from(folder) or [folder] for p in (up, up / "include")):
            try:
                return place / name, self.file(name, place)
            except InputError as error:
                errors.append(error)
        raise errors[0]

    def _up_from(self, folder: Path) -> list[Path]:
        return [path for path in (folder, *folder.parents) if path.is_relative_to(self._root)]


class _Expansion:
    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings, self._once = surroundings, set[Path]()
        self._count = self._size = 0
        #: Why the `#include` at a file's name and a line could not be followed.
        self.missing: dict[tuple[str, int], str] = {}

    def of(
        self, text: str, name: str, folder: Path, within: tuple[Path, ...]
    ) -> Iterator[tuple[str, str, int]]:
        """Each line, with its file's name and its number there, from 0."""
        self._size += len(text)
        limits.check("the size of the text with its includes", self._size, limits.FILE_BYTES)
        limits.check("the nesting of includes", len(within), _DEEPEST_INCLUDE)
        for number, line in enumerate(_COMMENT.sub(_blanked, text).split("\n")):
            if found := _INCLUDE.match(line):
                yield from self._included(found[1].replace("\\", "/"), folder, within, (name, number))
                continue
            if _ONCE.match(line):
                self._once.update(within[-1:])
            yield "" if _ENABLES.match(line) or _ONCE.match(line) else line, name, number

    def _included(
        self, name: str, folder: Path, within: tuple[Path, ...], place: tuple[str, int]
    ) -> Iterator[tuple[str, str, int]]:
        self._count += 1
        limits.check("the number of includes", self._count, _MOST_INCLUDES)
        try:
            path, data = self._surroundings.find(name, folder)
            text = decode_text(data)
        except InputError as error:
            # It is an error only where the preprocessor gets to it.
            self.missing[place] = f"#include: {error.cause}"
            yield "#error missing", *place
            return
        if path.resolve() not in (*self._once, *within):
            yield from self.of(text, name, path.parent, (*within, path.resolve()))


def _blanked(found: re.Match[str]) -> str:
    """A string is kept, and so is the comment that names a version."""
    return found[0] if found[0].startswith(('"', "// SPIR-V:")) else " " + "\n" * found[0].count("\n")
