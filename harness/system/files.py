"""Bytes, text and JSON, as people's editors and shells save them."""

import codecs
import contextlib
import functools
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fuzzcore import InputError
from harness.model import limits

#: Each file with its inode, and when that last changed.
Stamps = list[tuple[str, int, int]]


def read_file(path: Path, limit: int = limits.FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=str(path)) from None
    if len(data) > limit:
        raise InputError(f"the file is over the limit of {limit // limits.MIB} MiB", file=str(path))
    return data


def replace_file(path: Path, data: bytes) -> None:
    """A reader finds the old bytes or the new, even after a kill."""
    draft = path.with_name(f"{path.name}.new")
    draft.write_bytes(data)
    draft.replace(path)


def stamps_of(files: Iterable[str]) -> Stamps:
    """They change when a file is replaced, even by a copy that keeps its old time."""
    found = []
    for file in files:
        with contextlib.suppress(OSError, ValueError):
            if Path(file).is_file():
                status = Path(file).stat()
                found.append((file, status.st_ino, status.st_ctime_ns))
    return found


def digests_of(files: Iterable[str]) -> list[str]:
    """Of the contents of those that exist. Each is read again only when it has changed."""
    return [_digest(*stamp) for stamp in stamps_of(files)]


@functools.lru_cache(256)
def _digest(file: str, inode: int, changed: int) -> str:
    with Path(file).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def describe_os_error(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)


def decode_text(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32 with or without a mark, or else Windows' code page. Lines end in LF."""
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        if not encoding.startswith("utf-8"):
            raise InputError(f"not text: it starts like {encoding.upper()}, but is not") from None
        text = data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
    text = text.rstrip("\0\x1a").lstrip("\ufeff")
    if "\0" in text:
        raise InputError("not text: it has NUL bytes")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def decode_json(data: bytes) -> dict[str, Any]:
    try:
        document = json.loads(decode_text(data), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(
            f"not JSON: {error.msg}", place=f"line {error.lineno}, column {error.colno}"
        ) from None
    except (RecursionError, ValueError):
        raise InputError("not JSON: it nests too deeply, or has too long a number") from None
    if not isinstance(document, dict):
        raise InputError("expected a JSON object")
    return document


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise InputError(f"the key {key!r} is given twice, with different values")
    return found


def whole_number(value: object, place: str, least: int = 0, most: int = 0xFFFFFFFF) -> int:
    """From JSON, where 1.0 and "1" are ways to write 1."""
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 20:
        value = int(value)
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or value % 1
        or not least <= value <= most
    ):
        raise InputError(f"expected a whole number from {least} to {most}, not {value!r:.40}", place=place)
    return int(value)


def json_list(value: object, place: str) -> list[Any]:
    if not isinstance(value, list):
        raise InputError("expected a list", place=place)
    return value


def json_object(value: object, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError("expected an object", place=place)
    return value
