"""Cuts a draw into rows and a dispatch into workgroups, so that no submission nears a GPU's watchdog."""

import math
import time
from collections.abc import Iterator

from fuzzcore.spirv.enums import BuiltIn, Decoration, Op
from harness.model.declarations import declarations, may_store
from harness.model.shader import Run, Shader

#: A tenth of the shortest watchdog, which is Panfrost's.
_AIM_SECONDS = 0.05
#: The first slice has about this many pixels, or workgroups.
_FIRST_PIXELS, _FIRST_WORKGROUPS = 4096, 16
_GROWTH = 4


def long_axis(run: Run) -> int:
    """The one that a dispatch is cut along."""
    return run.groups.index(max(run.groups))


def extent_of(run: Run) -> int:
    return run.draw.size[1] if run.draw else max(run.groups)


def can_slice(shader: Shader, run: Run) -> bool:
    """Whether there is enough to cut, and no shader could tell."""
    if not all(run.groups) or _first_length(run) >= extent_of(run):
        return False
    modules = [(stage.stage, declarations(shader.codes[stage.code].spirv)) for stage in run.stages]
    if run.draw:
        # The stages before the rasteriser run once for each slice.
        return not any(may_store(index) for stage, index in modules if stage != "FRAGMENT")
    return not any(
        annotation.opcode == Op.Decorate
        and annotation.operands[1:] == (Decoration.BuiltIn, BuiltIn.NumWorkgroups)
        for annotation in modules[0][1].module.annotations
    )


def slices_of(run: Run) -> Iterator[range]:
    """Each is as long as the time that the caller spent on the one before allows."""
    extent, start, length = extent_of(run), 0, _first_length(run)
    while start < extent:
        began = time.monotonic()
        yield range(start, min(extent, start + length))
        start += length
        length = _whole(run, length * min(_GROWTH, _AIM_SECONDS / (time.monotonic() - began)))


def _first_length(run: Run) -> int:
    if run.draw:
        return _whole(run, _FIRST_PIXELS / run.draw.size[0])
    return _whole(run, _FIRST_WORKGROUPS * max(run.groups) / math.prod(run.groups))


def _whole(run: Run, length: float) -> int:
    """Rows come in pairs, since derivatives need whole quads."""
    unit = 2 if run.draw else 1
    return max(1, int(length / unit)) * unit
