"""What every target can do."""

import abc
import contextlib
import functools
import hashlib
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from fuzzcore.settings import ADDABLE_CAPABILITIES
from harness.model.result import Result
from harness.model.shader import Shader


class TargetError(Exception):
    """The target cannot be used at all, whatever the shader."""

    def __init__(self, target: str, cause: str) -> None:
        super().__init__(f"target {target}: {cause}")
        self.target = target


@dataclass(frozen=True)
class Build:
    """Exactly what gave a result. Development builds share version strings, so `digest` tells them apart."""

    version: str
    digest: str
    features: tuple[str, ...] = ()


class Target(abc.ABC):
    kind: str
    #: Whether it gives buffers, which can be compared.
    runs_shaders = False
    #: Words to put before the command of each process under test, such as a debugger's.
    wrapper: tuple[str, ...] = ()

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    @abc.abstractmethod
    def build(self) -> Build: ...

    @abc.abstractmethod
    def run(self, shader: Shader, seconds: float, options: tuple[str, ...] = ()) -> Result:
        """`options` is one of `options_for`'s answers."""

    def options_for(self, seed: int) -> tuple[str, ...]:
        """How this seed's trial uses the target, for a target that can be used in several ways."""
        return ()

    @property
    def is_gpu(self) -> bool:
        return False

    @property
    def parts(self) -> set[str]:
        """Its name, and those of the targets that it cannot work without."""
        inner = (*getattr(self, "programs", ()), getattr(self, "last", None), getattr(self, "checker", None))
        return {self.name}.union(*(target.parts for target in inner if target))

    @property
    def capabilities(self) -> tuple[str, ...]:
        """The SPIR-V capabilities that a variant for this target may gain. Its driver's, if it has one."""
        driver: Target | None = getattr(self, "last", None) or getattr(self, "checker", None)
        return driver.capabilities if driver else ADDABLE_CAPABILITIES

    def alone(self) -> AbstractContextManager[None]:
        """While it lasts, no other process of ours uses the target's device."""
        return contextlib.nullcontext()

    def check_health(self) -> None:  # noqa: B027
        """Raises `TargetError` if it fails on a shader that is known to be good."""

    def close(self) -> None:  # noqa: B027
        """End its processes. The next run starts fresh ones."""


def digest_of(files: Iterable[str], *settings: object) -> str:
    parts = [_file_digest(file, Path(file).stat().st_mtime_ns) for file in files if Path(file).is_file()]
    return hashlib.sha256(repr((parts, settings)).encode()).hexdigest()[:16]


@functools.cache
def _file_digest(file: str, modified: int) -> str:
    with Path(file).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
