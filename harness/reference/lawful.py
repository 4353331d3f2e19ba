"""What a pixel or an element may lawfully be, by an interpretation."""

import math
from typing import NamedTuple

from fuzzcore.interpreter.storage import Mark, Storage
from fuzzcore.interpreter.values import Doubt, Unknown, bounds, doubt_in, signed, typical
from harness.model import elements
from harness.model.elements import values_at
from harness.model.shader import Buffer, Expectation, ExpectColor, ExpectValues, Field, Tolerance
from harness.reference.drawing import Pixel


class Spot(NamedTuple):
    """A pixel or an element."""

    name: str
    buffer: Buffer
    number: int

    @property
    def span(self) -> range:
        stride = self.buffer.element.stride
        return range(self.number * stride, min(len(self.buffer.data), (self.number + 1) * stride))

    @property
    def pixel(self) -> Pixel | None:
        extent = self.buffer.extent
        return (self.number % extent[0], self.number // extent[0]) if extent else None

    def __str__(self) -> str:
        return f"pixel {self.pixel}" if self.pixel else f"element {self.number} of {self.name}"

    def shown(self, data: bytes | bytearray) -> str:
        return f"[{values_at(self.buffer, bytes(data), self.number)}]"


def expectation_of(buffer: str, mark: Mark) -> ExpectValues:
    """The narrowest that every lawful value of a mark with bounds meets."""
    value, codec = typical(mark.value), mark.codec
    kind = "SFLOAT" if codec.is_float else "SINT" if bounds(mark.value)[0] < 0 else "UINT"
    element = elements.scalars(kind, 8 * codec.size)
    value = signed(value, 8 * codec.size) if kind == "SINT" else value
    margin = max(abs(end - value) for end in bounds(mark.value))
    return ExpectValues(
        0, buffer, mark.start, element, "EQ", (value,), (Tolerance(margin),) if margin else ()
    )


def _admits(mark: Mark, data: bytes | bytearray) -> bool:
    low, high = bounds(mark.value)
    found = mark.codec.decode(data[mark.start : mark.start + mark.codec.size])
    return bool(
        low <= found <= high if mark.codec.is_float else (found - low) % 256**mark.codec.size <= high - low
    )


def _is_free(mark: Mark) -> bool:
    return (
        not mark.value.bounds if mark.value.__class__ is Unknown else not math.isfinite(typical(mark.value))
    )


class Lawful:
    def __init__(self, storage: Storage, spot: Spot) -> None:
        self._data, self._spot = storage.data, spot
        self.marks = list(storage.marks(spot.span.start, spot.span.stop))
        #: Why some part of it may be anything.
        self.doubt: Doubt | None = doubt_in(mark.value for mark in self.marks if _is_free(mark))

    @property
    def typical(self) -> bytes:
        return bytes(self._data[self._spot.span.start : self._spot.span.stop])

    def admits(self, data: bytes | bytearray) -> bool:
        plain = set(self._spot.span)
        for mark in self.marks:
            plain -= set(range(mark.start, mark.start + mark.codec.size))
            if not (_is_free(mark) or _admits(mark, data)):
                return False
        return all(data[n] == self._data[n] for n in plain)

    def is_typically(self, data: bytes) -> bool:
        """But for the rounding of a channel."""
        return all(abs(data[n] - self._data[n]) <= bool(self._spot.pixel) for n in self._spot.span)

    def meets(self, other: "Lawful") -> bool:
        return self.admits(other._data) or other.admits(self._data)

    def expectation(self, wrong: bytes) -> Expectation:
        """One that every lawful result meets, and this one does not."""
        spot, element, start = self._spot, self._spot.buffer.element, self._spot.span.start
        margins = {
            mark.start: max(abs(end - typical(mark.value)) for end in bounds(mark.value))
            for mark in self.marks
        }

        def margin(field: Field) -> float:
            return float(margins.get(start + field.offset // 8, 0))

        has_parts = any(8 * mark.codec.size < element.fields[0].bits for mark in self.marks)
        if spot.pixel and element.fields[0].kind in ("UNORM", "SRGB") and not has_parts:
            color = elements.unpack_color(element, bytes(self._data[start : spot.span.stop]))
            slack = {f.channel: round((margin(f) + 0.5) / elements.scale(f), 6) for f in element.fields}
            tolerances = tuple(Tolerance(slack.get(channel, 1.0)) for channel in "RGBA")
            wanted = tuple(color.get(channel, 0.0) for channel in "RGBA")
            scale = elements.scale(element.fields[0])
            return ExpectColor(0, spot.name, (*spot.pixel, 1, 1), wanted, tolerances, scale=scale)
        for mark in self.marks:
            if not (_is_free(mark) or _admits(mark, wrong)):
                return expectation_of(spot.name, mark)
        ours, theirs = (elements.unpack(element, data, start) for data in (self._data, wrong))
        numbers = list(zip(element.fields, ours, theirs, strict=False))
        plain = [n for n in numbers if start + n[0].offset // 8 not in margins]
        field, value, _ = next((n for n in plain if n[1] != n[2]), numbers[0])
        scalar, tolerances = (
            elements.scalars(field.kind, field.bits),
            (Tolerance(margin(field)),) if margin(field) else (),
        )
        return ExpectValues(0, spot.name, start + field.offset // 8, scalar, "EQ", (value,), tolerances)

    def __str__(self) -> str:
        """With a range for each number that may vary by more than rounding."""
        spot, parts = self._spot, self._spot.shown(self._data)[1:-1].split(", ")
        for n, field in enumerate(spot.buffer.element.fields[: len(parts)]):
            for mark in self.marks:
                if mark.start == spot.span.start + field.offset // 8:
                    low, high = (0, 0) if _is_free(mark) else bounds(mark.value)
                    if _is_free(mark):
                        parts[n] = "any"
                    elif high - low > (2.0**-12 * abs(high) if mark.codec.is_float else 2):
                        parts[n] = f"{low:g} to {high:g}"
        return f"[{', '.join(parts)}]"
