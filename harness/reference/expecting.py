"""Turns what the interpreter left in a buffer into expectations that every lawful result meets."""

import math
from collections.abc import Iterable

from fuzzcore.interpreter.floats import FORMATS
from fuzzcore.interpreter.storage import Codec, Mark, Storage
from fuzzcore.interpreter.values import Unknown, typical
from harness.model import elements
from harness.model.shader import ExpectValues, Tolerance
from harness.reference.lawful import limits_of

_WORD, _FLOAT = elements.scalars("UINT", 32), elements.scalars("SFLOAT", 32)
_SINGLE = Codec(True, 4)


def _has_sure_bits(mark: Mark) -> bool:
    """A driver may flush a denormal, and give a zero either sign."""
    return (
        mark.value.__class__ is float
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
                margin = max(abs(end - typical(value)) for end in limits_of(Mark(offset, _SINGLE, value)))
                found.append(
                    ExpectValues(0, name, offset, _FLOAT, "EQ", (typical(value),), (Tolerance(margin),))
                )
        elif all(map(_has_sure_bits, marks)):
            if not runs or runs[-1][0] + 4 * len(runs[-1][1]) != offset:
                runs.append((offset, []))
            runs[-1][1].append(int.from_bytes(storage.data[offset : offset + 4], "little"))
    return found + [ExpectValues(0, name, start, _WORD, "EQ", tuple(values)) for start, values in runs]
