"""Checks a script's own expectations, which are a second oracle."""

import itertools
import math
import operator
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from harness.model import elements
from harness.model.shader import (
    Buffer,
    Expectation,
    ExpectColor,
    ExpectRanges,
    ExpectSame,
    ExpectValues,
    Tolerance,
)

_ORDERS = {"LT": operator.lt, "LE": operator.le, "GT": operator.gt, "GE": operator.ge}
#: Amber's own margins, where a script gives no tolerance.
_FLOAT_MARGIN = Tolerance(1e-6, is_percent=True)
_COLOR_MARGIN = Tolerance(0.002)

Memory = Mapping[str, bytearray]


def complaint(expected: Expectation, buffers: Mapping[str, Buffer], memory: Memory) -> str:
    """Why the expectation fails, or "" if it holds."""
    data = memory[expected.buffer]
    if isinstance(expected, ExpectValues):
        cause = _values(expected, data)
    elif isinstance(expected, ExpectRanges):
        cause = _ranges(expected, data)
    elif isinstance(expected, ExpectColor):
        cause = _color(expected, buffers[expected.buffer], data)
    else:
        cause = _same(expected, buffers[expected.buffer], data, memory[expected.other])
    line = f"line {expected.line}: " if expected.line else ""
    return cause and f"{line}{expected.buffer}: {cause}"


def _is_near(actual: float, wanted: float, tolerance: Tolerance) -> bool:
    if actual == wanted or (math.isnan(actual) and math.isnan(wanted)):
        return True
    return abs(actual - wanted) <= margin_of(wanted, tolerance)


def margin_of(wanted: float, tolerance: Tolerance) -> float:
    return tolerance.amount * abs(wanted) / 100 if tolerance.is_percent else tolerance.amount


def _tolerance(tolerances: Sequence[Tolerance], n: int, default: Tolerance) -> Tolerance:
    return tolerances[n % len(tolerances)] if tolerances else default


def _values(expected: ExpectValues, data: bytearray) -> str:
    for n, actual in _wrong_values(expected, data):
        if actual is None:
            return f"value {n} lies past the end of the buffer"
        field = expected.element.fields[n % len(expected.element.fields)]
        wanted = f"{expected.comparator} {elements.shown(field, expected.values[n])}"
        return f"value {n} from byte {expected.offset} is {elements.shown(field, actual)}, expected {wanted}"
    return ""


def words_of(expected: ExpectRanges, *more: bytes | bytearray) -> Iterator[tuple[float, ...]]:
    """For each word: its least value, its greatest, and what each of these buffers holds there."""
    code = "f" if expected.is_float else "I"
    return zip(*(array(code, data) for data in (expected.low, expected.high, *more)), strict=True)


def _ranges(expected: ExpectRanges, data: bytearray) -> str:
    for offset in wrong_offsets(expected, data):
        low, high, actual = next(itertools.islice(words_of(expected, data), offset // 4, None))
        return f"the word at byte {offset} is {actual}, expected {low}{f' to {high}' * (low < high)}"
    return ""


def wrong_offsets(expected: ExpectValues | ExpectRanges, data: bytes | bytearray) -> Iterator[int]:
    """In bytes, of each value that breaks the expectation."""
    if isinstance(expected, ExpectRanges):
        words = enumerate(words_of(expected, data) if data != expected.low else ())
        yield from [4 * n for n, (low, high, actual) in words if not low <= actual <= high and low <= high]
        return
    element = expected.element
    for n, _ in _wrong_values(expected, data):
        number, field = divmod(n, len(element.fields))
        yield expected.offset + number * element.stride + element.fields[field].offset // 8


def _wrong_values(expected: ExpectValues, data: bytes | bytearray) -> Iterator[tuple[int, float | None]]:
    """The number of each, and what is there, if anything."""
    numbers = elements.unpack(expected.element, data, expected.offset)
    fields = itertools.cycle(expected.element.fields)
    for n, (given, field) in enumerate(zip(expected.values, fields, strict=False)):
        actual = next(numbers, None)
        if actual is None:
            yield n, None
            continue
        wanted = elements.from_bits(field, elements.to_bits(field, given))
        if expected.comparator in _ORDERS:
            holds = _ORDERS[expected.comparator](actual, wanted)
        else:
            margin = _FLOAT_MARGIN if field.kind == "SFLOAT" else Tolerance(0)
            is_near = _is_near(actual, wanted, _tolerance(expected.tolerances, n, margin))
            holds = is_near == (expected.comparator == "EQ")
        if not holds:
            yield n, actual


def color_margins(expected: ExpectColor) -> list[float]:
    """How far each channel may be from the expected one."""
    margins = (_tolerance(expected.tolerances, n, _COLOR_MARGIN) for n in range(len(expected.color)))
    return [margin_of(wanted, margin) for wanted, margin in zip(expected.color, margins, strict=True)]


def _color(expected: ExpectColor, image: Buffer, data: bytearray) -> str:
    left, top, width, height = expected.rectangle
    columns, rows, _ = image.extent or (len(data) // image.element.stride, 1, 1)
    if left + width > columns or top + height > rows:
        return f"the rectangle lies outside the image of {columns}x{rows}"
    stride = image.element.stride
    good = b""
    for y in range(top, top + height):
        start = (y * columns + left) * stride
        row = bytes(data[start : start + width * stride])
        for x in range(width if row != good * width else 0):
            raw = row[x * stride : (x + 1) * stride]
            if raw == good:
                continue
            color = elements.unpack_color(image.element, raw)
            for n, (channel, wanted) in enumerate(zip("RGBA", expected.color, strict=False)):
                margin = _tolerance(expected.tolerances, n, _COLOR_MARGIN)
                if channel in color and not _is_near(color[channel], wanted, margin):
                    found, wanted = color[channel] * expected.scale, wanted * expected.scale
                    return f"pixel ({left + x}, {y}) has {channel} = {found:.4g}, expected {wanted:.4g}"
            good = raw
    return ""


def _same(expected: ExpectSame, buffer: Buffer, data: bytearray, other: bytearray) -> str:
    if len(data) != len(other):
        return f"it has {len(data)} bytes, and {expected.other} has {len(other)}"
    if data == other:
        return ""
    if expected.measure == "equal":
        first = next(n for n, (a, b) in enumerate(zip(data, other, strict=True)) if a != b)
        return f"it differs from {expected.other}, first at byte {first}"
    ours, theirs = (list(elements.unpack(buffer.element, raw)) for raw in (data, other))
    if expected.measure == "rmse":
        distance = math.dist(ours, theirs) / math.sqrt(len(ours))
    else:
        channels = len(buffer.element.fields)
        distance = max(_earth_movers(ours[n::channels], theirs[n::channels]) for n in range(channels))
    if distance <= expected.tolerance:
        return ""
    return f"its {expected.measure} distance from {expected.other} is {distance:.4g}"


def _earth_movers(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Between the histograms of two 8-bit channels, from 0 to 1."""
    surplus = Counter(ours)
    surplus.subtract(theirs)
    return sum(map(abs, itertools.accumulate(surplus[n] for n in range(256)))) / len(ours) / 256
