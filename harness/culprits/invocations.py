"""Finds the fewest invocations that show a wrong result, where each has its own row of values."""

import dataclasses
from collections.abc import Sequence

from fuzzcore.reduction.reducer import Reducer, without_items
from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.spirv.enums import ExecutionMode, Op
from harness.culprits.probing import Prober
from harness.culprits.witness import Witness, compared, witness
from harness.model.shader import Run, Shader
from harness.oracle.judge import Judge
from harness.reference.interpretation import STEPS
from harness.reference.lawful import Spot


def local_size(shader: Shader) -> int:
    """Of a dispatch whose workgroups lie along x alone. Otherwise 0."""
    modes = read_module(shader.code.spirv).declared(Op.ExecutionMode)
    sizes = [mode.operands[2:] for mode in modes if mode.operands[1] == ExecutionMode.LocalSize]
    return sizes[0][0] if sizes and sizes[0][1:] == (1, 1) else 0


def slot_of(spot: Spot) -> tuple[str, int]:
    """Its buffer, and its offset within a row."""
    return spot.name, spot.span.start % spot.buffer.row_bytes


def covering_rows(spots: Sequence[Spot]) -> list[int]:
    """A few that have each slot of these spots. With two, a value can still differ by invocation."""
    by_row: dict[int, set[tuple[str, int]]] = {}
    for spot in spots:
        by_row.setdefault(spot.span.start // spot.buffer.row_bytes, set()).add(slot_of(spot))
    rows, covered = {spots[0].span.start // spots[0].buffer.row_bytes}, set[tuple[str, int]]()
    for row in sorted(by_row, key=lambda row: -len(by_row[row])):
        if not by_row[row] <= covered:
            rows.add(row)
            covered |= by_row[row]
    return sorted(rows | {0, 1} if len(rows) < 2 else rows)


def with_rows(shader: Shader, spot: Spot, rows: Sequence[int]) -> tuple[Shader, Spot]:
    """One workgroup, with an invocation for each of these rows. The spot moves with its own row."""
    module, buffers = read_module(shader.code.spirv), dict(shader.buffers)
    for mode in module.declared(Op.ExecutionMode):
        if mode.operands[1] == ExecutionMode.LocalSize:
            mode.operands = (*mode.operands[:2], len(rows), 1, 1)
    for name, buffer in shader.buffers.items():
        if size := buffer.row_bytes:
            data = b"".join(buffer.data[row * size : (row + 1) * size] for row in rows)
            buffers[name] = dataclasses.replace(buffer, data=data + bytes(-len(data) % 4))
    commands = (
        dataclasses.replace(c, groups=(1, 1, 1)) if isinstance(c, Run) else c for c in shader.commands
    )
    narrowed = dataclasses.replace(shader, buffers=buffers, commands=tuple(commands))
    row, offset = divmod(spot.span.start, spot.buffer.row_bytes)
    number = (rows.index(row) * spot.buffer.row_bytes + offset) // spot.buffer.element.stride
    return narrowed.with_spirv(write_module(module)), Spot(spot.name, buffers[spot.name], number)


def fewest_invocations(prober: Prober, shader: Shader, spot: Spot) -> tuple[Shader, Spot]:
    """They stay as they are if the spot has no row, or needs more than its own workgroup."""
    size = local_size(shader) if spot.buffer.row_bytes else 0
    if not size:
        return shader, spot
    own = spot.span.start // spot.buffer.row_bytes

    def narrowed(others: tuple[int, ...]) -> tuple[Shader, Spot]:
        return with_rows(shader, spot, sorted((own, *others)))

    def shows(others: tuple[int, ...]) -> bool:
        smaller, moved = narrowed(others)
        return witness(prober.judge, smaller, [moved], 4 * STEPS) is not None

    group = tuple(row for row in range(own // size * size, (own // size + 1) * size) if row != own)
    if shows(()):
        return narrowed(())
    if not shows(group):
        return shader, spot
    reducer = Reducer(group, shows, len, check_budget=prober.check_budget)
    reducer.run(lambda search: search.drop_chunks(len, without_items))
    return narrowed(reducer.best)


def trimmed_to_its_invocations(found: Witness) -> tuple[Shader, Spot]:
    """Without the rows of invocations that cuts have taken away."""
    shader, spot = found.shader, found.spot
    size = local_size(shader) if spot.buffer.row_bytes and shader.runs[0].groups == (1, 1, 1) else 0
    is_own = size and spot.span.start // spot.buffer.row_bytes < size
    return with_rows(shader, spot, range(size)) if is_own else (shader, spot)


def needs_different_values(judge: Judge, found: Witness) -> bool:
    """Whether the result is right once every invocation has the inputs of the one that was wrong."""
    shader, spot = found.shader, found.spot
    size = local_size(shader) if spot.buffer.row_bytes and shader.runs[0].groups == (1, 1, 1) else 0
    if size < 2:
        return False
    alike, first = with_rows(shader, spot, [spot.span.start // spot.buffer.row_bytes] * size)
    step = spot.buffer.row_bytes // spot.buffer.element.stride
    spots = [first._replace(number=first.number + row * step) for row in range(size)]
    comparison = compared(judge, alike, 4 * STEPS)
    return comparison is not None and not any(map(comparison.is_wrong, spots))
