"""What a module declares, read without its code, which is most of a variant."""

import functools
import itertools
import struct

from fuzzcore.analysis.index import Index
from fuzzcore.spirv.binary import read_module, scan
from fuzzcore.spirv.enums import Decoration, ExecutionMode, Op, StorageClass
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.opcodes import TYPES, VARIABLES

_STORAGE_IMAGE = 2


@functools.lru_cache(8)
def without_code(spirv: bytes) -> bytes:
    """The module with an empty function for each entry point. It can be read, but is not valid."""
    entries: dict[int, None] = {}
    for at, opcode, words in scan(spirv):
        if opcode == Op.EntryPoint:
            entries[words[1]] = None
        elif opcode == Op.Function:
            head, end = (5 << 16 | Op.Function, words[0]), 1 << 16 | Op.FunctionEnd
            return spirv[:at] + b"".join(struct.pack("<6I", *head, id_, 0, words[3], end) for id_ in entries)
    return spirv


@functools.lru_cache(8)
def declarations(spirv: bytes) -> Index:
    return Index(read_module(without_code(spirv)))


def variables(index: Index, *storage_classes: int) -> list[Instruction]:
    return [v for v in index.module.globals if v.opcode in VARIABLES and v.storage_class in storage_classes]


def has_local_size_id(spirv: bytes) -> bool:
    start = itertools.takewhile(lambda found: found[1] not in TYPES, scan(spirv))
    return any(op == Op.ExecutionModeId and words[1] == ExecutionMode.LocalSizeId for _, op, words in start)


def may_store(index: Index) -> bool:
    """Whether it declares a storage buffer or image that is not `NonWritable`, as Vulkan's rule has it."""
    for variable in variables(
        index, StorageClass.Uniform, StorageClass.StorageBuffer, StorageClass.UniformConstant
    ):
        type_ = index.held_by(variable)
        while type_.is_array or type_.opcode == Op.TypeRuntimeArray:
            type_ = type_.element
        if index.is_decorated(variable.result, Decoration.NonWritable):
            continue
        if type_.opcode == Op.TypeImage and index.places[type_.id].operands[5] == _STORAGE_IMAGE:
            return True
        if variable.storage_class == StorageClass.StorageBuffer or index.is_decorated(
            type_.id, Decoration.BufferBlock
        ):
            if any(index.decoration(type_.id, Decoration.NonWritable, n) is None for n in range(type_.count)):
                return True
    return False
