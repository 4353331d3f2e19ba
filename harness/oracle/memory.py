"""How long a qualification is believed, and where a command with no database keeps it."""

import contextlib
import fcntl
import hashlib
import os
import time
from dataclasses import dataclass
from pathlib import Path

from fuzzcore import InputError
from fuzzcore.version import VERSION
from harness.model import stored
from harness.model.shader import Shader
from harness.oracle.qualification import Qualification, qualify
from harness.targets.base import Target

#: A doubtful answer is believed for a short time, and only by the hunt or the campaign that got it. One that
#: has come again is believed by all, until the next night.
_FIRST_SECONDS = 60
_REPEATED_SECONDS = 12 * 3600


@dataclass(frozen=True)
class Remembered:
    qualification: Qualification
    #: The hunt or the campaign that asked.
    asker: str
    #: In seconds since 1970.
    at: float
    has_repeated: bool = False

    def holds(self, asker: str, now: float) -> bool:
        if not self.qualification.is_doubtful:
            return True
        if self.has_repeated:
            return now < self.at + _REPEATED_SECONDS
        # A skipped trial takes no time, so believing a refusal for a minute could use up a whole budget.
        is_quick_to_ask = not self.qualification.is_fuzzed and self.qualification.grade != "too_slow"
        return not is_quick_to_ask and asker == self.asker and now < self.at + _FIRST_SECONDS


def remembered(found: Qualification, earlier: Remembered | None, asker: str, now: float) -> Remembered:
    """An answer has repeated only if it came again after a while, since one outage can cause it twice."""
    if earlier is None or not earlier.qualification.is_doubtful or earlier.qualification.grade != found.grade:
        return Remembered(found, asker, now)
    has_repeated = earlier.has_repeated or now >= earlier.at + _FIRST_SECONDS
    return Remembered(found, asker, now if has_repeated else earlier.at, has_repeated)


def default_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "shadefuzz" / "qualifications"


class Qualifications:
    """The processes of one hunt share `scratch`, and do each qualification once."""

    def __init__(self, folder: Path, scratch: Path, not_before: float = 0) -> None:
        """What was remembered before `not_before` is asked for again."""
        self._folder, self._scratch, self._not_before = folder, scratch, not_before
        self._asker = scratch.name
        self._known: dict[tuple[str, str], Remembered] = {}

    def __call__(self, name: str, shader: Shader, target: Target) -> Qualification:
        build = f"{target.kind} {target.build.digest} {VERSION}"
        known = self._known.get((name, build))
        if not (known and known.holds(self._asker, time.time())):
            known = self._known[name, build] = self._shared(shader, target, build)
        return known.qualification

    def _shared(self, shader: Shader, target: Target, build: str) -> Remembered:
        key = hashlib.sha256(stored.dump(shader) + build.encode()).hexdigest()
        path, known = self._folder / f"{key}.json", None
        with (self._scratch / f"{key}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with contextlib.suppress(OSError, InputError):
                known = stored.load(Remembered, path.read_bytes())
            if known and known.at < self._not_before:
                known = None
            if not (known and known.holds(self._asker, time.time())):
                known = remembered(qualify(shader, target), known, self._asker, time.time())
                with contextlib.suppress(OSError):
                    self._folder.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(stored.dump(known))
        return known
