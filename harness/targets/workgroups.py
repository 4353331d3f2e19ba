"""The size and the shared memory of a compute stage's workgroups, once it is specialised."""

import functools
from typing import NamedTuple

from fuzzcore.analysis.layout import byte_size
from fuzzcore.interpreter.program import Program
from fuzzcore.interpreter.values import StoppedError
from fuzzcore.spirv.enums import Decoration, ExecutionModel, StorageClass
from fuzzcore.spirv.types import Type
from harness.model.declarations import variables, without_code
from harness.model.shader import Stage


class Workgroup(NamedTuple):
    size: tuple[int, ...]
    shared_bytes: int


def workgroup_of(spirv: bytes, stage: Stage) -> Workgroup:
    return _workgroup(without_code(spirv), stage.entry, tuple(stage.specialization.items()))


@functools.lru_cache(8)
def _workgroup(spirv: bytes, entry: str, specialization: tuple[tuple[int, bytes], ...]) -> Workgroup:
    try:
        program = Program(spirv, ExecutionModel.GLCompute, entry, dict(specialization))
    except StoppedError:
        # It has a constant that the interpreter does not model, so nothing is known.
        return Workgroup((1, 1, 1), 0)
    index, blocks, plain = program.index, 0, 0
    for variable in variables(index, StorageClass.Workgroup):
        type_ = index.held_by(variable)
        if index.is_decorated(type_.id, Decoration.Block):
            blocks = max(blocks, byte_size(index, type_))
        else:
            size, alignment = _standard_layout(type_)
            plain = _rounded(plain, alignment) + size
    return Workgroup(program.workgroup_size, blocks + plain)


def _standard_layout(type_: Type) -> tuple[int, int]:
    """Size and alignment in a storage buffer. Vulkan promises that shared memory takes no more."""
    if type_.is_struct:
        size, alignment = 0, 1
        for member_size, member_alignment in (_standard_layout(m) for m in type_.members):
            size, alignment = _rounded(size, member_alignment) + member_size, max(alignment, member_alignment)
        return _rounded(size, alignment), alignment
    if not type_.is_composite:
        size = 8 if type_.is_pointer else (type_.width or 32) // 8
        return size, size
    size, alignment = _standard_layout(type_.element)
    if type_.is_vector:
        return size * type_.count, size * (2 if type_.count == 2 else 4)
    return _rounded(size, alignment) * type_.count, alignment


def _rounded(size: int, alignment: int) -> int:
    return size + -size % alignment
