"""What each word of a generated program's buffer may lawfully be, from its columns or from a run."""

import dataclasses
import math
import struct
from collections.abc import Iterable, Sequence

from fuzzcore.expressions.columns import write_column
from fuzzcore.interpreter.floats import FORMATS
from fuzzcore.interpreter.semantics.conversions import OFF_BY_ONE
from fuzzcore.interpreter.storage import Codec, Mark, Storage
from fuzzcore.interpreter.values import Approx, Cause, Unknown, Value, bounds
from fuzzcore.spirv.types import Type
from harness.model.shader import Expectation, ExpectRanges, ExpectValues, Shader
from harness.reference.interpretation import STEPS, Interpretation, interpret
from harness.reference.lawful import expectation_of

#: The ends of a word that is not checked. They are reversed as floats and as integers.
_FREE_LOW, _FREE_HIGH = struct.pack("<f", 1), bytes(4)
_SINGLE = Codec(True, 4)


class Ranges:
    """At first each word has to stay as it is in `data`."""

    def __init__(self, name: str, data: bytes, has_floats: bool) -> None:
        self._name, self._has_floats = name, has_floats
        self._low, self._high = bytearray(data), bytearray(data)
        self._free: set[int] = set()
        #: For the parts of packed words, which have a range each.
        self._parts: list[ExpectValues] = []

    def check_only(self, words: Iterable[int], stride: int) -> None:
        """These offsets of each row. A driver may write to padding."""
        rows = len(self._low) // stride
        for offset in set(range(0, stride, 4)).difference(words):
            for n in range(4):
                self._low[offset + n :: stride] = _FREE_LOW[n : n + 1] * rows
                self._high[offset + n :: stride] = _FREE_HIGH[n : n + 1] * rows

    def add_column(self, offset: int, stride: int, type_: Type, values: Sequence[Value] | None) -> None:
        """Of a scalar or a vector, which each row has at that offset."""
        assert values, "a straight program knows all that it stores"
        scalar, codec = type_.scalar, Codec.of(type_)
        for n, numbers in enumerate(zip(*values, strict=True) if type_.is_vector else [values]):
            start, kinds = offset + n * codec.size, set(map(type, numbers))
            lows = highs = numbers
            if not kinds.isdisjoint((Approx, Unknown)):
                lows = [
                    x.low if x.__class__ is Approx else 0 if x.__class__ is Unknown else x for x in numbers
                ]
                highs = [
                    x.high if x.__class__ is Approx else 0 if x.__class__ is Unknown else x for x in numbers
                ]
            offsets = range(start, len(self._low), stride)
            write_column(self._low, offsets, scalar, lows)
            write_column(self._high, offsets, scalar, highs)
            for row, at in enumerate(offsets) if Unknown in kinds else ():
                if (x := numbers[row % len(numbers)]).__class__ is Unknown:
                    size = codec.size // max(1, len(x.parts))
                    for k, part in enumerate(x.parts or [x]):
                        self._add_loose(Mark(at + k * size, Codec(codec.is_float, size), part))

    def add_stored(self, storage: Storage) -> None:
        """`data` had its typical values."""
        for mark in storage.all_marks():
            value = mark.value
            if not self._has_floats:
                # A driver may flush a denormal, and give a zero either sign.
                if not (
                    isinstance(value, float)
                    and FORMATS[8 * mark.codec.size].least_normal <= abs(value) < math.inf
                ):
                    self._add_loose(mark)
            elif mark.codec != _SINGLE or value.__class__ is Unknown or not math.isfinite(sum(bounds(value))):
                self._add_loose(mark)
            elif value.__class__ is Approx:
                self._low[mark.start : mark.start + 4], self._high[mark.start : mark.start + 4] = map(
                    _SINGLE.encode, bounds(value)
                )

    def _add_loose(self, mark: Mark) -> None:
        """Its word is free, though a packed part keeps a range of its own."""
        self._free.update(range(mark.start & ~3, mark.start + mark.codec.size, 4))
        value = mark.value
        if value.__class__ is int or (
            value.__class__ is Unknown and value.doubt.text == OFF_BY_ONE and value.bounds
        ):
            self._parts.append(expectation_of(self._name, mark))

    def bounded(self, offset: int, stride: int) -> Sequence[int]:
        """The offsets of that word in the rows where it is checked."""
        offsets, packed = range(offset, len(self._low), stride), {part.offset for part in self._parts}
        return [at for at in offsets if at not in self._free or at in packed] if self._free else offsets

    def expectations(self) -> list[Expectation]:
        for offset in self._free:
            self._low[offset : offset + 4], self._high[offset : offset + 4] = _FREE_LOW, _FREE_HIGH
        return [ExpectRanges(self._name, self._has_floats, bytes(self._low), bytes(self._high)), *self._parts]


def well_defined_run(shader: Shader) -> Interpretation:
    """Of a generated program. Raises `ValueError` if the interpreter objects to it."""
    found = interpret(shader, steps=4 * STEPS)
    doubt = found.gravest(shader.results)
    if doubt and (found.stop or doubt.cause >= Cause.UNMODELLED):
        raise ValueError(f"the interpreter objects to {doubt}")
    return found


def with_expectations(shader: Shader) -> Shader:
    """For a generated program. If it has none, it gets one for each word that it stores."""
    if len(shader.commands) > len(shader.runs) or shader.mode == "compile":
        return shader
    memory, expected = well_defined_run(shader).memory, list[Expectation]()
    for name in shader.results:
        storage, buffer = memory[name], shader.buffers[name]
        ranges = Ranges(name, bytes(storage.data), buffer.element.fields[0].kind == "SFLOAT")
        ranges.check_only({offset & ~3 for offset in storage.stores}, len(buffer.data))
        ranges.add_stored(storage)
        expected += ranges.expectations()
    return dataclasses.replace(shader, commands=(*shader.commands, *expected))
