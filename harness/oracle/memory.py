"""Remembers qualifications on disk, by shader and build, for commands that have no database."""

import contextlib
import fcntl
import hashlib
import os
from pathlib import Path

from fuzzcore import InputError
from fuzzcore.version import VERSION
from harness.model import stored
from harness.oracle.qualification import Qualification, qualify
from harness.targets.base import Target
from harness.trials.loop import Original


def default_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "shadefuzz" / "qualifications"


class Qualifications:
    """Processes that share the folder do each qualification once."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        """What depends on how busy the machine was is kept in `scratch`, for this run alone."""
        self._folders = (folder, scratch)
        self._known: dict[tuple[str, str], Qualification] = {}

    def __call__(self, member: Original, target: Target) -> Qualification:
        if (member.name, target.name) not in self._known:
            facts = stored.dump(member.shader) + f"{target.kind} {target.build.digest} {VERSION}".encode()
            name = f"{hashlib.sha256(facts).hexdigest()}.json"
            with (self._folders[1] / f"{name}.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                self._known[member.name, target.name] = self._read(name) or self._make(name, member, target)
        return self._known[member.name, target.name]

    def _read(self, name: str) -> Qualification | None:
        for folder in self._folders:
            with contextlib.suppress(OSError, InputError):
                return stored.load(Qualification, (folder / name).read_bytes())
        return None

    def _make(self, name: str, member: Original, target: Target) -> Qualification:
        found = qualify(member.shader, target)
        for folder in self._folders[not found.is_lasting :]:
            with contextlib.suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(stored.dump(found))
                break
        return found
