"""A hunt's folder: its state, its report, its bundles, and the failures that wait for triage."""

import contextlib
import fcntl
import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from fuzzcore import InputError
from harness.hunt.state import State
from harness.model import stored
from harness.system.files import replace_file
from harness.triage.case import Case

_STATE, _REPORT = "state.json", "report.json"
_CONTENTS = (_STATE, _REPORT, "findings", "faults", "waiting", "known-cases")


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read_state(self) -> State | None:
        file = self.path / _STATE
        try:
            return stored.load(State, file.read_bytes()) if file.exists() else None
        except InputError as error:
            raise error.in_file(file) from None

    def move_aside(self) -> Path | None:
        """An earlier hunt's results are never mixed in or lost. Gives their new place, if there are any."""
        earlier = [path for name in _CONTENTS if (path := self.path / name).exists()]
        if not earlier:
            return None
        aside = next(path for n in range(1, 1 << 30) if not (path := self.path / f"earlier-{n}").exists())
        aside.mkdir()
        for path in earlier:
            shutil.move(path, aside)
        return aside

    def save(self, state: State) -> None:
        """What the state does not name is removed only afterwards, so a kill at any moment loses nothing."""
        replace_file(self.path / _STATE, stored.dump(state))
        replace_file(self.path / _REPORT, f"{json.dumps(state.report(), indent=2)}\n".encode())
        for file in self.path.glob("waiting/*.json"):
            if file.stem.isdigit() and int(file.stem) not in state.waiting:
                file.unlink()

    def case_file(self, id_: int) -> Path:
        return self.path / "waiting" / f"{id_}.json"

    def write_case(self, id_: int, case: Case) -> None:
        self.case_file(id_).parent.mkdir(exist_ok=True)
        replace_file(self.case_file(id_), stored.dump(case))

    def write_known(self, number: int, case: Case) -> str:
        """A copy, which stays whatever becomes of the user's bundle. Gives its name."""
        name = f"known-cases/{number}.json"
        (self.path / name).parent.mkdir(exist_ok=True)
        replace_file(self.path / name, stored.dump(case))
        return name

    def read_case(self, id_: int) -> Case:
        return stored.load(Case, self.case_file(id_).read_bytes())

    def write(self, name: str, files: Mapping[str, bytes]) -> None:
        """A bundle, or the files of a fault. It is written under another name, and is never half there."""
        draft, folder = self.path / "draft", self.path / name
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        for file, data in files.items():
            (draft / file).write_bytes(data)
            if file.endswith(".sh"):
                (draft / file).chmod(0o755)
        folder.parent.mkdir(exist_ok=True)
        self.remove(name)
        draft.rename(folder)

    def remove(self, name: str) -> None:
        shutil.rmtree(self.path / name, ignore_errors=True)


@contextlib.contextmanager
def taken(path: Path) -> Iterator[Folder]:
    """One hunt at a time has a folder. The lock is of a kind that child processes do not inherit."""
    path.mkdir(parents=True, exist_ok=True)
    with (path / ".lock").open("w") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise InputError("another hunt is running in this folder", file=str(path)) from None
        yield Folder(path)
