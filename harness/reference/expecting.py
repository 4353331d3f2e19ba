"""Turns what the interpreter left in a buffer into expectations that every lawful result meets."""

import math
from collections.abc import Iterable, Iterator, Mapping

from fuzzcore.interpreter.floats import FORMATS
from fuzzcore.interpreter.semantics.conversions import OFF_BY_ONE
from fuzzcore.interpreter.storage import Codec, Mark, Storage
from fuzzcore.interpreter.values import Unknown, typical
from harness.model import elements, expectations
from harness.model.shader import Buffer, ExpectValues, Shader
from harness.reference.lawful import Lawful, Spot, expectation_of

_WORD = elements.scalars("UINT", 32)
_SINGLE = Codec(True, 4)
#: A float's range is narrow if it reaches no further than this share of its value, and this much more.
_NARROW_SHARE, _NARROW_AMOUNT = 1 / 16, 1 / 1024


def _has_sure_bits(mark: Mark) -> bool:
    """A driver may flush a denormal, and give a zero either sign."""
    return (
        isinstance(mark.value, float)
        and FORMATS[8 * mark.codec.size].least_normal <= abs(mark.value) < math.inf
    )


def expectations_of(
    name: str, storage: Storage, words: Iterable[int], has_floats: bool
) -> list[ExpectValues]:
    """For the words at these rising offsets, as floats or as bits. One that has no bounds gets none."""
    found, runs = [], list[tuple[int, list[int]]]()
    for offset in words:
        marks = list(storage.marks(offset, offset + 4))
        if has_floats:
            value = storage.load(offset, _SINGLE)
            if value.__class__ is not Unknown and math.isfinite(typical(value)):
                found.append(expectation_of(name, Mark(offset, _SINGLE, value)))
        elif all(map(_has_sure_bits, marks)):
            if not runs or runs[-1][0] + 4 * len(runs[-1][1]) != offset:
                runs.append((offset, []))
            runs[-1][1].append(int.from_bytes(storage.data[offset : offset + 4], "little"))
        else:
            found += [
                expectation_of(name, m)
                for m in marks
                if m.doubt and m.doubt.text == OFF_BY_ONE and m.value.bounds
            ]
    return found + [ExpectValues(0, name, start, _WORD, "EQ", tuple(values)) for start, values in runs]


def narrow_expectations(name: str, buffer: Buffer, storage: Storage) -> Iterator[list[ExpectValues]]:
    """For each pixel or element that was stored to. One with a value that may vary widely gets none."""
    stored: dict[int, list[Mark]] = {}
    for offset, codec in sorted(storage.stores.items()):
        mark = Mark(offset, codec, storage.load(offset, codec))
        stored.setdefault(offset // buffer.element.stride, []).append(mark)
    for number, marks in stored.items():
        is_bounded = not Lawful(storage, Spot(name, buffer, number)).doubt
        found = [expectation_of(name, mark) for mark in marks if is_bounded]
        yield found if all(map(_is_narrow, found)) else []


def _is_narrow(expected: ExpectValues) -> bool:
    least = _NARROW_AMOUNT if expected.element.fields[0].kind == "SFLOAT" else 2
    return all(t.amount <= least + _NARROW_SHARE * abs(expected.values[0]) for t in expected.tolerances)


def wrong_spots(shader: Shader, buffers: Mapping[str, bytes]) -> list[Spot]:
    """Every element or pixel at which a result breaks the shader's expectations of values.

    In a generated program's buffer an element is one word, so `spot.span.start` is its offset in bytes.
    """
    spots: dict[tuple[str, int], Spot] = {}
    for expected in shader.commands:
        if isinstance(expected, ExpectValues) and expected.buffer in buffers:
            buffer = shader.buffers[expected.buffer]
            for offset in expectations.wrong_offsets(expected, buffers[expected.buffer]):
                number = offset // buffer.element.stride
                spots[expected.buffer, number] = Spot(expected.buffer, buffer, number)
    return list(spots.values())
