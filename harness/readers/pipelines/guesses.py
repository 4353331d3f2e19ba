"""Numbers for inputs that no file gives. Every float is a short binary fraction, so that it is exact."""

import math

from fuzzcore.analysis.index import Index
from fuzzcore.analysis.layout import Matrix, component_at
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.types import Type
from harness.model import elements
from harness.model.elements import Number
from harness.model.shader import Field
from harness.readers.reflection import number_kind

#: A loop that a larger number bounds takes too long.
_LARGEST_HINT = 16
#: Past this many in one block, the rest stay zero.
_MOST_SCALARS = 1 << 14


def hints_in(index: Index) -> list[int]:
    """The small integers that the code compares with, each of which may open another branch."""
    found = {index.integer(id_) for test in index.instructions(Op.IEqual, Op.INotEqual) for id_ in test.ids}
    found |= {word for s in index.instructions(Op.Switch) for word in s.operands[2::2]}
    return sorted(number for number in found if number is not None and 0 <= number <= _LARGEST_HINT)


class Guess:
    """One try. Early ones are lively, to reach much code. Late ones are tame, to be safe and exact."""

    def __init__(self, attempt: int, hints: list[int], side: int = 4, channels: int = 4) -> None:
        self._rng = Rng(attempt)
        self._integers = ((1,), (0, 1, 2, 3, *hints), (0, 1), (0, 1, *hints), (0,), (1, 2))[attempt % 6]
        self._scales = (1,) if attempt % 2 == 0 else (1, 1, 4, 0.25)
        self._negatives = 20 if attempt % 3 == 1 else 0
        #: Where every texel is alike, it does not matter which is sampled.
        self.has_plain_textures = attempt >= 3
        #: Of the picture, in pixels, and how many of its channels are kept.
        self.side, self.channels = side, channels

    def number(self, scalar: Type, scale: float = 1) -> Number:
        """Never zero if it is a float, so that it can be normalised and divided by."""
        if not scalar.is_float:
            return self._rng.choice(self._integers)
        return scale * self._rng.between(9, 63) / (-64 if self._rng.percent(self._negatives) else 64)

    def texel(self, kind: str) -> Number:
        return self._rng.choice(self._integers) if kind.endswith("INT") else self._rng.between(9, 63) / 64

    def vertex(self, scalar: Type) -> list[Number]:
        """Four numbers. A position's last one is 1."""
        return [*(self.number(scalar) for _ in range(3)), 1 if scalar.is_float else self.number(scalar)]

    def plane(self, scalar: Type) -> tuple[Number, float, float]:
        """A varying's value in the middle of the picture, and how it rises to the right and to the bottom."""
        if not scalar.is_float:
            return self.number(scalar), 0, 0
        middle = math.copysign(self._rng.between(20, 44) / 64, self.number(scalar))
        return middle, self._rng.between(-9, 9) / 64, self._rng.between(-9, 9) / 64

    def fill(self, data: bytearray, index: Index, block: Type, length: int) -> None:
        """`length` is that of an array whose length is no constant."""
        left = _MOST_SCALARS

        def walk(type_: Type, offset: int, matrix: Matrix, scale: float, column: int | None) -> None:
            nonlocal left
            is_matrix = type_.is_matrix or _is_matrix_in_an_array(type_)
            for n in range(type_.count or (length if type_.element is not type_ else 0)):
                if left <= 0:
                    return
                (start, inner), part = component_at(index, type_, n, matrix), type_.component(n)
                own = self._rng.choice(self._scales) if type_.is_struct else scale
                if not part.is_scalar:
                    walk(part, offset + start, inner, own, n if is_matrix else None)
                    continue
                near_identity = (n == column) + self._rng.between(-4, 4) / 64
                put(data, offset + start, part, self.number(part, own) if column is None else near_identity)
                left -= 1

        walk(block, 0, None, 1, None)


def _is_matrix_in_an_array(type_: Type) -> bool:
    """That is how Slang stores one."""
    row = type_.element
    return type_.is_array and row.is_vector and row.scalar.is_float and type_.count == row.count > 2


def put(data: bytearray, offset: int, scalar: Type, number: Number) -> None:
    size, bits = scalar.width // 8, elements.to_bits(Field(number_kind(scalar), scalar.width, 0), number)
    data[offset : offset + size] = bits.to_bytes(size, "little")
