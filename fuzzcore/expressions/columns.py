"""A column of values as the bytes of a buffer that has a row for each."""

import struct
from collections.abc import Sequence

from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.types import Type

_CODES = {(False, 8): "B", (False, 16): "H", (False, 32): "I", (False, 64): "Q"}
_CODES |= {(True, 16): "e", (True, 32): "f", (True, 64): "d"}


def write_column(data: bytearray, offsets: range, scalar: Type, numbers: Sequence[Value]) -> None:
    """A column that has fewer numbers than there are offsets repeats."""
    size, code = scalar.width // 8, _CODES[scalar.is_float, scalar.width]
    packed = struct.pack(f"<{len(numbers)}{code}", *numbers) * (len(offsets) // len(numbers))
    for n in range(size):
        data[offsets[0] + n : offsets[-1] + n + 1 : offsets.step] = packed[n::size]
