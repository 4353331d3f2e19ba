"""Chooses the pipelines of an archive that join a corpus."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from fuzzcore import InputError
from harness.model import limits
from harness.model.shader import Shader
from harness.readers import kinds
from harness.readers.entries import Entry
from harness.readers.folders import leads_outside
from harness.readers.fossilize import pipelines, render_state
from harness.readers.fossilize.container import Archives, Container, Tag
from harness.readers.fossilize.pipelines import Linked, Recorded
from harness.readers.fossilize.render_state import RenderState
from harness.readers.pipelines.building import build_shader
from harness.readers.pipelines.searching import runnable_shader
from harness.system.config import Tools

#: How the name ends of a pipeline's second entry, which has its render state.
AS_RECORDED = "-as-recorded"


def archives_beside(path: Path) -> list[Container]:
    """The other archives in its folder, which are opened only if it lacks an entry."""
    found = (other for other in sorted(path.parent.glob("*")) if kinds.suffix_of(other) == "foz")
    return [Container(o) for o in found if o != path and o.is_file() and not leads_outside(o, path.parent)]


class Fossil:
    def __init__(self, name: str, own: Container, others: Sequence[Container]) -> None:
        self._name = name
        #: Each pipeline, or why it cannot be read.
        self._chosen: dict[tuple[Tag, str], Linked | InputError] = {}
        self.remarks: list[Entry] = []
        try:
            self._choose(own, others)
        except InputError as error:
            self.remarks = [Entry(name, refusal=error.cause)]

    @property
    def count(self) -> int:
        """How many entries its tasks make."""
        return len(self._chosen) + sum(map(_has_render_state, self._chosen.values()))

    def _choose(self, own: Container, others: Sequence[Container]) -> None:
        """Those with the least hashes are a fair sample, and mostly stay the same when an archive grows."""
        found = sorted((key for key in own.places if key[0] in pipelines.PIPELINES), key=lambda k: k[::-1])
        said, linked = [], set[tuple[Tag, str]]()
        for tag, digest in found:
            if (tag, digest) in linked:
                continue
            if len(self._chosen) >= limits.PIPELINES:
                said.append(f"it is sampled: {len(self._chosen):,} of its {len(found):,} pipelines are read")
                break
            try:
                pipeline = Linked(Archives(own, others), tag, digest)
            except InputError as error:
                self._chosen[tag, digest] = error
                continue
            # A library is read as a part of what is linked from it, and alone only if nothing is.
            for library in pipeline.libraries:
                linked.add((tag, library))
                self._chosen.pop((tag, library), None)
            if pipeline.stages or not pipeline.is_library:
                self._chosen[tag, digest] = pipeline
        if rays := sum(tag == Tag.RAY_TRACING for tag, _ in own.places):
            said.append(f"its {rays:,} ray tracing pipelines are passed over")
        if own.damaged_at:
            said.append(f"it is damaged at byte {own.damaged_at:,}, and nothing after that is read")
        if not self._chosen:
            raise InputError("; ".join(["it has no graphics or compute pipeline with a shader", *said]))
        self.remarks = [Entry(self._name, remark="; ".join(said))] if said else []

    def tasks(self, tools: Tools, makes_up_inputs: bool) -> Iterator[Callable[[], Entry]]:
        for (tag, digest), pipeline in self._chosen.items():
            name = f"{self._name}/{tag.name.lower()}-{digest}"
            if isinstance(pipeline, InputError):
                yield functools.partial(Entry, name, refusal=str(pipeline))
                continue
            try:
                recorded = pipelines.recorded(pipeline)
                read = functools.partial(_shader, recorded, tools, makes_up_inputs)
                yield functools.partial(_entry, name, read, pipeline.archives.borrowed)
                if _has_render_state(pipeline):
                    name += AS_RECORDED
                    state = render_state.render_state(pipeline.archives, digest, pipeline.fields)
                    read = functools.partial(_as_recorded, recorded, tools, state)
                    yield functools.partial(_entry, name, read, pipeline.archives.borrowed)
            except InputError as error:
                yield functools.partial(Entry, name, refusal=str(error), used=pipeline.archives.borrowed)

    def borrowed(self) -> list[Path]:
        """The other archives from which its pipelines take an entry."""
        found = set[Path]()
        for (_, digest), pipeline in self._chosen.items():
            if isinstance(pipeline, Linked):
                with contextlib.suppress(InputError):
                    pipelines.recorded(pipeline)
                    render_state.render_state(pipeline.archives, digest, pipeline.fields)
                found |= pipeline.archives.borrowed
        return sorted(found)


def _has_render_state(pipeline: Linked | InputError) -> bool:
    return isinstance(pipeline, Linked) and render_state.is_recorded(pipeline.fields)


def _entry(name: str, read: Callable[[], Shader], used: frozenset[Path]) -> Entry:
    try:
        return Entry(name, read(), used=used)
    except InputError as error:
        return Entry(name, refusal=str(error), used=used)


def _shader(recorded: Recorded, tools: Tools, makes_up_inputs: bool) -> Shader:
    return (runnable_shader if makes_up_inputs else build_shader)(recorded.parts(tools))


def _as_recorded(recorded: Recorded, tools: Tools, state: RenderState) -> Shader:
    shader = build_shader(recorded.parts(tools))
    return state.applied_to(shader) if any(run.draw for run in shader.runs) else shader
