"""Turns what the interpreter left in a buffer into expectations that every lawful result meets."""

from collections.abc import Iterator, Mapping

from fuzzcore.interpreter.storage import Mark, Storage
from harness.model import expectations
from harness.model.shader import Buffer, ExpectRanges, ExpectValues, Shader
from harness.reference.lawful import Lawful, Spot, expectation_of

#: A float's range is narrow if it reaches no further than this share of its value, and this much more.
_NARROW_SHARE, _NARROW_AMOUNT = 1 / 16, 1 / 1024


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
        if isinstance(expected, ExpectValues | ExpectRanges) and expected.buffer in buffers:
            buffer = shader.buffers[expected.buffer]
            for offset in expectations.wrong_offsets(expected, buffers[expected.buffer]):
                number = offset // buffer.element.stride
                spots[expected.buffer, number] = Spot(expected.buffer, buffer, number)
    return list(spots.values())
