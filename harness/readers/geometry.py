"""The rectangles that we draw."""

import struct
from collections.abc import Iterable

from harness.model import elements, limits
from harness.model.shader import Attribute, Buffer, Draw

_POSITION_FORMAT = "R32G32_SFLOAT"
#: A cell's corners in Amber's order, which decides where a flat input comes from.
_STRIP = ((0, 1), (0, 0), (1, 1), (1, 0))
_CELL = ((1, 1), (0, 1), (0, 0), (1, 1), (0, 0), (1, 0))


def rectangle(
    left: float, top: float, width: float, height: float, cells: tuple[int, int] | None = None
) -> Buffer:
    """In clip coordinates. It is a strip, or a list of triangles if it is a grid of cells."""
    columns, rows = cells or (1, 1)
    limits.check("the number of cells in a grid", columns * rows, 1 << 20)
    return positions(
        (left + width * (column + x) / columns, top + height * (row + y) / rows)
        for row in range(rows)
        for column in range(columns)
        for x, y in (_CELL if cells else _STRIP)
    )


def positions(points: Iterable[tuple[float, float]]) -> Buffer:
    data = b"".join(struct.pack("<2f", *point) for point in points)
    return Buffer(data, elements.texel(_POSITION_FORMAT), _POSITION_FORMAT)


def draw_of(buffer: str, cells: tuple[int, int] | None) -> Draw:
    shape = (6 * cells[0] * cells[1], "TRIANGLE_LIST") if cells else (4, "TRIANGLE_STRIP")
    return Draw(*shape, attributes=(position(buffer),))


def position(buffer: str, location: int = 0) -> Attribute:
    return Attribute(location, buffer, _POSITION_FORMAT, elements.texel(_POSITION_FORMAT).stride)
