"""The bytes of a buffer, an image or a workgroup's memory, with what is in doubt about each scalar."""

import math
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fuzzcore.interpreter.floats import FORMATS, NOT_FINITE
from fuzzcore.interpreter.values import Approx, Cause, Doubt, Unknown, Value, doubt_in, gravest, typical
from fuzzcore.spirv.types import Type

_FLOATS = {2: struct.Struct("<e"), 4: struct.Struct("<f"), 8: struct.Struct("<d")}


class Codec(NamedTuple):
    """How a scalar is stored."""

    is_float: bool
    #: In bytes.
    size: int

    @staticmethod
    def of(type_: Type) -> "Codec":
        return _CODECS[type_.scalar.is_float][type_.scalar.width // 8 or 4]

    def encode(self, number: float) -> bytes:
        if not self.is_float:
            return int(number).to_bytes(self.size, "little")
        is_too_large = abs(number) > FORMATS[8 * self.size].largest
        return _FLOATS[self.size].pack(math.copysign(math.inf, number) if is_too_large else number)

    def decode(self, data: bytes | bytearray) -> Value:
        return _FLOATS[self.size].unpack(data)[0] if self.is_float else int.from_bytes(data, "little")


_CODECS = [[Codec(is_float, size) for size in range(9)] for is_float in (False, True)]


def doubt_of_bits(scalar: Value) -> Doubt | None:
    """Why correct drivers may hold it in different bits."""
    if scalar.__class__ is Approx:
        return Doubt(Cause.VARIES, "the bits of a float that may vary")
    if isinstance(scalar, float) and not 0 < abs(scalar) < math.inf:
        return Doubt(Cause.VARIES, NOT_FINITE if scalar else "the bits of a zero, which may have either sign")
    return doubt_in([scalar])


class Mark(NamedTuple):
    """A stored scalar that its bytes do not tell all about: any float, and any `Unknown`."""

    start: int
    codec: Codec
    value: Value

    @property
    def doubt(self) -> Doubt | None:
        """About its value. That of its bits may be greater."""
        return None if isinstance(self.value, float) else doubt_of_bits(self.value)


class Storage:
    """`data` holds the typical values."""

    def __init__(self, data: bytearray, blank: Doubt | None = None) -> None:
        self.data = data
        self._marks: dict[int, Mark] = {}
        self._blank, self._is_written = blank, bytearray(len(data) if blank else 0)
        #: What was stored where, since this copy was made.
        self.stores: dict[int, Codec] = {}
        #: The offsets among those where an `Unknown` was stored.
        self.unknown_stores: dict[int, None] = {}

    def copy(self) -> "Storage":
        twin = Storage(self.data.copy(), self._blank)
        twin._marks, twin._is_written = self._marks.copy(), self._is_written.copy()
        return twin

    def forget(self, doubt: Doubt, kept: Sequence[range] = ()) -> None:
        """Every other byte is in doubt until it is stored again. What is undefined stays so."""
        marks = [mark for span in kept for mark in self.marks(span.start, span.stop)]
        marks += [
            m for m in self._marks.values() if m.doubt and m.doubt.cause == Cause.UNDEFINED > doubt.cause
        ]
        self._marks, self._blank, self._is_written = {}, doubt, bytearray(len(self.data))
        for span in kept:
            self._is_written[span.start : span.stop] = b"\1" * len(span)
        for mark in marks:
            self.store(*mark)

    def doubts(self, is_strict: bool = True) -> Iterator[Doubt]:
        """If it `is_strict`, only those of scalars that have no bounds."""
        if self._blank and not all(self._is_written):
            yield self._blank
        for mark in self._marks.values():
            if mark.doubt and not (is_strict and getattr(mark.value, "bounds", True)):
                yield mark.doubt

    def load(self, offset: int, codec: Codec) -> Value:
        mark = self._marks.get(offset)
        if mark and mark.start == offset and mark.codec == codec:
            return mark.value
        value = codec.decode(self.data[offset : offset + codec.size])
        if not self._blank and self._marks.keys().isdisjoint(range(offset, offset + codec.size)):
            return value
        doubt = gravest(
            d for part in self.marks(offset, offset + codec.size) if (d := doubt_of_bits(part.value))
        )
        return Unknown(value, doubt) if doubt else value

    def store(self, offset: int, codec: Codec, value: Value) -> None:
        if value.__class__ is int and not codec.is_float:
            self.overwrite(offset, value.to_bytes(codec.size, "little"))
            self.stores[offset] = codec
            return
        if value.__class__ is Unknown and value.parts and codec.size == 4:
            size = codec.size // len(value.parts)
            for n, part in enumerate(value.parts):
                self.store(offset + n * size, Codec(False, size), part)
            return
        self.overwrite(offset, codec.encode(typical(value)))
        self.stores[offset] = codec
        if value.__class__ is Unknown:
            self.unknown_stores[offset] = None
        if codec.is_float or value.__class__ is Unknown:
            self._marks.update(dict.fromkeys(range(offset, offset + codec.size), Mark(offset, codec, value)))

    def overwrite(self, offset: int, data: bytes) -> None:
        end = offset + len(data)
        self.data[offset:end] = data
        if self._blank:
            self._is_written[offset:end] = b"\1" * len(data)
        if self._marks and not self._marks.keys().isdisjoint(range(offset, end)):
            for edge in (offset, end):
                self._cut_at(edge)
            for n in range(offset, end):
                self._marks.pop(n, None)

    def marks(self, start: int, stop: int) -> Iterator[Mark]:
        """Each that overlaps these bytes, once. A byte that was never written has one of its own."""
        last = None
        for n in range(start, stop):
            mark = self._marks.get(n)
            if mark is None and self._blank and not self._is_written[n]:
                mark = Mark(n, Codec(False, 1), Unknown(self.data[n], self._blank))
            if mark and mark is not last:
                yield mark
            last = mark

    def all_marks(self) -> Iterator[Mark]:
        """Quicker than `marks` for a whole buffer."""
        if self._blank:
            return self.marks(0, len(self.data))
        return (mark for offset, mark in self._marks.items() if offset == mark.start)

    def _cut_at(self, edge: int) -> None:
        """A scalar that loses some of its bytes leaves its doubt on the others."""
        mark = self._marks.get(edge)
        if mark and mark.start < edge:
            for n in range(mark.start, mark.start + mark.codec.size):
                del self._marks[n]
                if doubt := doubt_of_bits(mark.value):
                    self._marks[n] = Mark(n, Codec(False, 1), Unknown(self.data[n], doubt))
