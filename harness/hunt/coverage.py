"""Where a command with no database keeps the edges that each build has run, from one hunt to the next."""

import contextlib
import zlib
from pathlib import Path

from harness.system.coverage import packed, unpacked
from harness.system.files import replace_file


class Coverage:
    def __init__(self, folder: Path) -> None:
        self._folder, self._edges, self._unsaved = folder, dict[str, int](), set[str]()

    def add(self, build: str, edges: int) -> tuple[int, int]:
        """Gives how many that build had run before, and how many it has now."""
        before = self._edges.get(build) or self._stored(build)
        after = self._edges[build] = before | edges
        if after != before:
            self._unsaved.add(build)
        return before.bit_count(), after.bit_count()

    def save(self) -> None:
        """Beside those that another hunt has saved meanwhile. It is only a cache, so errors are ignored."""
        while self._unsaved:
            build = self._unsaved.pop()
            with contextlib.suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                replace_file(self._file(build), packed(self._edges[build] | self._stored(build)))

    def _file(self, build: str) -> Path:
        return self._folder / f"edges-{build}"

    def _stored(self, build: str) -> int:
        try:
            return unpacked(self._file(build).read_bytes())
        except (OSError, zlib.error):
            return 0
