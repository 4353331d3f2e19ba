"""The compilers that Python packages hold as libraries. Each is kept loaded in a runner."""

import contextlib
import functools
import importlib.util
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from harness.model.result import Result
from harness.runner.host import Host
from harness.system.files import digests_of, stamps_of
from harness.system.tools import scratch_folder
from harness.targets.base import Build, Command, TargetError, digest_of
from harness.targets.served import Served
from harness.targets.steps.step import Call, Step

_FILES = {"wgpu": "resources/libwgpu_native*", "slangpy": "libslang-compiler.so*"}
#: Of naga: one fault each, whatever the operation and the types that the message goes on to name.
_ALIKE = {
    r"Operation \w+ can't work with .* and .*": "a binary operation can't work with its operands' types",
    r"Incompatible operands: Logical.*": "Incompatible operands of a logical operation",
    r"Call to builtin \w+ has incorrect .*": "a call to a builtin has incorrect or ambiguous arguments",
}
_NAGA_CAPABILITIES = (
    *(
        f"GroupNonUniform{name}"
        for name in ("", "Vote", "Arithmetic", "Ballot", "Shuffle", "ShuffleRelative")
    ),
    *("Int64", "Float64"),
)


def library_in(package: str) -> Path | None:
    """None unless it is installed. Nothing is imported, since that takes long."""
    found = importlib.util.find_spec(package)
    return next(Path(found.origin).parent.glob(_FILES[package]), None) if found and found.origin else None


class _Library(Served, Step):
    package: str
    is_for_one_entry = True

    def __init__(self, name: str, words: Callable[[Call], Command], env: Mapping[str, str]) -> None:
        """`words` gives the command of the program that does the same."""
        super().__init__(name, env)
        self._words, self._host, self._file = words, Host(), library_in(self.package)

    @property
    def build(self) -> Build:
        if not stamps_of([str(self._file)]):
            self.close()
            self._file = library_in(self.package)
        if not (stamps := stamps_of([str(self._file)])):
            raise TargetError(self.name, f"the package {self.package} is no longer installed")
        files = digests_of([str(self._file)])
        return Build(_version(*stamps[0]), digest_of(files, self.icd, sorted(self._whole_env.items())))

    def commands(self, call: Call) -> list[Command]:
        return [self._words(call)]

    def apply(self, call: Call, seconds: float) -> tuple[Result, bytes | None]:
        result = self._ask(self._request(call), seconds)
        written, result.buffers = (result.buffers or {}).get(call.output), None
        return result, written

    def backtrace(self, call: Call, seconds: float, is_hang: bool) -> str:
        return self._frames(self._request(call), seconds, is_hang)

    def _request(self, call: Call) -> dict[str, object]:
        files = {"data": call.data, "input": call.input, "output": call.output}
        return files | {"words": self._words(call), "stage": call.stage, "entry": call.entry_name}


class SlangLibrary(_Library):
    package = "slangpy"

    def _arguments(self) -> tuple[str, ...]:
        return ("harness.runner.slang", str(self._file), self.reads)


class NagaLibrary(_Library):
    """wgpu needs a device before it reads a module, so `icd` is a software driver."""

    package = "wgpu"

    def __init__(self, name: str, words: Callable[[Call], Command], icd: str, env: Mapping[str, str]) -> None:
        super().__init__(name, words, env)
        self.icd, self._folders = icd, contextlib.ExitStack()
        #: Where the driver writes each module that it is given, and whether it is one that does.
        self._dumps: Path | None = None
        self._is_dumping: bool | None = None

    @property
    def gives_output(self) -> bool:
        if self._is_dumping is None:
            self._start()
        return bool(self._is_dumping)

    def capabilities_among(self, offered: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in offered if name in _NAGA_CAPABILITIES)

    def apply(self, call: Call, seconds: float) -> tuple[Result, bytes | None]:
        result, _ = super().apply(call, seconds)
        for file in self._dumps.iterdir() if self._dumps else ():
            written = file.read_bytes()
            file.unlink()
            # Whatever went wrong after naga had written this is the driver's doing.
            return Result(phase="compile", compile_seconds=result.seconds), written
        if result.status == "error" and not result.signature:
            alike = (name for text, name in _ALIKE.items() if re.search(text, result.output))
            result.signature = next(alike, "")
        return result, None

    def close(self) -> None:
        super().close()
        self._folders.close()
        self._dumps = None

    def _arguments(self) -> tuple[str, ...]:
        self._folders.close()
        self._dumps = self._folders.enter_context(scratch_folder())
        return ("harness.runner.naga", str(self._dumps))

    def _greeted(self, greeting: dict[str, Any]) -> None:
        self._is_dumping = greeting.get("is_dumping")


@functools.lru_cache(4)
def _version(file: str, inode: int, changed: int) -> str:
    """Slang's is in its file's name. The paths of naga's source files are all that name it."""
    if "slang" in Path(file).name:
        return f"Slang {Path(file).name.partition('.so.0.')[2]}".strip()
    found = re.search(rb"/naga-(\d+\.\d+\.\d+)/", Path(file).read_bytes())
    return f"naga {found[1].decode()}" if found else "naga"
