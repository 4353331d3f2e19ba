"""Where each scalar of an explicitly laid out type lies, by the module's own offsets and strides."""

from collections.abc import Iterator
from typing import NamedTuple

from fuzzcore.analysis.index import Index
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.types import Type

#: The enclosing member's matrix stride, and whether it is row-major.
Matrix = tuple[int, bool] | None


class Scalar(NamedTuple):
    path: tuple[int, ...]
    type: Type
    offset: int


def laid_out(index: Index, block: Type, runtime_length: int = 0) -> Iterator[Scalar]:
    """In the order of declaration. A runtime array counts as having `runtime_length` elements."""

    def walk(type_: Type, path: tuple[int, ...], offset: int, matrix: Matrix) -> Iterator[Scalar]:
        if type_.is_scalar:
            yield Scalar(path, type_, offset)
        for n in range(runtime_length if type_.opcode == Op.TypeRuntimeArray else type_.count):
            start, inner = component_at(index, type_, n, matrix)
            yield from walk(type_.component(n), (*path, n), offset + start, inner)

    return walk(block, (), 0, None)


def byte_size(index: Index, type_: Type, runtime_length: int = 0, matrix: Matrix = None) -> int:
    """Up to the end of the last scalar. An array whose length is not a constant counts as a runtime one."""
    if type_.is_scalar or type_.is_pointer:
        return 8 if type_.is_pointer else type_.width // 8
    count = type_.count or (runtime_length if type_.element is not type_ else 0)
    size = 0
    for n in range(count) if type_.is_struct else range(count)[-1:]:
        start, inner = component_at(index, type_, n, matrix)
        size = max(size, start + byte_size(index, type_.component(n), runtime_length, inner))
    return size


def component_at(index: Index, type_: Type, n: int, matrix: Matrix) -> tuple[int, Matrix]:
    """The offset of a direct component, and the matrix layout that holds within it."""
    if type_.is_struct:
        stride = index.decoration(type_.id, Decoration.MatrixStride, n)
        row_major = index.decoration(type_.id, Decoration.RowMajor, n) is not None
        start = (index.decoration(type_.id, Decoration.Offset, n) or (0,))[0]
        return start, (stride[0], row_major) if stride else None
    if not (type_.is_vector or type_.is_matrix):
        return n * (index.decoration(type_.id, Decoration.ArrayStride) or (0,))[0], matrix
    if matrix and matrix[1] == type_.is_vector:
        return n * matrix[0], matrix
    return n * type_.scalar.width // 8, matrix
