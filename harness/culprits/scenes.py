"""Smaller settings for a shader: less work to do, and none of the buffers that it does not use."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from fuzzcore.analysis.index import Index
from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.spirv.enums import Decoration, Op, StorageClass
from harness.model.shader import Copy, Run, Shader, Write
from harness.reference.lawful import Spot

#: The squares around a wrong pixel that are tried. A bug may need the pixels that share its lanes.
_SIDES = (2, 4, 8, 16)


def _with_runs(shader: Shader, change: Callable[[Run], Run]) -> Shader:
    return dataclasses.replace(
        shader, commands=tuple(change(c) if isinstance(c, Run) else c for c in shader.commands)
    )


def _with_draws(shader: Shader, **fields: Any) -> Shader:
    return _with_runs(
        shader,
        lambda run: dataclasses.replace(run, draw=run.draw and dataclasses.replace(run.draw, **fields)),
    )


def scenes(shader: Shader, spot: Spot) -> Iterator[tuple[Shader, list[Spot]]]:
    """The smallest first, each with the spots that it computes in the same buffer.

    Every attachment has to be written, so the code for the others can be cut only once they are gone.
    """
    if alone := _drawing_only(shader, spot.name):
        yield from _with_less_work(alone, spot)
    yield from _with_less_work(shader, spot)


def _drawing_only(shader: Shader, name: str) -> Shader | None:
    """With that attachment at location 0, and no others. None if there are none to drop."""
    run, *later = shader.runs
    locations = {buffer: n for n, buffer in run.draw.colors.items()} if run.draw else {}
    code = next((stage.code for stage in run.stages if stage.stage == "FRAGMENT"), None)
    if later or name not in locations or len(locations) == 1 or code is None:
        return None
    index, swapped = Index(read_module(shader.codes[code].spirv)), {0: locations[name], locations[name]: 0}
    for found in index.module.annotations:
        if found.opcode == Op.Decorate and found.operands[1] == Decoration.Location:
            target, kind, location = found.operands
            if index.type_of(target).storage_class == StorageClass.Output:
                found.operands = (target, kind, swapped.get(location, location))
    changed = shader.about(code).with_spirv(write_module(index.module)).about(shader.subject)
    return _with_draws(changed, colors={0: name})


def _with_less_work(shader: Shader, spot: Spot) -> Iterator[tuple[Shader, list[Spot]]]:
    name, buffer = spot.name, spot.buffer
    everywhere = [Spot(name, buffer, n) for n in range(-(-len(buffer.data) // buffer.element.stride))]
    if not any(run.draw for run in shader.runs):
        if any(max(run.groups) > 1 for run in shader.runs):
            yield _with_runs(shader, lambda run: dataclasses.replace(run, groups=(1, 1, 1))), everywhere
        yield shader, everywhere
        return
    for side in _SIDES if spot.pixel and buffer.extent else ():
        assert spot.pixel and buffer.extent
        (left, right), (top, bottom) = (
            (n // side * side, min(limit, n // side * side + side))
            for n, limit in zip(spot.pixel, buffer.extent, strict=False)
        )
        places = itertools.product(range(top, bottom), range(left, right))
        viewport = (float(left), float(top), float(right - left), float(bottom - top), 0.0, 1.0)
        yield (
            _with_draws(shader, viewport=viewport),
            [everywhere[y * buffer.extent[0] + x] for y, x in places],
        )
    if len(everywhere) <= _SIDES[-1] ** 2:
        yield shader, everywhere


def squares(shader: Shader) -> Iterator[Shader]:
    """A draw in a small square at its middle, and in one at its corner."""
    for width, height in [run.draw.size for run in shader.runs if run.draw][:1]:
        side = float(min(_SIDES[1], width, height))
        for left, top in (((width - side) // 2, (height - side) // 2), (0.0, 0.0)):
            yield _with_draws(shader, viewport=(left, top, side, side, 0.0, 1.0))


def without_unused(shader: Shader, kept: str = "") -> Shader:
    """Without the bindings, specialisations and buffers that no module declares. `kept` is a buffer."""
    indexes = {name: Index(read_module(code.spirv)) for name, code in shader.codes.items()}

    def decorations(index: Index, *kinds: int) -> set[tuple[int, ...]]:
        ids = (instruction.result for instruction in index.module.globals)
        return {sum((index.decoration(id_, kind) or () for kind in kinds), ()) for id_ in ids}

    def trim(run: Run) -> Run:
        own = [indexes[stage.code] for stage in run.stages]
        bound = set().union(*(decorations(i, Decoration.DescriptorSet, Decoration.Binding) for i in own))
        classes = {v.storage_class for index in own for v in index.module.globals if v.opcode == Op.Variable}
        stages = []
        for stage, index in zip(run.stages, own, strict=True):
            ids = decorations(index, Decoration.SpecId)
            given = {id_: data for id_, data in stage.specialization.items() if (id_,) in ids}
            stages.append(dataclasses.replace(stage, specialization=given))
        return dataclasses.replace(
            run,
            stages=tuple(stages),
            bindings=tuple(binding for binding in run.bindings if (binding.set, binding.binding) in bound),
            push_constants=run.push_constants if StorageClass.PushConstant in classes else "",
        )

    shader = _with_runs(shader, trim)
    used = {kept}
    for command in shader.commands:
        if isinstance(command, Run):
            used |= {command.push_constants, *command.written, *(a.holder for a in command.addresses)}
            used |= {d.buffer for binding in command.bindings for d in binding.descriptors}
            if command.draw:
                used |= {command.draw.indices, *(attribute.buffer for attribute in command.draw.attributes)}
        elif isinstance(command, Copy):
            used |= {command.source, command.buffer}
    commands = tuple(c for c in shader.commands if not isinstance(c, Write) or c.buffer in used)
    buffers = {name: buffer for name, buffer in shader.buffers.items() if name in used}
    return dataclasses.replace(shader, buffers=buffers, commands=commands)
