"""Unpacks zip and tar files: only plain files, only inside the folder, and only up to the limits."""

import bz2
import contextlib
import gzip
import lzma
import stat
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from fuzzcore import InputError
from harness.model import limits

SUFFIXES = (".zip", ".tar.gz", ".tgz", ".tar", ".tar.xz", ".txz", ".tar.bz2", ".tbz2")
#: By how the file starts.
_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"BZh": bz2.open,
}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)
_UTF8_NAMES = 0x800


def is_archive(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def safe_path(name: str) -> str:
    """A relative path with forward slashes, or an `InputError`."""
    name = unicodedata.normalize("NFC", name.encode(errors="replace").decode()).replace("\\", "/")
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if not parts or ".." in parts or name.startswith("/"):
        raise InputError("its path leads outside the upload")
    if any(len(part.encode()) > 250 for part in parts) or len(name.encode()) > 1000:
        raise InputError("its path is too long")
    if any(unicodedata.category(character) == "Cc" for character in name):
        raise InputError("its path has a control character")
    return "/".join(parts)


class Unpacker:
    """The limits hold for all the files that one of these writes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        #: Each entry that was not written, with the reason.
        self.refused: list[tuple[str, str]] = []
        self._count = self._bytes = 0

    def add_file(self, name: str, stream: IO[bytes] | None) -> None:
        """None stands for a link or a device."""
        self._count += 1
        limits.check("the number of files", self._count, limits.FILE_COUNT)
        most = limits.UPLOAD_BYTES if name.lower().endswith(".foz") else limits.FILE_BYTES
        data = stream.read(most + 1) if stream else b""
        self._spend(len(data))
        try:
            if stream is None:
                raise InputError("it is a link, a device or encrypted, and not a plain file")
            if len(data) > most:
                raise InputError(f"the file is over the limit of {most // limits.MIB} MiB")
            self._write(self.folder / safe_path(name), data)
        except InputError as error:
            shown = "".join(c if c.isprintable() else "?" for c in name[:1000])
            self.refused.append((shown, error.cause))

    def add_archive(self, name: str, stream: IO[bytes], prefix: str = "") -> None:
        entries = _zip_entries if name.lower().endswith(".zip") else _tar_entries
        try:
            for path, member in entries(stream, self._spend):
                self.add_file(path if path.startswith("/") else prefix + path, member)
        except (*_DAMAGE, NotImplementedError, RecursionError) as error:
            self.refused.append((name, f"the archive is damaged: {error}"))

    def _spend(self, size: int) -> None:
        self._bytes += size
        limits.check("the size after unpacking", self._bytes, limits.UNPACKED_BYTES)

    def _write(self, path: Path, data: bytes) -> None:
        try:
            if path.is_file() and path.read_bytes() == data:
                return
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(data)
        except (FileExistsError, NotADirectoryError):
            raise InputError("another file of the upload has this path") from None


_Entries = Iterator[tuple[str, IO[bytes] | None]]


def _zip_entries(stream: IO[bytes], spend: Callable[[int], None]) -> _Entries:
    with zipfile.ZipFile(stream) as archive:
        for info in archive.infolist():
            name = info.filename
            if not info.flag_bits & _UTF8_NAMES:
                # macOS and many others write UTF-8 without saying so.
                with contextlib.suppress(UnicodeError):
                    name = name.encode("cp437").decode()
            if name.endswith(("/", "\\")):
                continue
            if stat.S_ISLNK(info.external_attr >> 16) or info.flag_bits & 1:
                yield name, None
            elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # The other methods cannot be unpacked a part at a time.
                raise NotImplementedError("it is compressed by another method than deflate")
            else:
                with archive.open(info) as member:
                    yield name, member


class _Metered:
    """Counts what is unpacked, the parts that tar skips included, and refuses a header of any size."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._total = 0
        self.allowance = limits.MIB

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self._total += len(data)
        self.allowance -= len(data)
        limits.check("the size after unpacking", self._total, limits.UNPACKED_BYTES)
        if self.allowance < 0:
            raise tarfile.TarError("a header is too large")
        return data


def _tar_entries(stream: IO[bytes], spend: Callable[[int], None]) -> _Entries:
    start = stream.read(8)
    stream.seek(0)
    metered = _Metered(
        next((o(stream) for magic, o in _UNPACKERS.items() if start.startswith(magic)), stream)
    )
    with tarfile.open(fileobj=metered, mode="r|") as archive:  # type: ignore[call-overload]
        for info in archive:
            metered.allowance = info.size + limits.MIB
            spend(tarfile.BLOCKSIZE * 16)
            if not info.isdir():
                yield info.name, archive.extractfile(info) if info.isreg() else None
