"""Gives types their offsets and strides, by the rules of std140, std430 or the scalar layout."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from fuzzcore.analysis.layout import Matrix, Scalar
from fuzzcore.expressions.features import Habits
from fuzzcore.expressions.types import repeated, vector, with_members
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.types import Type

Rules = Literal["std140", "std430", "scalar"]


class LaidOut(Type):
    """An array or a struct with an explicit layout. Only buffers may hold one."""

    def __init__(self, opcode: int, logical: Type | None = None) -> None:
        super().__init__(0, opcode)
        #: The same type with no layout.
        self.logical = logical or self
        self.stride = 0
        self.offsets: list[int] = []
        self.matrices: list[Matrix] = []


class Placed(NamedTuple):
    type: Type
    size: int
    alignment: int
    #: For the struct whose member it becomes.
    matrix: Matrix = None


def logical(type_: Type) -> Type:
    return type_.logical if isinstance(type_, LaidOut) else type_


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


class Layout:
    def __init__(self, rules: Rules, habits: Habits) -> None:
        self.rules, self._rng, self._habits = rules, habits.rng, habits
        self._least_alignment = 16 if rules == "std140" else 1

    def place(self, type_: Type) -> Placed:
        if type_.is_scalar_or_vector:
            size = type_.scalar.width // 8
            units = 1 if self.rules == "scalar" or type_.is_scalar else round_up(type_.count, 2)
            return Placed(type_, size * type_.size, size * units)
        if type_.is_matrix:
            is_row_major = self._rng.coin()
            columns, rows = type_.count, type_.element.count
            length, lines = (columns, rows) if is_row_major else (rows, columns)
            stride, alignment = self._stride(self.place(vector(type_.scalar, length)))
            return Placed(type_, stride * lines, alignment, (stride, is_row_major))
        if type_.is_array:
            return self.array(self.place(type_.element), type_.count, type_)
        members, offsets, end = [self.place(member) for member in type_.members], [], 0
        for member in members:
            offsets.append(self.offset_after(end, member.alignment))
            end = offsets[-1] + member.size
        return self.struct(members, offsets, type_)

    def offset_after(self, end: int, alignment: int) -> int:
        offset = round_up(end, alignment)
        return offset + alignment * self._rng.between(1, 3) if self._habits.roll("layout.gaps") else offset

    def array(self, element: Placed, count: int, plain: Type | None = None) -> Placed:
        made = LaidOut(Op.TypeArray, plain)
        made.stride, alignment = self._stride(element)
        return Placed(repeated(made, element.type, count), made.stride * count, alignment, element.matrix)

    def struct(self, members: Sequence[Placed], offsets: Sequence[int], plain: Type | None = None) -> Placed:
        made = LaidOut(Op.TypeStruct, plain)
        made.offsets, made.matrices = list(offsets), [member.matrix for member in members]
        alignment = max(self._least_alignment, *(member.alignment for member in members))
        size = round_up(offsets[-1] + members[-1].size, alignment)
        return Placed(with_members(made, [member.type for member in members]), size, alignment)

    def _stride(self, element: Placed) -> tuple[int, int]:
        """With the alignment of the whole."""
        alignment = max(element.alignment, self._least_alignment)
        return self.offset_after(element.size, alignment), alignment


def scalars_of(type_: Type, path: tuple[int, ...], start: int, matrix: Matrix) -> Iterator[Scalar]:
    """Of a placed type that lies at `start`."""
    if type_.is_scalar:
        yield Scalar(path, type_, start)
    for n in range(type_.count):
        inner = matrix
        if not isinstance(type_, LaidOut):
            offset = n * (matrix[0] if matrix and matrix[1] == type_.is_vector else type_.scalar.width // 8)
        elif type_.is_struct:
            offset, inner = type_.offsets[n], type_.matrices[n]
        else:
            offset = n * type_.stride
        yield from scalars_of(type_.component(n), (*path, n), start + offset, inner)
