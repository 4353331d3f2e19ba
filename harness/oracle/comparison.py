"""Compares every byte of a result with the original's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from harness.model.elements import values_at
from harness.model.shader import Buffer, Shader

Buffers = Mapping[str, bytes]


class Difference(NamedTuple):
    buffer: str
    #: The first pixel or element that differs, and how many do.
    first: int
    elements: int
    description: str


@dataclass(frozen=True)
class Baseline:
    """What the original gives.

    Storing a float in an 8-bit channel rounds it, and a value at a tie may lawfully go either way. A byte
    that was seen to do so has its two values in `low` and `high`. Every other byte has to match.
    """

    buffers: dict[str, bytes]
    low: dict[str, bytes] = field(default_factory=dict)
    high: dict[str, bytes] = field(default_factory=dict)

    def difference(self, shader: Shader, actual: Buffers) -> Difference | None:
        for name, expected in self.buffers.items():
            if actual[name] == expected:
                continue
            wrong = self.wrong_elements(name, shader.buffers[name], actual[name])
            if len(wrong):
                text = _describe(
                    name, shader.buffers[name], int(wrong[0]), len(wrong), expected, actual[name]
                )
                return Difference(name, int(wrong[0]), len(wrong), text)
        return None

    def wrong_elements(
        self, name: str, buffer: Buffer, actual: bytes
    ) -> "np.ndarray[tuple[int], np.dtype[np.intp]]":
        low, high = (_bytes(side.get(name, self.buffers[name])) for side in (self.low, self.high))
        found = _bytes(actual)
        return np.unique(np.flatnonzero((found < low) | (found > high)) // buffer.element.stride)


def baseline_from(shader: Shader, plain: Buffers, varied: Sequence[Buffers]) -> Baseline | None:
    """None if the varied results differ from the plain one by more than the rounding of a channel."""
    baseline = Baseline(dict(plain))
    for name, expected in plain.items():
        if all(other[name] == expected for other in varied):
            continue
        if any(
            (f.kind, f.bits) not in (("UNORM", 8), ("SRGB", 8)) for f in shader.buffers[name].element.fields
        ):
            return None
        stack = np.stack([_bytes(expected), *(_bytes(other[name]) for other in varied)])
        low, high = stack.min(axis=0), stack.max(axis=0)
        if (high - low).max() > 1:
            return None
        baseline.low[name], baseline.high[name] = low.tobytes(), high.tobytes()
    return baseline


def agree(shader: Shader, one: Buffers, other: Buffers) -> bool:
    """For two drivers, which may round the channels of a colour differently."""
    return baseline_from(shader, one, [other]) is not None


def _bytes(data: bytes) -> "np.ndarray[tuple[int], np.dtype[np.uint8]]":
    return np.frombuffer(data, np.uint8)


def _describe(name: str, buffer: Buffer, first: int, count: int, expected: bytes, actual: bytes) -> str:
    wanted, found = values_at(buffer, expected, first), values_at(buffer, actual, first)
    noun, place = "element", str(first)
    if buffer.extent:
        noun, place = "pixel", f"({first % buffer.extent[0]}, {first // buffer.extent[0]})"
    amount = f"1 {noun} differs" if count == 1 else f"{count} {noun}s differ"
    return f"{amount} in {name}: {noun} {place} is [{found}], and should be [{wanted}]"
