"""Writes an expectation as `EXPECT` lines that accept just what it accepts."""

import itertools
import math
from array import array
from collections.abc import Iterator

from harness.bundles.amber_buffers import LEAST_NORMAL_HALF, Buffers, stored_as
from harness.bundles.amber_words import InexpressibleError, number
from harness.model import elements, expectations
from harness.model.shader import (
    Expectation,
    ExpectColor,
    ExpectRanges,
    ExpectSame,
    ExpectValues,
    Field,
    Tolerance,
)

_WORDS_IN_A_LINE = 8
_MEASURES = {"rmse": "RMSE_BUFFER", "histogram": "EQ_HISTOGRAM_EMD_BUFFER"}
#: The tolerance of a channel that is not checked.
_ANY = 1e30


def expectation_lines(expected: Expectation, buffers: Buffers) -> list[str]:
    lines = list(buffers.declare(expected.buffer))
    if isinstance(expected, ExpectRanges):
        name = buffers.view(
            expected.buffer, elements.scalars("SFLOAT" if expected.is_float else "UINT", 32), lines
        )
        lines += [f"EXPECT {name} {words}" for words in _ranges(expected)]
    elif isinstance(expected, ExpectColor):
        lines += [f"EXPECT {buffers.names[expected.buffer]} {words}" for words in _color(expected)]
    elif isinstance(expected, ExpectValues):
        _add_values(expected, buffers, lines)
    else:
        _add_comparison(expected, buffers, lines)
    return lines


def _add_comparison(expected: ExpectSame, buffers: Buffers, lines: list[str]) -> None:
    lines += buffers.declare(expected.other)
    pair = (expected.buffer, expected.other)
    one, other = (buffers.names[name] for name in pair)
    if not buffers.are_alike(*pair):
        if expected.measure != "equal":
            raise InexpressibleError("a distance between buffers of different types")
        one, other = (buffers.view(name, elements.scalars("UINT", 32), lines) for name in pair)
    if expected.measure == "equal":
        lines.append(f"EXPECT {one} EQ_BUFFER {other}")
    else:
        lines.append(
            f"EXPECT {one} {_MEASURES[expected.measure]} {other} TOLERANCE {number(expected.tolerance)}"
        )


def _add_values(expected: ExpectValues, buffers: Buffers, lines: list[str]) -> None:
    """Amber starts only at a whole element, and has one tolerance for a line. So each value gets a line."""
    fields, declared = expected.element.fields, buffers.elements[expected.buffer]
    for n, value in enumerate(expected.values):
        field, first = fields[n % len(fields)], declared.fields[0]
        offset = expected.offset + n // len(fields) * expected.element.stride + field.offset // 8
        if field.offset % 8 or 8 * offset % field.bits:
            raise InexpressibleError(f"an expectation of {field.bits} bits at byte {offset}")
        tolerance = expected.tolerances[n % len(expected.tolerances)] if expected.tolerances else Tolerance(0)
        margin = f"TOLERANCE {number(tolerance.amount)}{'%' * tolerance.is_percent} " * bool(
            expected.tolerances
        )
        wanted = elements.from_bits(field, elements.to_bits(field, value))
        checks = [f"{margin}{expected.comparator} {number(value if field.kind == 'SFLOAT' else wanted)}"]
        if (field.kind, field.bits, expected.comparator) == ("SFLOAT", 16, "EQ") and (
            bits := _bits_of_half(wanted, expectations.margin_of(wanted, tolerance))
        ):
            field, checks = Field("UINT", 16, 0), [f"GE {bits[0]}", f"LE {bits[-1]}"]
        name = buffers.names[expected.buffer]
        if offset % declared.stride or (field.kind, field.bits) != (first.kind, first.bits):
            name = buffers.view(expected.buffer, elements.scalars(stored_as(field).kind, field.bits), lines)
        lines += [f"EXPECT {name} IDX {offset} {check}" for check in checks]


def _bits_of_half(value: float, margin: float) -> range:
    """The bits that will do, if Amber would misread some: a denormal as 0, or an infinity as finite."""
    half, size = Field("SFLOAT", 16, 0), abs(value)
    if not (0 < size - margin < LEAST_NORMAL_HALF or math.isinf(size)):
        return range(0)
    least, most = (elements.to_bits(half, end) for end in (size - margin, size + margin))
    least += elements.from_bits(half, least) < size - margin
    most -= elements.from_bits(half, most) > size + margin
    sign = (value < 0) << 15
    return range(sign + least, sign + most + 1)


def _color(expected: ExpectColor) -> Iterator[str]:
    """Amber's colours are 255ths. One that is not becomes two lines, whose ranges overlap in just its own."""
    if not all(0 <= channel <= 1 for channel in expected.color):
        raise InexpressibleError("a colour outside 0 to 1")
    margins = expectations.color_margins(expected)
    steps = [round(255 * channel, 6) for channel in expected.color]
    for centres in dict.fromkeys((tuple(map(int, steps)), tuple(math.ceil(step) for step in steps))):
        own = [
            margin + abs(centre - step) / 255
            for margin, centre, step in zip(margins, centres, steps, strict=True)
        ]
        if len(set(own)) == 1:
            own = own[:1]
        elif len(own) == 3:
            # Amber takes one tolerance, or four.
            centres, own = (*centres, 0), [*own, _ANY]
        is_usual = not expected.tolerances and own == margins[:1]
        tolerance = "" if is_usual else f" TOLERANCE {' '.join(map(number, own))}"
        place = "IDX {} {} SIZE {} {}".format(*expected.rectangle)
        yield f"{place} EQ_{'RGBA'[: len(centres)]} {' '.join(map(str, centres))}{tolerance}"


def _ranges(expected: ExpectRanges) -> Iterator[str]:
    """Exact words that follow one another share a line."""
    words = enumerate(expectations.words_of(expected))
    for is_exact, run in itertools.groupby(words, lambda word: word[1][0] == word[1][1]):
        listed = list(run)
        for start in range(0, len(listed), _WORDS_IN_A_LINE) if is_exact else ():
            numbers = (number(low) for _, (low, _) in listed[start : start + _WORDS_IN_A_LINE])
            yield f"IDX {4 * listed[start][0]} EQ {' '.join(numbers)}"
        for n, (low, high) in listed:
            if low < high and expected.is_float and math.isfinite(high - low):
                middle = array("f", [(low + high) / 2])[0]
                margin = max(high - middle, middle - low)
                yield f"IDX {4 * n} TOLERANCE {number(margin)} EQ {number(middle)}"
            elif low < high:
                yield from (f"IDX {4 * n} GE {number(low)}", f"IDX {4 * n} LE {number(high)}")
