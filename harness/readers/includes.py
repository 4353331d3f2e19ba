"""Gathers the headers that a source may include, so that glslang finds those and no other file.

glslang's preprocessor does the including. But it would open any path of this machine, it reads only UTF-8,
and it ignores `#pragma once`. So it gets a copy of each header, under a name of ours and with a guard, and
each directive is pointed at that copy.
"""

import hashlib
import re
from pathlib import Path

from fuzzcore import InputError
from harness.model import limits
from harness.readers.surroundings import Surroundings
from harness.system.files import decode_text
from harness.system.tools import Source

VERSION_LINE = re.compile(r"^[ \t]*#[ \t]*version[ \t]+(\d+)[^\n]*", re.M)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include(?:[ \t]|\\\n)*["<]([^">\n]+)[">].*', re.M)
_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b.*", re.M)
_GUARD = re.compile(r"\s*#\s*(ifndef|if\s*!\s*defined)\b")
_COMMENT = re.compile(r'"[^"\n]*"|//[^\n]*|/\*.*?(?:\*/|\Z)', re.S)
_ENABLE = "#extension GL_GOOGLE_include_directive : enable"


def with_headers(text: str, surroundings: Surroundings, first_line: int = 1) -> Source:
    """The source as glslang may be given it. Its lines keep their numbers."""
    if "include" not in text:
        return Source(text, first_line=first_line)
    headers = _Headers(surroundings)
    text = headers.redirected(without_comments(text), ())
    if not headers.copies:
        return Source(text, first_line=first_line)
    # The extension has to follow the version, which some projects keep in a header.
    found = (VERSION_LINE.search(each) for each in (text, *headers.copies.values()))
    version = next((line[0] for line in found if line), "")
    copies = {name: VERSION_LINE.sub("", copy) for name, copy in headers.copies.items()}
    return Source(f"{version}\n{_ENABLE}\n#line 1\n{VERSION_LINE.sub('', text)}", copies, first_line)


def without_comments(text: str) -> str:
    """A string is kept, and so is the comment that names a version of SPIR-V."""
    return _COMMENT.sub(
        lambda found: found[0] if found[0].startswith(('"', "// SPIR-V:")) else " " + _line_ends(found[0]),
        text,
    )


class _Headers:
    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self._guarded: set[Path] = set()
        self._count = self._size = 0
        #: By the names that glslang knows them by.
        self.copies: dict[str, str] = {}

    def redirected(self, text: str, within: tuple[Path, ...]) -> str:
        """`within` has the headers through which the text is included, the innermost first."""

        def replacement(found: re.Match[str]) -> str:
            try:
                path, data = self._surroundings.header(found[1].replace("\\", "/"), within)
                header = decode_text(data)
            except InputError as error:
                # It is an error only where the preprocessor gets to it.
                return f"#error {_quoted(f'a header is not read: {error.cause}')}{_line_ends(found[0])}"
            return f'#include "{self._copy(path, found[1], header, within)}"{_line_ends(found[0])}'

        return _INCLUDE.sub(replacement, text)

    def _copy(self, path: Path, title: str, text: str, within: tuple[Path, ...]) -> str:
        """Returns the copy's name. A header with no guard counts against the limits each time."""
        real = path.resolve()
        name = f"HEADER_{hashlib.sha256(bytes(real)).hexdigest()[:16]}"
        if real in self._guarded or real in map(Path.resolve, within):
            return name
        self._count, self._size = self._count + 1, self._size + len(text)
        limits.check("the number of includes", self._count, limits.INCLUDES)
        limits.check("the size of the included text", self._size, limits.FILE_BYTES)
        limits.check("the nesting of includes", len(within) + 1, limits.INCLUDE_NESTING)
        text, pragmas = _ONCE.subn(f"#define {name}", without_comments(text))
        if pragmas or _GUARD.match(text):
            self._guarded.add(real)
        # The condition also ends a cycle of includes, since glslang limits how deeply conditions nest.
        text = self.redirected(text, (path, *within))
        start = f"#line 1 {_quoted(title)}"
        self.copies[name] = f"{start}\n#ifndef {name}\n{start}\n{text}\n\n#endif\n"
        return name


def _quoted(words: str) -> str:
    return '"' + re.sub(r"[^\w ./:,'+-]", "?", words[:400]) + '"'


def _line_ends(text: str) -> str:
    return "\n" * text.count("\n")
