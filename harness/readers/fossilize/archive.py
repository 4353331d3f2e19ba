"""Chooses the pipelines of an archive that join a corpus."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from fuzzcore import InputError
from harness.model import limits
from harness.readers.entries import Entry
from harness.readers.fossilize import pipelines
from harness.readers.fossilize.container import Container, Tag
from harness.readers.pipelines.building import build_shader
from harness.readers.pipelines.searching import runnable_shader
from harness.system.config import Tools


class Fossil:
    def __init__(self, name: str, path: Path) -> None:
        self._name, self._path = name, path
        self.chosen: list[tuple[int, str]] = []
        self.remarks: list[Entry] = []
        try:
            with self._opened() as container:
                self._choose(container)
        except InputError as error:
            self.remarks = [Entry(name, refusal=error.cause)]

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Container]:
        try:
            with self._path.open("rb") as stream:
                yield Container(stream)
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None

    def _choose(self, container: Container) -> None:
        """Those with the least hashes are a fair sample, and mostly stay the same when an archive grows."""
        found = sorted(
            (key for key in container.places if key[0] in pipelines.PIPELINES), key=lambda k: k[::-1]
        )
        self.chosen, said = found[: limits.PIPELINES], []
        if len(found) > len(self.chosen):
            said.append(f"it is sampled: {len(self.chosen):,} of its {len(found):,} pipelines are read")
        if rays := sum(tag == Tag.RAY_TRACING for tag, _ in container.places):
            said.append(f"its {rays:,} ray tracing pipelines are passed over")
        if container.damaged_at:
            said.append(f"it is damaged at byte {container.damaged_at:,}, and nothing after that is read")
        if not found:
            raise InputError("; ".join(["it has no graphics or compute pipeline", *said]))
        self.remarks = [Entry(self._name, remark="; ".join(said))] if said else []

    def tasks(self, tools: Tools, makes_up_inputs: bool) -> Iterator[Callable[[], Entry]]:
        if not self.chosen:
            return
        with self._opened() as container:
            for tag, digest in self.chosen:
                name = f"{self._name}/{Tag(tag).name.lower()}-{digest}"
                try:
                    recorded = pipelines.recorded(container, Tag(tag), digest)
                    yield functools.partial(_read_pipeline, name, recorded, tools, makes_up_inputs)
                except InputError as error:
                    yield functools.partial(Entry, name, refusal=str(error))


def _read_pipeline(name: str, recorded: pipelines.Recorded, tools: Tools, makes_up_inputs: bool) -> Entry:
    try:
        return Entry(name, (runnable_shader if makes_up_inputs else build_shader)(recorded.parts(tools)))
    except InputError as error:
        return Entry(name, refusal=str(error))
